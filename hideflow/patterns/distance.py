"""The recoding distance: what a recoding does to the frequent itemsets of the original.

    RD = θq × generalized + (1 − θq) × disappeared

Each frequent itemset adds up to 100 to both terms. To `generalized` it adds how far its cells have
climbed, on average, in percent of the way to the root. To `disappeared` it adds 100 once too few
rows show it for it to be frequent.
"""

import numpy as np

from hideflow.arrays import Ints
from hideflow.mining.bitsets import Bitsets, Classes, unpack
from hideflow.mining.itemsets import ExplosionError, mine
from hideflow.mining.transactions import Transactions
from hideflow.patterns.contrast import least_count, too_many
from hideflow.patterns.taxonomy import Taxonomy

MOST_FREQUENT = 10_000


class RecodingDistance:
    def __init__(self, taxonomy: Taxonomy, frequent: float, theta_q: float) -> None:
        self._taxonomy, self._theta_q = taxonomy, theta_q
        self.least = least_count(frequent, len(taxonomy.leaves))
        original = Transactions.from_grid(taxonomy.item[taxonomy.leaves], taxonomy.item_count)
        try:
            self.itemsets = mine(original, self.least, limit=MOST_FREQUENT)
        except ExplosionError as error:
            limit = f"{MOST_FREQUENT:,} frequent itemsets"
            raise too_many("frequent", frequent, frequent * error.factor, limit) from None
        # `generalized` is linear in the cells' heights, so each cell has a weight.
        self._weights = np.zeros(taxonomy.leaves.shape, order="F")
        bitsets = self._bitsets(original)
        for items in self.itemsets.tuples():
            holders = unpack(bitsets.holders(items))
            for item in items:
                self._weights[holders, taxonomy.column_of[item]] += 100 / (
                    len(holders) * len(items)
                )

    def _bitsets(self, rows: Transactions) -> Bitsets:
        items = self.itemsets.items[self.itemsets.lengths == 1, 0]
        return Bitsets(rows, items.astype(np.int64), Classes.one(len(rows)))

    def generalized(self, nodes: Ints, rows: Ints | slice = slice(None)) -> float:
        return float((self._weights[rows] * self._taxonomy.height[nodes]).sum())

    def counts(self, nodes: Ints) -> Ints:
        """How many rows show each frequent itemset of the original."""
        return self._bitsets(self._taxonomy.transactions(nodes)).counts(self.itemsets.items)[:, 0]

    def lost(self, counts: Ints) -> int:
        return int((counts < self.least).sum())

    def combine(self, generalized: float, lost: int) -> float:
        return self._theta_q * generalized + (1 - self._theta_q) * 100 * lost
