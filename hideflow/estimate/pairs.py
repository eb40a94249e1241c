"""Screening every pair of columns for what they tell only together, such as their XOR.

Trees and levelwise searches miss such a pair among many columns. With centred features F and a
target t, the one product Fᵀ diag(t) F scores them all.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hideflow.arrays import Floats, Ints
from hideflow.table.column import Column

MAX_FEATURES = 2500
MAX_PER_COLUMN = 12
LEAST_ROWS = 10  # on each side of a feature
CAUTION = 0.5  # standard errors above the largest score that chance is likely to give
Singles = NDArray[np.float32]


@dataclass(frozen=True)
class Splits:
    """Yes-or-no questions about each row, scaled to mean 0 and variance 1."""

    values: Singles
    owners: Ints  # each one's column

    @classmethod
    def of(cls, columns: list[Column], codes: Ints) -> "Splits":
        each = int(np.clip(MAX_FEATURES // len(columns), 1, MAX_PER_COLUMN))
        parts = [
            _questions(column, own, each) for column, own in zip(columns, codes.T, strict=True)
        ]
        answers = np.hstack(parts, dtype=np.float32)
        yes = answers.sum(axis=0)
        usable = np.minimum(yes, len(codes) - yes) >= LEAST_ROWS
        owners = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
        answers = answers[:, usable]
        shares = yes[usable] / np.float32(len(codes))
        answers -= shares
        answers /= np.sqrt(shares * (1 - shares))
        return cls(answers, owners[usable])

    def sums(self, target: Floats, rows: Ints) -> Singles:
        """A matrix times its own transpose takes half the work, so each sign goes by itself."""
        plus, minus = (
            self.values[own] * np.sqrt(np.abs(target[own, None]), dtype=np.float32)
            for own in (rows[target[rows] > 0], rows[target[rows] < 0])
        )
        sums: Singles = plus.T @ plus
        sums -= minus.T @ minus
        return sums

    def strongest(self, sums: Singles, target: Floats, most: int) -> Ints:
        """The pairs of features whose `sums` are beyond chance, best first."""
        bar = np.sqrt(2 * np.log(max(sums.size, 2))) + CAUTION
        bar = float(bar * max(np.linalg.norm(target), 1e-12))
        first, second = np.divmod(np.flatnonzero(np.abs(sums) > bar), len(sums))
        found = np.column_stack([first, second])[self.owners[first] < self.owners[second]]
        return np.asarray(found[np.argsort(-np.abs(sums[*found.T]), kind="stable")[:most]])


def _questions(column: Column, codes: Ints, most: int) -> NDArray[np.bool_]:
    positions = np.append(column.positions, np.nan)[codes]
    placed = positions[~np.isnan(positions)]
    cuts = np.empty(0)
    if np.count_nonzero(~np.isnan(column.positions)) >= 3 and len(placed):
        # The median comes first, as it may be the only one.
        levels = [0.5, 0.25, 0.75][:most]
        cuts = np.unique(np.quantile(placed, levels, method="lower"))
        codes = np.where(np.isnan(positions) | (column.numbers is None), codes, -1)
    counts = np.bincount(codes + 1, minlength=2)[1:]
    commonest = np.argsort(-counts, kind="stable")[: min(most - len(cuts), column.size - 1 or 1)]
    return np.hstack([positions[:, None] > cuts, codes[:, None] == commonest])
