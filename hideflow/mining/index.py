"""Finding an itemset among many, by a hash table.

An itemset's digest is the sum of its items' random keys, so that of a subset takes one subtraction.
No two itemsets in the table share a digest, so one that is known to be there needs no comparing.
"""

import numpy as np
from numpy.typing import NDArray

from hideflow.arrays import Ints
from hideflow.compiled import kernel
from hideflow.mining.bitsets import Sets, Words

Slots = NDArray[np.int32]
ATTEMPTS = 8  # with new keys; among 2,000,000 itemsets, one in ten million fails


class Index:
    def __init__(self, sets: Sets) -> None:
        self._sets = sets
        for attempt in range(ATTEMPTS):
            self.keys = _keys(attempt, int(sets.max(initial=0)) + 1)
            self.digests = _digests(sets, self.keys)
            self.slots = np.full(2 << len(sets).bit_length(), -1, np.int32)
            if _fill(self.digests, self.slots):
                return
        raise ValueError("The itemsets are not distinct.")

    def find(self, wanted: Sets) -> Ints:
        """The place of each itemset, or -1. Their padding may differ from the table's."""
        wanted = np.ascontiguousarray(wanted, np.int32)
        found = _positions(self.digests, self.slots, _digests(wanted, self.keys))
        _confirm(self._sets, wanted, found)
        return found

    def remainders(self, wholes: Ints, parts: Ints) -> Ints:
        """Each of `wholes` without the subset beside it. The table must hold what is left."""
        return _positions(self.digests, self.slots, self.digests[wholes] - self.digests[parts])


def _keys(attempt: int, item_count: int) -> Words:
    return np.random.default_rng(attempt).integers(2**64, size=item_count, dtype=np.uint64)


@kernel
def slot_of(digests: Words, slots: Slots, digest: np.uint64) -> np.uint64:
    """The slot that has the digest, or else the empty one where it would go."""
    mask = np.uint64(len(slots) - 1)
    slot = digest & mask
    while slots[slot] >= 0 and digests[np.uint32(slots[slot])] != digest:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def _digests(sets: Sets, keys: Words) -> Words:
    digests = np.zeros(len(sets), np.uint64)
    for index in range(len(sets)):
        for place in range(sets.shape[1]):
            if 0 <= sets[index, place] < len(keys):
                digests[index] += keys[sets[index, place]]
    return digests


@kernel
def _fill(digests: Words, slots: Slots) -> bool:
    for index in range(len(digests)):
        slot = slot_of(digests, slots, digests[index])
        if slots[slot] >= 0:
            return False
        slots[slot] = index
    return True


@kernel
def _positions(digests: Words, slots: Slots, wanted: Words) -> Ints:
    found = np.empty(len(wanted), np.int64)
    for index in range(len(wanted)):
        found[index] = slots[slot_of(digests, slots, wanted[index])]
    return found


@kernel
def _confirm(sets: Sets, wanted: Sets, found: Ints) -> None:
    for index in range(len(found)):
        for place in range(max(sets.shape[1], wanted.shape[1])):
            if found[index] < 0:
                break
            ours = sets[found[index], place] if place < sets.shape[1] else -1
            if ours != (wanted[index, place] if place < wanted.shape[1] else -1):
                found[index] = -1
