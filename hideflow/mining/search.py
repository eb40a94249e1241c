"""From transactions to the bitsets that Eclat walks.

Each item in turn, with the items more frequent than it, is a small problem of its own: only the
rows that hold it count, so their bitsets are short even in sparse data.
"""

import numpy as np
from numpy.typing import NDArray

from hideflow.arrays import Ints
from hideflow.compiled import kernel
from hideflow.mining.eclat import COUNTS, EXPLODED, ITEM, PARENT, descend

FEW_ITEMSETS = 16_000


@kernel
def search(
    starts: Ints,
    items: Ints,
    item_count: int,
    class_starts: Ints,
    support: Ints,
    longest: int,
    tree: NDArray[np.int32],
) -> int:
    """Fill `tree` and return its size, or EXPLODED. Rows are sorted by class."""
    classes = len(support)
    counts = np.zeros((item_count, classes), np.int64)
    for group in range(classes):
        tally = counts[:, group]
        for item in items[starts[class_starts[group]] : starts[class_starts[group + 1]]]:
            tally[np.uint64(item)] += 1
    frequent = np.flatnonzero((counts >= support).sum(axis=1))
    totals = counts.sum(axis=1)
    ranked = frequent[np.argsort(-totals[frequent], kind="mergesort")]

    # With few items, comparing their bitsets over all rows beats building one problem for each.
    entries, row_count = totals[ranked].sum(), len(starts)
    if len(ranked) ** 2 * row_count / 128 < entries * (20 + 4 * entries / row_count):
        few = tree[:FEW_ITEMSETS]
        size = _search_whole(starts, items, item_count, class_starts, ranked, support, longest, few)
        if size != EXPLODED:
            return size

    cursor = np.full(item_count, -1)
    filled = 0
    for item in ranked:
        cursor[item] = filled
        filled += totals[item]
    holders = np.empty(filled, np.int32)
    for row in range(len(starts) - 1):
        for item in items[starts[row] : starts[row + 1]]:
            if cursor[item] >= 0:
                holders[cursor[item]] = row
                cursor[item] += 1

    # Row r has met the ranks in seen[starts[r]:ends[r]], all more frequent than the current one.
    seen, ends = np.empty(len(items), np.int32), starts[:-1].copy()
    together = np.zeros((classes, len(ranked)), np.int64)
    slots = np.empty(len(ranked), np.int64)
    size = 0
    for rank, item in enumerate(ranked):
        if size == len(tree):
            return EXPLODED
        rows = holders[cursor[item] - totals[item] : cursor[item]]
        bounds = np.zeros(classes + 1, np.int64)
        together[:, :rank] = 0
        first = 0
        for group in range(classes):
            bounds[group + 1] = bounds[group] + (counts[item, group] + 63) // 64
            tally = together[group]
            for row in rows[first : first + counts[item, group]]:
                for entry in range(starts[row], ends[row]):
                    tally[seen[entry]] += 1
            first += counts[item, group]

        # Rare partners come first, and the last slot collects the bits of all the others.
        partners = np.empty(rank, np.int64)
        found = 0
        slots[:rank] = -1
        for other in range(rank - 1, -1, -1):
            for group in range(classes):
                if together[group, other] >= support[group]:
                    partners[found], slots[other] = ranked[other], found
                    found += 1
                    break
        bits = np.zeros((found + 1, bounds[-1]), np.uint64)
        first = 0
        for group in range(classes):
            for index in range(counts[item, group]):
                row = rows[first + index]
                if found:
                    word, bit = bounds[group] + index // 64, np.uint64(1) << np.uint64(index % 64)
                    for entry in range(starts[row], ends[row]):
                        bits[slots[seen[entry]], word] |= bit
                seen[ends[row]] = rank
                ends[row] += 1
            first += counts[item, group]

        tree[size, PARENT], tree[size, ITEM] = -1, item
        for group in range(classes):
            tree[size, COUNTS + group] = counts[item, group]
        size = descend(bits, partners[:found], bounds, support, longest, tree, size)
        if size == EXPLODED:
            return EXPLODED
    return size


@kernel
def _search_whole(
    starts: Ints,
    items: Ints,
    item_count: int,
    class_starts: Ints,
    ranked: Ints,
    support: Ints,
    longest: int,
    tree: NDArray[np.int32],
) -> int:
    """One problem for all items, rooted in the empty set."""
    partners, sizes = ranked[::-1].copy(), np.diff(class_starts)
    slots = np.full(item_count, len(partners), np.uint32)
    slots[partners] = np.arange(len(partners))
    bounds = np.append(0, np.cumsum((sizes + 63) // 64))
    bits = np.zeros((len(partners) + 1, bounds[-1]), np.uint64)
    for group, size in enumerate(sizes):
        for index in range(size):
            row, bit = class_starts[group] + index, np.uint64(1) << np.uint64(index & 63)
            words = bits[:, bounds[group] + (index >> 6)]
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                words[slots[np.uint64(items[entry])]] |= bit
        tree[0, COUNTS + group] = size
    size = descend(bits, partners, bounds, support, longest + 1, tree, 0)
    for node in range(1, size):
        for field in range(tree.shape[1]):
            tree[node - 1, field] = tree[node, field] - (field == PARENT)
    return max(size - 1, EXPLODED)
