"""Which rows to recode first, decided without a row's own class.

Were rows picked by class, each generalized value would prove it. So they are ranked by what their
cells say of the class, to a naive Bayes model of the rows in the other folds.
"""

import numpy as np

from hideflow.arrays import Flags, Floats, Ints

FOLDS = 5


class Ranking:
    def __init__(self, items: Ints, classes: Ints, free: Flags, lots: Floats) -> None:
        # The lots break ties, so that the order of the source plays no part.
        self.rows = np.flatnonzero(free)[np.argsort(lots[free], kind="stable")]
        folds = (lots * 2**53).astype(np.int64) % FOLDS
        counts = np.zeros((FOLDS, items.max() + 1, classes.max() + 1))
        np.add.at(counts, (folds[:, None], items, classes[:, None]), 1)
        outside = counts.sum(axis=0) - counts + 1
        chances = np.log(outside / outside.sum(axis=1, keepdims=True))
        self._fit = np.sum([chances[folds, column] for column in items.T], axis=0)[self.rows]
        self._orders: dict[tuple[int, int], Ints] = {}

    def order(self, high: int, low: int) -> Ints:
        """The rows that may change, from the most like class `high` to the most like `low`."""
        if (high, low) not in self._orders:
            odds = self._fit[:, low] - self._fit[:, high]
            self._orders[high, low] = self.rows[np.argsort(odds, kind="stable")]
        return self._orders[high, low]
