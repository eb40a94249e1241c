"""How changing some rows changes the counts of itemsets, found from those rows alone."""

import numpy as np

from hideflow.arrays import Ints
from hideflow.mining.bitsets import Bitsets, Classes, Sets, with_any
from hideflow.mining.transactions import Transactions


class Change:
    def __init__(self, before: Transactions, after: Transactions, classes: Classes) -> None:
        held = np.zeros(before.item_count, bool)
        held[before.items] = held[after.items] = True
        self._before = Bitsets(before, held.nonzero()[0], classes)
        self._after = Bitsets(after, held.nonzero()[0], classes)
        differing = (self._before.bits != self._after.bits).any(axis=1)
        self._changed = differing[self._after.slots]

    def of(self, itemsets: Sets) -> tuple[Ints, Ints]:
        """The itemsets that may be affected, and the differences in their counts by class."""
        touched = with_any(itemsets, self._changed)
        sets = itemsets[touched]
        return touched, self._after.counts(sets) - self._before.counts(sets)

    @property
    def gained(self) -> Ints:
        """How many rows of each class newly hold each item."""
        words = np.bitwise_count(self._after.bits & ~self._before.bits)
        so_far = np.pad(words.cumsum(axis=1, dtype=np.int64), ((0, 0), (1, 0)))
        return np.diff(so_far[:, self._after.bounds])[self._after.slots]
