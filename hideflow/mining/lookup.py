"""Finding an itemset among many: a hash table over the rows of a padded matrix."""

import numpy as np
from numpy.typing import NDArray

from hideflow.arrays import Ints
from hideflow.compiled import kernel

Sets = NDArray[np.int32]


@kernel
def build_slots(sets: Sets) -> Sets:
    size = 2
    while size < 2 * len(sets):
        size *= 2
    slots = np.full(size, -1, np.int32)
    for index in range(len(sets)):
        slots[_slot(sets, slots, sets[index])] = index
    return slots


@kernel
def position(sets: Sets, slots: Sets, wanted: Sets) -> int:
    """The row of `sets` that equals `wanted`, or -1. Their padding may differ."""
    if len(wanted) > sets.shape[1] and wanted[sets.shape[1]] >= 0:
        return -1
    return int(slots[_slot(sets, slots, wanted)])


@kernel
def positions(sets: Sets, slots: Sets, wanted: Sets) -> Ints:
    found = np.empty(len(wanted), np.int64)
    for index in range(len(wanted)):
        found[index] = position(sets, slots, wanted[index])
    return found


@kernel
def _slot(sets: Sets, slots: Sets, wanted: Sets) -> int:
    digest, length = np.uint64(0), 0
    while length < len(wanted) and wanted[length] >= 0:
        digest = (digest + np.uint64(wanted[length] + 1)) * np.uint64(0x9E3779B97F4A7C15)
        digest ^= digest >> np.uint64(32)
        length += 1
    slot = int(np.int64(digest & np.uint64(len(slots) - 1)))
    while slots[slot] >= 0:
        row = slots[slot]
        same = length == sets.shape[1] or sets[row, length] < 0
        for index in range(length):
            same &= sets[row, index] == wanted[index]
        if same:
            break
        slot = (slot + 1) & (len(slots) - 1)
    return slot
