"""The recoding distance: what a recoding does to the frequent itemsets of the original.

    RD = θq × generalized + (1 − θq) × disappeared

Each frequent itemset adds up to 100 to both terms. To `generalized` it adds how far its cells have
climbed, on average, in percent of the way to the root. To `disappeared` it adds 100 once too few
rows show it for it to be frequent.
"""

import numpy as np

from hideflow.arrays import Flags, Ints
from hideflow.mining.itemsets import ExplosionError, mine
from hideflow.mining.transactions import Transactions
from hideflow.patterns.contrast import least_count, too_many
from hideflow.patterns.ladders import Ladders

MOST_FREQUENT = 10_000


class RecodingDistance:
    def __init__(self, ladders: Ladders, frequent: float, theta_q: float) -> None:
        self._ladders, self._theta_q = ladders, theta_q
        self.least = least_count(frequent, len(ladders.feet))
        original = Transactions.from_matrix(ladders.item[ladders.feet], ladders.item_count)
        try:
            self.itemsets = mine(original, self.least, limit=MOST_FREQUENT)
        except ExplosionError as error:
            limit = f"{MOST_FREQUENT:,} frequent itemsets"
            raise too_many("frequent", frequent, frequent * error.factor, limit) from None
        # `generalized` is linear in the cells' heights, so each cell has a weight.
        shown = np.asfortranarray(ladders.item[ladders.feet])
        self._weights = np.zeros(shown.shape, order="F")
        for items in self.itemsets.tuples():
            holders = self._holders(shown, items)
            weight = 100 / (holders.sum() * len(items))
            self._weights[:, ladders.column_of[list(items)]] += weight * holders[:, None]

    def _holders(self, shown: Ints, items: tuple[int, ...]) -> Flags:
        return np.asarray((shown[:, self._ladders.column_of[list(items)]] == items).all(axis=1))

    def generalized(self, rungs: Ints, rows: Ints | slice = slice(None)) -> float:
        return float((self._weights[rows] * self._ladders.height[rungs]).sum())

    def counts(self, rungs: Ints) -> Ints:
        """How many rows show each frequent itemset of the original."""
        shown = np.asfortranarray(self._ladders.item[rungs])
        return np.array([self._holders(shown, i).sum() for i in self.itemsets.tuples()], np.int64)

    def lost(self, counts: Ints) -> int:
        return int((counts < self.least).sum())

    def combine(self, generalized: float, lost: int) -> float:
        return self._theta_q * generalized + (1 - self._theta_q) * 100 * lost
