"""Transactions that can be edited, with a bitset of rows for each item that is in play."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hideflow.arrays import Flags, Ints
from hideflow.mining.association import Rule
from hideflow.mining.bitsets import Words, pack, unpack
from hideflow.mining.transactions import Transactions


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


class Rows:
    """An item gets its bitset when first needed, and always before it is edited."""

    def __init__(self, original: Transactions) -> None:
        self.original = original
        self.lengths = original.lengths
        self.slots = np.full(original.item_count, -1)
        self.bits = np.zeros((16, -(-len(original) // 64)), np.uint64)
        self.everyone = pack(np.ones(len(original), bool))
        self._by_item = original.matrix.tocsc()
        self._tracked = 0
        self._first_bits: dict[int, Words] = {}  # of the items that were ever edited

    def first_holders(self, item: int) -> Ints:
        """The rows that held the item before any edit."""
        starts = self._by_item.indptr
        return np.asarray(self._by_item.indices[starts[item] : starts[item + 1]], np.int64)

    def track(self, items: Ints) -> None:
        new = dict.fromkeys(items[(items >= 0) & (self.slots[items] < 0)].tolist())
        if (needed := self._tracked + len(new)) > len(self.bits):
            roomier = np.zeros((2 * needed, self.bits.shape[1]), np.uint64)
            roomier[: len(self.bits)] = self.bits
            self.bits = roomier
        for slot, item in enumerate(new, self._tracked):
            held = np.zeros(len(self.original), bool)
            held[self.first_holders(item)] = True
            self.slots[item], self.bits[slot] = slot, pack(held)
        self._tracked = needed

    def holders(self, items: Iterable[int]) -> Words:
        held = self.everyone.copy()
        for item in items:
            if self.slots[item] < 0:
                self.track(np.array([item]))
            held &= self.bits[self.slots[item]]
        return held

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
            held[untracked] = self.original.matrix[rows[untracked], items[untracked]]
        return np.asarray(held)

    def apply(self, edits: Edits) -> None:
        """A row has at most one of the edits."""
        for items, growth in ((edits.removed, -1), (edits.added, 1)):
            rows, items = edits.rows[items >= 0], items[items >= 0]
            self.track(items)
            for item in set(items.tolist()) - self._first_bits.keys():
                self._first_bits[item] = self.bits[self.slots[item]].copy()
            bits = np.uint64(1) << (rows % 64).astype(np.uint64)
            np.bitwise_xor.at(self.bits, (self.slots[items], rows // 64), bits)
            self.lengths[rows] += growth

    def current(self) -> Transactions:
        rows, items = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for item, first in self._first_bits.items():
            rows.append(unpack(first ^ self.bits[self.slots[item]]))
            items.append(np.full(len(rows[-1]), item))
        return self.original.flipped(np.concatenate(rows), np.concatenate(items))
