"""OPT1 as data: the distribution, the distance and the constraints that every solver reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.information import entropy, mutual_information

CAP_SLACK = 1e-9


@dataclass(frozen=True)
class Distance:
    """d(x, y) = Σ_j weights[j] · tables[j][inputs[x, j], outputs[y, j]].

    A table of None is the Hamming distance. An input may only go to an output of its own
    block. Either the outputs are the inputs, sorted by block, or there is a single table.
    """

    inputs: Ints
    outputs: Ints
    weights: Floats
    tables: tuple[Floats | None, ...]
    input_blocks: Ints
    output_blocks: Ints

    @classmethod
    def among(
        cls, tuples: Ints, weights: Floats, tables: tuple[Floats | None, ...], blocks: Ints
    ) -> "Distance":
        return cls(tuples, tuples, weights, tables, blocks, blocks)

    @classmethod
    def from_matrix(cls, matrix: Floats) -> "Distance":
        inputs, outputs = (np.arange(size)[:, None] for size in matrix.shape)
        return cls(inputs, outputs, np.ones(1), (matrix,), 0 * inputs[:, 0], 0 * outputs[:, 0])

    def onto(self, chosen: Ints) -> "Distance":
        """The distance to these outputs alone."""
        return replace(self, outputs=self.outputs[chosen], output_blocks=self.output_blocks[chosen])

    def by_column(self, before: Ints, after: Ints) -> Floats:
        """For each column, the unweighted distance between these rows of codes."""
        columns = zip(self.tables, before.T, after.T, strict=True)
        return np.array(
            [a != b if table is None else table[a, b] for table, a, b in columns], float
        )

    @cached_property
    def unit(self) -> float:
        """The typical cost of changing one column."""
        samples = [np.ones(1) if t is None else t[:: 1 + len(t) // 200] for t in self.tables]
        typical = [np.median(costs[costs > 0]) if costs.any() else 1.0 for costs in samples]
        return float(np.mean(self.weights * typical))

    def between(self, x: Ints, y: Ints) -> Floats:
        return np.asarray(self.weights @ self.by_column(self.inputs[x], self.outputs[y]))

    def matrix(self) -> Floats:
        """For every input and output, whatever their blocks."""
        total = np.zeros((len(self.inputs), len(self.outputs)))
        columns = zip(self.weights, self.tables, self.inputs.T, self.outputs.T, strict=True)
        for weight, table, a, b in columns:
            total += weight * (a[:, None] != b if table is None else table[a][:, b])
        return total


@dataclass(frozen=True)
class Cap:
    """No output may give these values of a secret, together, a chance over `limit`."""

    secret: int
    values: Ints
    limit: float


@dataclass(frozen=True)
class Problem:
    """P(x), one table of P(s|x) for each secret, and the distance.

    With `histograms`, outputs are the inputs, and each column must keep its distribution.
    With `known`, each secret has two leakages under the one limit. Arrays of leakages then list
    every secret's I(S;Y), and after those every secret's I(S;Y|K).
    """

    p_x: Floats
    secrets: tuple[Floats, ...]
    distance: Distance
    histograms: bool = False
    scales: Floats | None = None  # what each leakage is a share of, if not its secret's entropy
    known: Ints | None = None  # K for each input, numbered from 0
    caps: tuple[Cap, ...] = ()
    # The least P(y) of each output, or NaN to bar it. Histograms then give way where they must.
    quotas: Floats | None = None

    @property
    def observers(self) -> int:
        return 1 if self.known is None else 2

    @property
    def restricts_outputs(self) -> bool:
        return bool(self.caps) or self.quotas is not None

    @property
    def is_plain(self) -> bool:
        """One secret, one block, and no constraint but the budget."""
        more = self.histograms or self.restricts_outputs or self.known is not None
        several = len(self.secrets) > 1 or self.scales is not None
        return not (more or several or self.distance.input_blocks.any())

    @cached_property
    def entropies(self) -> Floats:
        """H(S) of each secret, in bits."""
        if self.scales is not None:
            return self.scales
        return np.array([entropy(self.p_x @ secret) for secret in self.secrets] * self.observers)

    @cached_property
    def nearest(self) -> SparseMatrix:
        """A mapping of least distortion."""
        width, table = len(self.distance.outputs), self.distance.tables[0]
        if self.histograms or self.distance.outputs is self.distance.inputs or table is None:
            return deterministic(np.arange(width))
        return deterministic(table.argmin(axis=1), width)

    @cached_property
    def nearest_is_unique(self) -> bool:
        return all(
            table is None or (table == table.min(axis=1, keepdims=True)).sum(axis=1).max() == 1
            for table in self.distance.tables
        )

    @cached_property
    def by_block(self) -> SparseMatrix:
        """The mapping that releases the block and nothing else."""
        return deterministic(self.distance.input_blocks)

    @cached_property
    def floors(self) -> Floats:
        """What the blocks alone leak about each secret, in bits. No mapping leaks less."""
        return self.leakages(self.by_block)

    @cached_property
    def least_share(self) -> float:
        return float((self.floors / self.entropies).max())

    @cached_property
    def unprotected_share(self) -> float:
        return float((self.leakages(self.nearest) / self.entropies).max())

    @cached_property
    def least_distortion(self) -> float:
        return self.distortion(self.nearest)

    @cached_property
    def categories(self) -> Ints:
        """For each output, the histogram bars that it counts towards, numbered across columns."""
        codes = self.distance.outputs if self.histograms else self.distance.outputs[:, :0]
        sizes = codes.max(axis=0) + 1
        return np.ascontiguousarray(codes + np.cumsum(sizes) - sizes)

    def leakages(self, mapping: SparseMatrix) -> Floats:
        """I(S;Y) of each secret, and then any I(S;Y|K), in bits."""
        return self.leakages_of(self.secrets, mapping).ravel()

    def leakages_of(self, secrets: Sequence[Floats], mapping: SparseMatrix) -> Floats:
        """By observer and secret, for any tables of P(s|x)."""

        def through(channel: SparseMatrix) -> Floats:
            joints = (channel.T @ (self.p_x[:, None] * secret) for secret in secrets)
            return np.array([mutual_information(np.asarray(joint)) for joint in joints])

        if self.known is None:
            return through(mapping)[None]
        gained = through(also_showing(mapping, self.known)[0]) - through(deterministic(self.known))
        return np.array([through(mapping), np.maximum(gained, 0)])

    def certainties(self, mapping: SparseMatrix) -> Floats:
        """By output and cap, the chance of the capped values; 0 where no input goes."""
        risks = [self.secrets[cap.secret][:, cap.values].sum(axis=1) for cap in self.caps]
        mass = self.p_x[:, None] * np.column_stack([*risks, np.ones_like(self.p_x)])
        received = np.asarray(mapping.T @ mass)
        return np.asarray(received[:, :-1] / np.maximum(received[:, -1:], 1e-300))

    def obeys_caps(self, mapping: SparseMatrix) -> bool:
        limits = np.array([cap.limit for cap in self.caps])
        return not self.caps or bool((self.certainties(mapping) <= limits + CAP_SLACK).all())

    def distortion(self, mapping: SparseMatrix) -> float:
        edges = mapping.tocoo()
        x, y = edges.row.astype(np.int64), edges.col.astype(np.int64)
        return float((self.p_x[x] * edges.data) @ self.distance.between(x, y))


def deterministic(outputs: Ints, width: int | None = None) -> SparseMatrix:
    """The mapping that always sends x to outputs[x]."""
    shape = (len(outputs), width or int(outputs.max()) + 1)
    return sparse.csr_array((np.ones(len(outputs)), outputs, np.arange(shape[0] + 1)), shape)


def also_showing(mapping: SparseMatrix, groups: Ints) -> tuple[SparseMatrix, Ints]:
    """The channel from x to (x's group, y), and those pairs' sorted keys: group · width + y."""
    keys = np.repeat(groups, np.diff(mapping.indptr)) * mapping.shape[1] + mapping.indices
    observations, columns = np.unique(keys, return_inverse=True)
    shape = (len(groups), len(observations))
    return sparse.csr_array((mapping.data, columns, mapping.indptr), shape), observations
