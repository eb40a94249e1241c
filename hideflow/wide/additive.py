"""A logistic model of each private column, joined into chances of their combination."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.compiled import workers
from hideflow.estimate.calibration import calibrate
from hideflow.estimate.features import features_by_code
from hideflow.estimate.linear import logistic
from hideflow.table.column import Column
from hideflow.table.encoded import Encoded

SWEEPS = 3
TOLERANCE = 3e-5
USUAL = 0.6  # a feature that more rows have says nothing that its column's others do not


class Features:
    """As `design_matrix`, prepared once for many tables with these columns."""

    def __init__(self, columns: Sequence[Column], labels: Ints) -> None:
        blocks = [sparse.csr_array(np.ones((1, 1)))]
        for column in columns:
            own = features_by_code(column, labels)
            shares = np.bincount(column.codes, minlength=column.size) @ own.sign() / len(labels)
            own = own[:, np.flatnonzero(shares <= USUAL)]
            blocks.append(sparse.vstack([own[:1] * 0, own], format="csr"))
        self.by_place = sparse.csr_array(sparse.block_diag(blocks, format="csr"))
        self.by_place.eliminate_zeros()
        self.offsets = np.cumsum([block.shape[0] for block in blocks])[:-1] + 1

    def places(self, codes: Ints) -> Ints:
        return places_of(codes, self.offsets)

    def of(self, codes: Ints) -> SparseMatrix:
        places = self.places(codes)
        stacked = self.by_place[places.ravel()]
        parts = stacked.data, stacked.indices, stacked.indptr[:: places.shape[1]]
        return sparse.csr_array(parts, (len(codes), stacked.shape[1]))


def places_of(codes: Ints, offsets: Ints) -> Ints:
    """For each row, the place that all rows share, and then one for each cell's column and code."""
    places = np.zeros((len(codes), len(offsets) + 1), np.int32)
    np.add(codes, offsets.astype(np.int32), out=places[:, 1:])
    return np.asarray(places)


def truths(table: Encoded) -> list[Ints]:
    return [secret.of_label[table.labels] for secret in table.secrets[: len(table.private)]]


@dataclass(frozen=True)
class Additive:
    folds: Ints
    weights: dict[int, list[Floats]]  # by the fold left out, and by private column

    @classmethod
    def fit(
        cls, table: Encoded, design: SparseMatrix, folds: Ints, only: Sequence[int] = ()
    ) -> "Additive":
        def fitted(task: tuple[int, Ints]) -> Floats:
            fold, truth = task
            counts = np.eye(truth.max() + 1)[truth] * (folds != fold)[:, None]
            return logistic(design, counts, np.log(counts.sum(axis=0) + 0.5), tolerance=TOLERANCE)

        tested = list(only) or np.unique(folds).tolist()
        with ThreadPoolExecutor(workers()) as pool:
            found = iter(list(pool.map(fitted, product(tested, truths(table)))))
        return cls(folds, {fold: [next(found) for _ in table.private] for fold in tested})

    def logits(self, design: SparseMatrix) -> list[Floats]:
        """For each private column, what the model that never saw a row says of it."""
        found = [np.zeros((len(self.folds), w.shape[1])) for w in next(iter(self.weights.values()))]
        for fold, by_column in self.weights.items():
            inside = design[np.flatnonzero(self.folds == fold)]
            for logits, weights in zip(found, by_column, strict=True):
                logits[self.folds == fold] = np.asarray(inside @ weights)
        return found

    def chances(self, table: Encoded, design: SparseMatrix) -> Floats:
        pairs = zip(truths(table), self.logits(design), strict=True)
        return joined(table, [weighed(truth, [logits]) for truth, logits in pairs])


def weighed(truth: Ints, parts: list[Floats]) -> Floats:
    return calibrate(parts, truth).chances(parts)


def joined(table: Encoded, marginals: list[Floats]) -> Floats:
    """For each row, the chances of labels nearest to the prior that have these marginals."""
    if len(marginals) == 1:
        return marginals[0]
    chances = np.tile((np.bincount(table.labels) / table.rows).astype(np.float32), (table.rows, 1))
    for _ in range(SWEEPS):
        for secret, wanted in zip(table.secrets, marginals, strict=False):
            merge = secret.merge.astype(np.float32)
            ratios = (wanted + 1e-9) / (chances @ merge)
            chances *= ratios.astype(np.float32) @ merge.T
    return np.asarray(chances / chances.sum(axis=1, keepdims=True, dtype=float))
