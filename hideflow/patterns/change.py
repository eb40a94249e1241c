"""How recoding some rows changes the counts of itemsets, found from those rows alone."""

import numpy as np

from hideflow.arrays import Flags, Ints
from hideflow.compiled import kernel
from hideflow.mining.eclat import Words, intersect
from hideflow.mining.lookup import Sets


class Change:
    """`before` and `after` hold the rows' items, place by place, with -1 for none."""

    def __init__(self, before: Ints, after: Ints, classes: Ints, shape: tuple[int, int]) -> None:
        """`shape` is the number of items and of classes."""
        self.gained = np.zeros(shape, np.int64)  # rows that newly hold each item, by class
        self._changed = np.zeros(shape[0], bool)
        self._bitsets = _as_bitsets(before, after, classes, self.gained, self._changed)

    def of(self, itemsets: Sets) -> tuple[Ints, Ints]:
        """The itemsets that may be affected, and the differences in their counts by class."""
        return _differences(itemsets, self._changed, *self._bitsets)


@kernel
def _as_bitsets(
    before: Ints, after: Ints, classes: Ints, gained: Ints, changed: Flags
) -> tuple[Words, Ints, Ints]:
    """Bits by side, slot and word; the first word of each class; and each item's slot, or -1."""
    sizes = np.zeros(gained.shape[1] + 1, np.int64)
    for group in classes:
        sizes[group + 1] += 1
    bounds = np.cumsum((sizes + 63) // 64)
    slots, used = np.full(len(changed), -1), 0
    for items in (before, after):
        for item in items.ravel():
            if item >= 0 and slots[item] < 0:
                slots[item], used = used, used + 1
    bits = np.zeros((2, used, bounds[-1]), np.uint64)
    cursor = 64 * bounds[:-1]
    for row, group in enumerate(classes):
        word, bit = cursor[group] // 64, np.uint64(1) << np.uint64(cursor[group] % 64)
        cursor[group] += 1
        for place in range(before.shape[1]):
            old, new = before[row, place], after[row, place]
            if old >= 0:
                bits[0, slots[old], word] |= bit
                changed[old] |= old != new
            if new >= 0:
                bits[1, slots[new], word] |= bit
                changed[new] |= old != new
                gained[new, group] += old != new
    return bits, bounds, slots


@kernel
def _differences(
    itemsets: Sets, changed: Flags, bits: Words, bounds: Ints, slots: Ints
) -> tuple[Ints, Ints]:
    touched = np.empty(len(itemsets), np.int64)
    differences = np.empty((len(itemsets), len(bounds) - 1), np.int64)
    common, found = np.empty(bounds[-1], np.uint64), 0
    for index in range(len(itemsets)):
        length, affected, present = 0, False, True
        while present and length < itemsets.shape[1] and itemsets[index, length] >= 0:
            affected |= changed[itemsets[index, length]]
            present = slots[itemsets[index, length]] >= 0
            length += 1
        if not (affected and present):
            continue
        differences[found] = 0
        for side in range(2):
            common[:] = ~np.uint64(0)
            for place in range(length - 1):
                for word in range(len(common)):
                    common[word] &= bits[side, slots[itemsets[index, place]], word]
            last = bits[side, slots[itemsets[index, length - 1]]]
            for group in range(len(bounds) - 1):
                count = intersect(common, last, common, bounds[group], bounds[group + 1])
                differences[found, group] += count if side else -count
        touched[found] = index
        found += 1
    return touched[:found], differences[:found]
