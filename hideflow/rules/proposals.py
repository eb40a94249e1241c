"""The edits that would make rows gain or lose one side of a rule, without marking those rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from hideflow.arrays import Flags, Floats, Ints
from hideflow.mining.bitsets import Words, pack, unpack
from hideflow.mining.transactions import NO_ITEM
from hideflow.rules.rows import Edits, Rows

Chance = Callable[[int], Floats]  # that many secret numbers in [0, 1)
SUBSTITUTES = 3
MUCH_RARER = 5
# On the scale of `NearbyRules.harm`, where pushing one rule over a threshold is about 1.
NEW_PAIR, RARE_ITEM, NEEDLESS_SWAP, LEFT_ALONE = 100.0, 0.05, 0.01, 0.05


@dataclass(frozen=True)
class Layout:
    """What an edit must respect."""

    editable: Flags  # rows
    locked: Flags  # items
    attributes: Ints | None = None  # of each item, where a row has one item of each


class Proposer:
    def __init__(self, rows: Rows, layout: Layout, chance: Chance, *, disguise: bool) -> None:
        """A row never gets a length that none had. With `disguise`, nor a much rarer, lower one."""
        self._rows, self._layout, self._chance = rows, layout, chance
        self.editable = pack(layout.editable)
        rows_of_length = np.append(np.bincount(rows.lengths), 0)
        shorter = np.append(0, rows_of_length[:-1])
        shorter[1] = 0  # a basket file cannot show an empty basket
        self._may_shrink = shorter * MUCH_RARER >= rows_of_length if disguise else shorter > 0
        self._may_grow = np.roll(rows_of_length, -1) > 0
        self._companions = cache(self._find_companions)
        if (attributes := layout.attributes) is not None:
            original = rows.original
            self._cells = np.full((len(original), attributes.max() + 1), NO_ITEM, np.int32)
            self._cells[original.owners, attributes[original.items]] = original.items

    def propose(
        self, side: tuple[int, ...], gain: bool, among: Words, spared: tuple[int, ...], most: int
    ) -> tuple[Edits, Floats]:
        """Edits of about `most` random rows, and how odd each would look. Each changes an item of
        `side`, and no other of `spared`.
        """
        parts = [Edits(*np.empty((3, 0), np.int64))]
        for item in side:
            if self._layout.locked[item]:
                continue
            rest, holding = self._rows.holders(set(side) - {item}), self._rows.holders([item])
            rows = unpack(among & self.editable & rest & (~holding if gain else holding))
            if len(rows) > most:
                rows = rows[np.argpartition(self._chance(len(rows)), most)[:most]]
            if gain:
                parts += self._additions(rows, item, spared)
            else:
                parts += self._removals(rows, item, spared, among & ~holding)
        edits = Edits(*map(np.concatenate, zip(*parts, strict=True)))
        return edits, self._oddness(edits)

    def _additions(self, rows: Ints, item: int, spared: tuple[int, ...]) -> list[Edits]:
        plain = self._may_grow[self._rows.lengths[rows]] & (self._layout.attributes is None)
        swapped = rows[~plain]
        removed = self._entries(swapped, item)
        usable = self._free(removed, spared) & self._rows.hold(swapped, removed)
        return [_edits(rows[plain], NO_ITEM, item), _edits(swapped, removed, item).take(usable)]

    def _removals(
        self, rows: Ints, item: int, spared: tuple[int, ...], alike: Words
    ) -> list[Edits]:
        """A substitute comes from another row, which is one of `alike` for the first tries."""
        plain = self._may_shrink[self._rows.lengths[rows]] & (self._layout.attributes is None)
        parts, swapped = [_edits(rows[plain], item, NO_ITEM)], rows[~plain]
        for source in (alike, ~self._rows.holders([item])) if len(swapped) else ():
            donors = unpack(source & self._rows.everyone)
            tries = np.repeat(swapped, SUBSTITUTES if len(donors) else 0)
            added = self._entries(donors[self._below(np.full(len(tries), len(donors)))], item)
            usable = self._free(added, spared) & ~self._rows.hold(tries, added)
            parts.append(_edits(tries, item, added).take(usable))
            swapped = swapped[~np.isin(swapped, tries[usable], kind="table")]
        return parts

    def _entries(self, rows: Ints, item: int) -> Ints:
        """An item that each row began with: that of `item`'s attribute, or else any."""
        original, attributes = self._rows.original, self._layout.attributes
        if attributes is not None:
            return np.asarray(self._cells[rows, attributes[item]], np.int64)
        starts, ends = original.starts[rows], original.starts[rows + 1]
        entries = original.items.take(starts + self._below(ends - starts), mode="clip")
        return np.where(ends > starts, entries, NO_ITEM).astype(np.int64)

    def _below(self, limits: Ints) -> Ints:
        return (self._chance(len(limits)) * limits).astype(np.int64)

    def _free(self, items: Ints, spared: tuple[int, ...]) -> Flags:
        free = np.append(~self._layout.locked, False)  # the last place is no item
        free[list(spared)] = False
        return np.asarray(free[items])

    def _oddness(self, edits: Edits) -> Floats:
        swaps = (edits.removed >= 0) & (edits.added >= 0)
        rare = (self._rows.slots[edits.removed] < 0) | (self._rows.slots[edits.added] < 0)
        oddness: Floats = np.where(swaps, NEEDLESS_SWAP + RARE_ITEM * rare, 0.0)
        oddness[(edits.added < 0) & (self._rows.lengths[edits.rows] == 2)] += LEFT_ALONE
        if self._layout.attributes is not None:
            # Values that never occur together would mark the row, and show how to mend it.
            for item in set(edits.added[~rare].tolist()):
                mine = np.flatnonzero((edits.added == item) & ~rare)
                strangers = ~self._companions(item)[self._cells[edits.rows[mine]]]
                oddness[mine] += NEW_PAIR * strangers.any(axis=1)
            oddness += NEW_PAIR / 2 * rare
        return oddness

    def _find_companions(self, item: int) -> Flags:
        """The items that share a row or an attribute with this one; the last place is no item."""
        attributes = np.asarray(self._layout.attributes)
        met = np.append(attributes == attributes[item], True)
        met[self._cells[self._rows.first_holders(item)]] = True
        return met


def _edits(rows: Ints, removed: Ints | int, added: Ints | int) -> Edits:
    return Edits(rows, np.full(len(rows), removed), np.full(len(rows), added))
