"""From transactions to the bitsets that Eclat walks.

Each item in turn, with the items more frequent than it, is a small problem of its own: only the
rows that hold it count, so their bitsets are short even in sparse data. Where few items are
frequent, one problem over all rows is quicker, so that is tried first, for a limited time.
"""

import numpy as np

from hideflow.arrays import Ints
from hideflow.compiled import kernel, prefetch
from hideflow.mining.bitsets import Bitsets, Classes, Spans, fill
from hideflow.mining.eclat import COUNTS, EXPLODED, ITEM, PARENT, Tree, descend
from hideflow.mining.transactions import Items, Transactions

ENDLESS = 1e30
SHORT_ROW = 128  # up to here, counting the smaller items is the quickest sort: it has no branches
AHEAD = 16  # rows are fetched from memory so far ahead of their turn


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
    # Making all projections takes about as long as comparing so many words.
    effort = entries * (20 + 4 * entries / row_count)
    if len(ranked) ** 2 * row_count / 128 < effort:
        whole = _over_all_rows(rows, classes, ranked, support, longest, tree, effort)
        if whole is not None:
            return whole
    size = _item_by_item(*layout, counts, ranked, support, longest, tree)
    return None if size == EXPLODED else tree[:size]


def _over_all_rows(
    rows: Transactions,
    classes: Classes,
    ranked: Ints,
    support: Ints,
    longest: int,
    tree: Tree,
    effort: float,
) -> Tree | None:
    """One problem, rooted in the empty set."""
    partners = ranked[::-1].copy()
    sets = Bitsets(rows, partners, classes)
    tree[0, COUNTS:] = classes.sizes
    size = descend(sets.bits, partners, sets.bounds, support, longest + 1, tree, 0, effort)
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
    ranks, spans, firsts = _project(starts, items, rows, counts, ranked)
    tally, slots = np.zeros(len(ranked), np.int64), np.zeros(len(ranked), np.int32)
    size = 0
    for rank, item in enumerate(ranked):
        if size == len(tree):
            return EXPLODED
        tree[size, PARENT], tree[size, ITEM] = -1, item
        for group in range(len(support)):
            tree[size, COUNTS + group] = counts[item, group]
        own = spans[firsts[rank] : firsts[rank + 1]]
        others = _partners(own, ranks, counts[item], support, tally, firsts[rank], slots)
        if not len(others):
            size += 1
            continue
        partners = np.empty_like(others)
        for other in others:
            slot = 0
            for rival in others:
                slot += rival > other  # the rarest come first
            slots[other], partners[slot] = slot + 1, ranked[other]
        bits, bounds = fill(own, ranks, counts[item], slots, len(others))
        size = descend(bits, partners, bounds, support, longest, tree, size, ENDLESS)
        if size == EXPLODED:
            return EXPLODED
        for other in others:
            slots[other] = 0
    return size


@kernel
def _project(
    starts: Ints, items: Items, rows: Ints, counts: Ints, ranked: Ints
) -> tuple[Items, Spans, Ints]:
    """Each row's frequent items, as rising ranks; for each rank, the part before it of each row
    that holds it; and where each rank's parts begin.
    """
    firsts, rank_of = np.zeros(len(ranked) + 1, np.int64), np.full(len(counts), -1, np.int32)
    for rank, item in enumerate(ranked):
        rank_of[item] = rank
        firsts[rank + 1] = firsts[rank] + counts[item].sum()
    ranks, spans = np.empty(firsts[-1], np.int32), np.empty((firsts[-1], 2), np.int32)
    cursor, held, first = firsts.copy(), np.empty(len(ranked) + 1, np.int32), 0
    for row in rows:
        length = 0
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            held[length] = rank_of[np.uint32(items[entry])]
            length += held[length] >= 0
        if length > SHORT_ROW:
            held[:length].sort()
        for index in range(length):
            own, place = np.uint32(held[index]), first
            if length > SHORT_ROW:
                place += index
            else:
                for other in range(length):
                    place += held[other] < held[index]
            ranks[place], spans[cursor[own], 0], spans[cursor[own], 1] = own, first, place
            cursor[own] += 1
        first += length
    return ranks, spans, firsts


@kernel
def _partners(
    spans: Spans, ranks: Items, sizes: Ints, support: Ints, tally: Ints, floor: int, slots: Items
) -> Ints:
    """The ranks that are frequent in some class of these rows. They are marked in `slots`.

    Counts start at `floor`, which no earlier one exceeds, so `tally` need never be cleared.
    """
    found, size, first = np.empty(len(tally), np.int64), 0, 0
    for group in range(len(sizes)):
        base = floor + first
        enough = base + support[group]
        for row in range(first, first + sizes[group]):
            prefetch(ranks, spans[min(row + AHEAD, len(spans) - 1), 0])
            for entry in range(np.uint64(spans[row, 0]), np.uint64(spans[row, 1])):
                other = np.uint32(ranks[entry])
                count = tally[other] = max(tally[other], base) + 1
                if count == enough and not slots[other]:
                    found[size], slots[other] = other, 1
                    size += 1
        first += sizes[group]
    return found[:size]
