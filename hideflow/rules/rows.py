"""Transactions that can be edited, with a bitset of rows for each item that is in play."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hideflow.arrays import Flags, Ints
from hideflow.mining.association import Rule
from hideflow.mining.eclat import Words
from hideflow.mining.transactions import Transactions

NO_ITEM = -1


class Edits(NamedTuple):
    """Each takes an item out of a row, puts one in, or both."""

    rows: Ints
    removed: Ints
    added: Ints

    def take(self, chosen: Ints | Flags) -> "Edits":
        return Edits(self.rows[chosen], self.removed[chosen], self.added[chosen])

    @property
    def inverse(self) -> "Edits":
        return Edits(self.rows, self.added, self.removed)


def as_matrix(rows: Transactions) -> "sparse.csr_array[np.bool_, tuple[int, int]]":
    entries = np.ones(len(rows.items), bool), rows.items, rows.starts
    return sparse.csr_array(entries, shape=(len(rows), rows.item_count))


def differences(left: Transactions, right: Transactions) -> tuple[Ints, Ints]:
    """The rows and items of the entries that only one of them has."""
    ours, theirs = (each.owners * each.item_count + each.items for each in (left, right))
    codes = np.setxor1d(ours, theirs, assume_unique=True)
    return codes // left.item_count, codes % left.item_count


class Rows:
    """An item gets its bitset when first needed, and always before it is edited."""

    def __init__(self, original: Transactions) -> None:
        self.original = original
        self.lengths = np.diff(original.starts)
        self.by_row = as_matrix(original)
        self._by_item = self.by_row.tocsc()
        self.slots = np.full(original.item_count, -1)
        self.bits = np.zeros((16, -(-len(original) // 64)), np.uint64)
        self._used = 0
        self._edited = np.zeros(original.item_count, bool)
        self.everyone = self.pack(np.ones(len(original), bool))

    def pack(self, flags: Flags) -> Words:
        return np.packbits(np.pad(flags, (0, -len(flags) % 64)), bitorder="little").view(np.uint64)

    def unpack(self, words: Words) -> Ints:
        return np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little").view(bool))

    def first_holders(self, item: int) -> Ints:
        """The rows that held the item before any edit."""
        starts = self._by_item.indptr
        return np.asarray(self._by_item.indices[starts[item] : starts[item + 1]], np.int64)

    def track(self, items: Ints) -> None:
        for item in np.unique(items[(items >= 0) & (self.slots[items] < 0)]):
            if self._used == len(self.bits):
                self.bits = np.vstack([self.bits, np.zeros_like(self.bits)])
            self.slots[item] = self._used
            self._used += 1
            holders = self.first_holders(item)
            self._flip(holders, np.full(len(holders), item))

    def holders(self, items: Iterable[int]) -> Words:
        listed = np.fromiter(items, np.int64)
        self.track(listed)
        return np.asarray(self.everyone & np.bitwise_and.reduce(self.bits[self.slots[listed]]))

    def counts(self, rule: Rule, among: Words | None = None) -> Ints:
        """How many rows hold all of the rule, its antecedent and its consequent."""
        held = np.array([self.holders(part) for part in rule.parts])
        held &= self.everyone if among is None else among
        return np.asarray(np.bitwise_count(held).sum(axis=1), np.int64)

    def hold(self, rows: Ints, items: Ints) -> Flags:
        """Whether each row holds the item beside it."""
        slots = self.slots[items]
        held = (self.bits[slots, rows // 64] >> (rows % 64).astype(np.uint64) & np.uint64(1)) > 0
        if (untracked := slots < 0).any():
            held[untracked] = self.by_row[rows[untracked], items[untracked]]
        return np.asarray(held)

    def apply(self, edits: Edits) -> None:
        """A row has at most one of the edits."""
        for items, growth in ((edits.removed, -1), (edits.added, 1)):
            rows, items = edits.rows[items >= 0], items[items >= 0]
            self.track(items)
            self._flip(rows, items)
            self._edited[items] = True
            self.lengths[rows] += growth

    def current(self) -> Transactions:
        original, edited = self.original, np.flatnonzero(self._edited)
        untouched = ~self._edited[original.items]
        holders = [self.unpack(self.bits[self.slots[item]]) for item in edited]
        return Transactions.from_pairs(
            np.concatenate([original.owners[untouched], *holders]),
            np.append(original.items[untouched], np.repeat(edited, [len(h) for h in holders])),
            len(original),
            original.item_count,
        )

    def _flip(self, rows: Ints, items: Ints) -> None:
        bits = np.uint64(1) << (rows % 64).astype(np.uint64)
        np.bitwise_xor.at(self.bits, (self.slots[items], rows // 64), bits)
