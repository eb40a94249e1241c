"""Zaki's Eclat over bitsets of rows. An item that all of a set's rows hold is never intersected:
it doubles the subtree.

The result is a tree. A node's row holds its parent, the item that it adds and its counts by class.
"""

import numpy as np
from numpy.typing import NDArray

from hideflow.arrays import Ints
from hideflow.compiled import kernel
from hideflow.mining.bitsets import Sets, Words, intersect

Tree = NDArray[np.int32]
PARENT, ITEM, COUNTS = 0, 1, 2
EXPLODED = -1
DEEPEST = 64


@kernel
def descend(
    bits: Words,
    partners: Ints,
    bounds: Ints,
    support: Ints,
    longest: int,
    tree: Tree,
    root: int,
    effort: float,
) -> int:
    """Add every frequent extension of node `root`, the last in the tree, and return the size.

    `bits` has the root's rows that hold each partner, from slot 1. The result is EXPLODED if the
    tree fills up, or if more than `effort` words are compared.
    """
    classes, width = len(support), len(partners) + 1
    # Level d lists the extensions of the node at depth d. Level 0 offers all rows to the partners.
    levels = [bits]
    members = np.empty((DEEPEST, width), np.int64)
    counts = np.empty((DEEPEST, width, classes), np.int64)
    perfect = np.empty((DEEPEST, width), np.int64)
    sizes, perfects = np.zeros(DEEPEST, np.int64), np.zeros(DEEPEST, np.int64)
    nodes, turns = np.empty(DEEPEST, np.int64), np.zeros(DEEPEST, np.int64)
    for slot in range(1, width):
        members[0, slot] = partners[slot - 1]
    sizes[0], bits[0] = width, ~np.uint64(0)
    size, depth, entering = root + 1, 1, True
    nodes[1] = root
    while depth:
        node = nodes[depth]
        if entering:
            sizes[depth] = perfects[depth] = turns[depth] = 0
            if depth == len(levels):
                levels.append(np.empty_like(bits))
            above, here, turn = levels[depth - 1], levels[depth], turns[depth - 1]
            for other in range(turn + 1, sizes[depth - 1] if depth < longest else 0):
                effort -= bounds[-1]
                slot, often, always = sizes[depth], False, longest >= DEEPEST
                for group in range(classes):
                    count = intersect(
                        above[turn], above[other], here[slot], bounds[group], bounds[group + 1]
                    )
                    counts[depth, slot, group] = count
                    often |= count >= support[group]
                    always &= count == tree[node, COUNTS + group]
                if always:
                    perfect[depth, perfects[depth]] = members[depth - 1, other]
                    perfects[depth] += 1
                elif often:
                    members[depth, slot] = members[depth - 1, other]
                    sizes[depth] += 1
        turn = turns[depth]
        entering = turn < sizes[depth]
        if entering:
            # All subsets of a frequent set are frequent, so depth alone can prove an explosion.
            if size == len(tree) or 1 << depth > len(tree) or effort < 0:
                return EXPLODED
            tree[size, PARENT], tree[size, ITEM] = node, members[depth, turn]
            for group in range(classes):
                tree[size, COUNTS + group] = counts[depth, turn, group]
            depth += 1
            nodes[depth] = size
            size += 1
            continue
        for index in range(perfects[depth]):
            block = size - node
            if size + block > len(tree):
                return EXPLODED
            for source in range(node, size):
                for field in range(COUNTS + classes):
                    tree[source + block, field] = tree[source, field]
                tree[source + block, PARENT] += block
            tree[size, PARENT], tree[size, ITEM] = node, perfect[depth, index]
            size += block
        depth -= 1
        turns[depth] += 1
    return size


@kernel
def itemsets_of(tree: Tree) -> Sets:
    """Each node's items in rising order, padded with -1. A parent precedes its children."""
    lengths = np.ones(len(tree), np.int32)
    widest = 1
    for node in range(len(tree)):
        if tree[node, PARENT] >= 0:
            lengths[node] += lengths[tree[node, PARENT]]
            widest = max(widest, lengths[node])
    sets = np.full((len(tree), widest), -1, np.int32)
    for node in range(len(tree)):
        parent, item = np.uint32(max(tree[node, PARENT], 0)), tree[node, ITEM]
        for index in range(lengths[node] - 1):
            other = sets[parent, index]
            sets[node, index], item = min(other, item), max(other, item)
        sets[node, np.uint32(lengths[node] - 1)] = item
    return sets
