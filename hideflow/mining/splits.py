"""Splitting itemsets into the two sides of a rule."""

import numpy as np

from hideflow.arrays import Ints
from hideflow.compiled import kernel
from hideflow.mining.bitsets import Sets, Words
from hideflow.mining.index import Slots, slot_of


@kernel
def confident_splits(
    sets: Sets,
    counts: Ints,
    keys: Words,
    digests: Words,
    slots: Slots,
    numerator: int,
    denominator: int,
    excess: int,
    single: bool,
    found: Ints,
) -> int:
    """Write each rule's itemset and antecedent to `found`. Return how many, or -1 if too many.

    Moving an item to the consequent never raises confidence, so only strong rules are grown.
    """
    size, width = 0, sets.shape[1]
    moved = np.empty(width, np.int64)  # the places of the consequent's items
    for whole in range(len(sets)):
        length = 0
        while length < width and sets[whole, length] >= 0:
            length += 1
        depth, place, digest = 0, 0, digests[whole]
        while True:
            if place < length and depth < length - 1:
                shorter = digest - keys[sets[whole, place]]
                given = slots[slot_of(digests, slots, shorter)]
                if counts[whole] * denominator >= counts[given] * numerator + excess:
                    if size == found.shape[1]:
                        return -1
                    found[0, size], found[1, size] = whole, given
                    size += 1
                    if not single:
                        moved[depth], digest = place, shorter
                        depth += 1
            elif depth:
                depth -= 1
                place = moved[depth]
                digest += keys[sets[whole, place]]
            else:
                break
            place += 1
    return size
