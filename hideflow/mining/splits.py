"""Splitting itemsets into the two sides of a rule."""

import numpy as np

from hideflow.arrays import Ints
from hideflow.compiled import kernel
from hideflow.mining.lookup import Sets, position


@kernel
def confident_splits(
    sets: Sets,
    slots: Sets,
    counts: Ints,
    numerator: int,
    denominator: int,
    excess: int,
    found: Ints,
) -> int:
    """Moving an item to the consequent never raises confidence, so only strong rules are grown."""
    size, width = 0, sets.shape[1]
    antecedent = np.empty(width, np.int32)
    moved = np.empty(width + 1, np.int64)
    for whole in range(len(sets)):
        length = 0
        while length < width and sets[whole, length] >= 0:
            length += 1
        depth, place, mask = 0, 0, 0
        while place < length or depth:
            if place == length or depth == length - 1:
                if not depth:
                    break
                depth -= 1
                mask ^= 1 << moved[depth]
                place = moved[depth] + 1
                continue
            kept = 0
            for index in range(length):
                if index != place and not mask >> index & 1:
                    antecedent[kept] = sets[whole, index]
                    kept += 1
            antecedent[kept] = -1
            given = position(sets, slots, antecedent)
            if counts[whole] * denominator >= counts[given] * numerator + excess:
                if size == found.shape[1]:
                    return -1
                found[0, size], found[1, size] = whole, given
                size += 1
                moved[depth] = place
                mask |= 1 << place
                depth += 1
            place += 1
    return size


@kernel
def remainders(sets: Sets, slots: Sets, wholes: Ints, parts: Ints) -> Ints:
    found = np.empty(len(wholes), np.int64)
    rest = np.empty(sets.shape[1], np.int32)
    for index in range(len(wholes)):
        matched = kept = 0
        for item in sets[wholes[index]]:
            if item >= 0 and item == sets[parts[index], matched]:
                matched += 1
            elif item >= 0:
                rest[kept] = item
                kept += 1
        rest[kept] = -1
        found[index] = position(sets, slots, rest)
    return found
