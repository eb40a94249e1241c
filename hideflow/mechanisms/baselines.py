"""PRAM and dropping columns, to set beside a mechanism's curve.

Their leakage cannot be computed fairly: on a table's own tuples nearly every noisy row can be
traced to its source. So trial releases of every kind face one attacker, on the same rows and folds.
Nothing drawn here is released, so the seed hides nothing.
"""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.compiled import one_blas_thread
from hideflow.curve import Point, Series
from hideflow.estimate.calibration import calibrate
from hideflow.estimate.counts import blend, model_strength
from hideflow.estimate.features import design_matrix
from hideflow.estimate.linear import logistic
from hideflow.information import NATS_PER_BIT, entropy, mutual_information
from hideflow.mechanisms.draw import pick_outputs
from hideflow.table.encoded import Encoded
from hideflow.table.tally import count_pairs, distinct_rows

# The most rows, times private values, that the attacker sees, and each baseline's points.
FULL, QUICK = (60_000, 7), (16_000, 3)
LEAST_ROWS = 4_000


class Yardstick:
    """A logistic regression, corrected by counts, that learns from half the people at a time."""

    def __init__(self, table: Encoded, *, quick: bool) -> None:
        cells, self._points = QUICK if quick else FULL
        self._table, self._random = table, np.random.default_rng(0)
        most = max(cells // table.counts.shape[1], LEAST_ROWS)
        rows = np.sort(self._random.permutation(table.rows)[:most])
        self._symbols, self._labels = table.symbols[rows], table.labels[rows]
        self._folds = self._random.integers(0, 2, table.persons.max() + 1)[table.persons[rows]]
        self._original = table.distance.inputs[self._symbols]
        # The features of a row are the sum of those of its cells, which are found once.
        alone = np.full((sum(c.size for c in table.released), len(table.released)), -1)
        self._firsts = np.cumsum([0, *(column.size for column in table.released)])
        for place, column in enumerate(table.released):
            alone[self._firsts[place] : self._firsts[place + 1], place] = np.arange(column.size)
        self._features = design_matrix(table.released, alone, table.labels)

    def of_mapping(self, mapping: SparseMatrix) -> Point:
        outputs = pick_outputs(mapping, self._symbols, self._random.random(len(self._symbols)))
        return self._measure(self._table.distance.inputs[outputs])

    def baselines(self) -> list[Series]:
        unchanged = self._measure(self._original)
        return [
            Series(name="PRAM", basis="measured", points=[unchanged, *self._redrawing()]),
            Series(
                name="Dropping columns", basis="measured", points=[unchanged, *self._dropping()]
            ),
        ]

    def _redrawing(self) -> list[Point]:
        """Each public cell is redrawn from its column with a fixed chance."""
        fresh = self._random.permuted(self._original, axis=0)
        lots, points = self._random.random(fresh.shape), []
        for chance in np.round(0.9 * np.linspace(0, 1, self._points + 1)[1:] ** 1.3, 2):
            codes = np.where(lots < chance, fresh, self._original)
            points.append(self._measure(codes, f"{chance:.0%} of cells redrawn"))
        return points

    def _dropping(self) -> list[Point]:
        """The most telling column goes first, and costs what its best constant would."""
        table, codes, points = self._table, self._original.copy(), []
        order = np.argsort([-self._told_by(column.codes) for column in table.public], kind="stable")
        stops = set(np.ceil(len(order) * np.linspace(0, 1, self._points + 1) ** 1.5).astype(int))
        for count, place in enumerate(order, start=1):
            shares, costs = np.bincount(table.public[place].codes), table.distance.tables[place]
            codes[:, place] = shares.argmax() if costs is None else (shares @ costs).argmin()
            if count in stops:
                names = [table.public[j].name for j in order[:count]]
                more = f" and {count - 3} more" * (count > 3)
                points.append(self._measure(codes, f"without {', '.join(names[:3])}{more}"))
        return points

    def _told_by(self, codes: Ints) -> float:
        """One column's information, less Miller and Madow's estimate of its bias."""
        table = self._table
        counts = count_pairs(codes, table.labels, (codes.max() + 1, table.counts.shape[1]))
        freedom = np.count_nonzero(counts) - sum(counts.shape) + 1
        bias = float(freedom) / (2 * table.rows * NATS_PER_BIT)
        return mutual_information(counts / table.rows) - bias

    def _measure(self, public: Ints, label: str = "") -> Point:
        table, distance = self._table, self._table.distance
        kept = table.tuples[self._symbols, : len(table.keep)]
        with one_blas_thread():
            chances = self._guess(np.hstack([kept, public]))
        shares = [0.0]
        for secret in table.all_secrets:
            truth = secret.of_label[self._labels]
            rows = np.flatnonzero(truth >= 0)
            bits = entropy(np.bincount(truth[rows]) / len(rows)) if len(rows) else 0
            if bits > 0:
                shares.append(1 + np.log2(secret.chances(chances)[rows, truth[rows]]).mean() / bits)
        distortion = distance.weights @ distance.by_column(self._original, public).mean(axis=1)
        return Point(distortion=distortion, exposure=max(shares), label=label)

    def _guess(self, codes: Ints) -> Floats:
        """Each row's chances of each label, from the other half of the people."""
        tuples, symbols = distinct_rows(codes)
        places, starts = (tuples + self._firsts[:-1]).ravel(), np.arange(len(tuples) + 1)
        shape = (len(tuples), self._firsts[-1])
        cells = sparse.csr_array((np.ones(len(places)), places, starts * codes.shape[1]), shape)
        design = cells @ self._features
        design.data[design.indices == 0] = 1
        values = self._table.counts.shape[1]
        logits = np.empty((len(symbols), values))
        for fold in (0, 1):
            inside = self._folds == fold
            counts = count_pairs(symbols[~inside], self._labels[~inside], (len(tuples), values))
            prior = np.log((counts.sum(axis=0) + 0.5) / (counts.sum() + values / 2))
            modelled = softmax(prior + design @ logistic(design, counts, prior), axis=1)
            blended = blend(counts, modelled, model_strength(counts, modelled))
            logits[inside] = np.log(np.maximum(blended[symbols[inside]], 1e-12))
        logits -= logits.mean(axis=0)
        return calibrate([logits], self._labels).chances([logits])
