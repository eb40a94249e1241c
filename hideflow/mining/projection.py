"""From transactions to the bitsets that Eclat walks.

Each item in turn, with the items more frequent than it, is a small problem of its own: only the
rows that hold it count, so their bitsets are short even in sparse data. Where few items are
frequent, one problem over all rows is quicker.
"""

import numpy as np

from hideflow.arrays import Ints
from hideflow.compiled import kernel
from hideflow.mining.bitsets import Bitsets, Classes, fill
from hideflow.mining.eclat import COUNTS, EXPLODED, ITEM, PARENT, Tree, descend
from hideflow.mining.transactions import Items, Transactions

FEW_ITEMSETS = 16_000  # beyond so many, the shorter bitsets repay their making


def grow(
    rows: Transactions, classes: Classes, support: Ints, longest: int, limit: int
) -> Tree | None:
    """The tree of all frequent itemsets, or None if there are over `limit`."""
    layout = rows.starts, rows.items, classes.rows
    counts = _item_counts(*layout, classes.sizes, rows.item_count)
    totals, frequent = counts.sum(axis=1), np.flatnonzero((counts >= support).any(axis=1))
    ranked = frequent[np.argsort(-totals[frequent], kind="stable")]
    tree = np.empty((limit, COUNTS + len(support)), np.int32)
    entries, row_count = int(totals[ranked].sum()), len(rows) + 1
    # The words to compare for all pairs, against the entries to visit for all projections.
    if len(ranked) ** 2 * row_count / 128 < entries * (20 + 4 * entries / row_count):
        whole = _over_all_rows(rows, classes, ranked, support, longest, tree[:FEW_ITEMSETS])
        if whole is not None:
            return whole
    size = _item_by_item(*layout, counts, ranked, support, longest, tree)
    return None if size == EXPLODED else tree[:size]


def _over_all_rows(
    rows: Transactions, classes: Classes, ranked: Ints, support: Ints, longest: int, tree: Tree
) -> Tree | None:
    """One problem, rooted in the empty set."""
    partners = ranked[::-1].copy()
    sets = Bitsets(rows, partners, classes)
    tree[0, COUNTS:] = classes.sizes
    size = descend(sets.bits, partners, sets.bounds, support, longest + 1, tree, 0)
    if size == EXPLODED:
        return None
    tree[1:size, PARENT] -= 1
    return tree[1:size]


@kernel
def _item_counts(starts: Ints, items: Items, rows: Ints, sizes: Ints, item_count: int) -> Ints:
    counts, first = np.zeros((item_count, len(sizes)), np.int64), 0
    for group in range(len(sizes)):
        for row in rows[first : first + sizes[group]]:
            for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                counts[np.uint32(items[entry]), group] += 1
        first += sizes[group]
    return counts


@kernel
def _item_by_item(
    starts: Ints,
    items: Items,
    rows: Ints,
    counts: Ints,
    ranked: Ints,
    support: Ints,
    longest: int,
    tree: Tree,
) -> int:
    holders, firsts = _holders(starts, items, rows, counts, ranked)
    # Row r has met the ranks in seen[starts[r]:ends[r]], all more frequent than the current one.
    seen, ends = np.empty(len(items), np.int32), starts[:-1].copy()
    tally, slots = np.zeros(len(ranked), np.int64), np.zeros(len(ranked), np.int32)
    size = 0
    for rank, item in enumerate(ranked):
        if size == len(tree):
            return EXPLODED
        tree[size, PARENT], tree[size, ITEM] = -1, item
        for group in range(len(support)):
            tree[size, COUNTS + group] = counts[item, group]
        own = holders[firsts[rank] : firsts[rank + 1]]
        ranks = _partners(starts, ends, seen, own, counts[item], support, tally, firsts[rank])
        if len(ranks):
            partners = np.empty_like(ranks)
            for slot, other in enumerate(ranks):
                slots[other], partners[slot] = slot + 1, ranked[other]
            bits, bounds = fill(starts, ends, seen, own, counts[item], slots, len(ranks))
            size = descend(bits, partners, bounds, support, longest, tree, size)
            if size == EXPLODED:
                return EXPLODED
            for other in ranks:
                slots[other] = 0
        else:
            size += 1
        for row in own:
            seen[ends[row]] = rank
            ends[row] += 1
    return size


@kernel
def _holders(
    starts: Ints, items: Items, rows: Ints, counts: Ints, ranked: Ints
) -> tuple[Ints, Ints]:
    """The rows of each ranked item, in the order of `rows`, and where each item's begin."""
    firsts, cursor = np.zeros(len(ranked) + 1, np.int64), np.full(len(counts), -1)
    for rank, item in enumerate(ranked):
        cursor[item] = firsts[rank]
        firsts[rank + 1] = firsts[rank] + counts[item].sum()
    holders = np.empty(firsts[-1], np.int64)
    for row in rows:
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            item = np.uint32(items[entry])
            if cursor[item] >= 0:
                holders[np.uint64(cursor[item])] = row
                cursor[item] += 1
    return holders, firsts


@kernel
def _partners(
    starts: Ints,
    ends: Ints,
    seen: Items,
    rows: Ints,
    sizes: Ints,
    support: Ints,
    tally: Ints,
    floor: int,
) -> Ints:
    """The ranks that are frequent in some class of these rows, the rarest first.

    Counts start at `floor`, which no earlier one exceeds, so `tally` need never be cleared.
    """
    found, size, first = np.empty(len(tally) * len(sizes), np.int64), 0, 0
    for group in range(len(sizes)):
        base = floor + first
        enough = base + support[group]
        for row in rows[first : first + sizes[group]]:
            for entry in range(np.uint64(starts[row]), np.uint64(ends[row])):
                other = np.uint32(seen[entry])
                count = tally[other] = max(tally[other], base) + 1
                if count == enough:
                    found[size] = other
                    size += 1
        first += sizes[group]
    return np.unique(found[:size])[::-1].copy() if size else found[:0]
