"""Sets of rows as bits. The rows that hold an itemset are the intersection of its items' rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hideflow.arrays import Flags, Ints
from hideflow.compiled import kernel
from hideflow.mining.transactions import Items, Transactions

Words = NDArray[np.uint64]
Sets = NDArray[np.int32]  # a row for each itemset: its items in rising order, then -1
Spans = NDArray[np.int32]  # for each row, where its items start and end


def pack(flags: Flags) -> Words:
    return np.packbits(np.pad(flags, (0, -len(flags) % 64)), bitorder="little").view(np.uint64)


def unpack(words: Words) -> Ints:
    return np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little").view(bool))


@dataclass(frozen=True)
class Classes:
    """The rows, class after class."""

    rows: Ints
    sizes: Ints

    @classmethod
    def of(cls, classes: Ints, count: int) -> "Classes":
        rows = np.argsort(classes.astype(np.int16), kind="stable")  # so short a key sorts by radix
        return cls(rows, np.bincount(classes, minlength=count))

    @classmethod
    def one(cls, rows: int) -> "Classes":
        return cls(np.arange(rows), np.array([rows]))


class Bitsets:
    """The rows of each chosen item. Each class has words of its own, from its place in `bounds`."""

    def __init__(self, rows: Transactions, chosen: Ints, classes: Classes) -> None:
        self.slots = np.zeros(rows.item_count, np.int32)  # slot 0 is empty
        self.slots[chosen] = np.arange(1, len(chosen) + 1)
        spans = np.empty((len(rows), 2), np.int32)
        spans[:, 0], spans[:, 1] = rows.starts[classes.rows], rows.starts[1:][classes.rows]
        self.bits, self.bounds = fill(spans, rows.items, classes.sizes, self.slots, len(chosen))

    def counts(self, sets: Sets) -> Ints:
        """How many rows of each class hold each itemset."""
        return _counts(self.bits, self.bounds, self.slots, sets)

    def holders(self, items: tuple[int, ...]) -> Words:
        return np.asarray(np.bitwise_and.reduce(self.bits[self.slots[list(items)]]))


@kernel
def fill(spans: Spans, items: Items, sizes: Ints, slots: Items, count: int) -> tuple[Words, Ints]:
    """The bits and bounds of `Bitsets`, for `count` slots. The rows come class after class."""
    bounds = np.zeros(len(sizes) + 1, np.int64)
    for group in range(len(sizes)):
        bounds[group + 1] = bounds[group] + (sizes[group] + 63) // 64
    bits = np.zeros((count + 1, bounds[-1]), np.uint64)
    first = 0
    for group in range(len(sizes)):
        for index in range(sizes[group]):
            row, word = first + index, np.uint64(bounds[group] + (index >> 6))
            bit = np.uint64(1) << np.uint64(index & 63)
            # Unsigned indices spare Numba the check for negative ones.
            for entry in range(np.uint64(spans[row, 0]), np.uint64(spans[row, 1])):
                bits[np.uint32(slots[np.uint32(items[entry])]), word] |= bit
        first += sizes[group]
    bits[0] = 0  # writing the other items here was quicker than passing them over
    return bits, bounds


@kernel
def intersect(left: Words, right: Words, both: Words, first: int, last: int) -> int:
    """Write these words of the intersection to `both`, and count their bits."""
    total = np.uint64(0)
    for index in range(np.uint64(first), np.uint64(last)):
        word = both[index] = left[index] & right[index]
        # LLVM turns these lines into the processor's bit count.
        word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
        pairs = np.uint64(0x3333333333333333)
        word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
        word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
        total += (word * np.uint64(0x0101010101010101)) >> np.uint64(56)
    return int(np.int64(total))


@kernel
def _counts(bits: Words, bounds: Ints, slots: Items, sets: Sets) -> Ints:
    counts = np.zeros((len(sets), len(bounds) - 1), np.int64)
    common = np.empty(bounds[-1], np.uint64)
    for index in range(len(sets)):
        for group in range(len(bounds) - 1):
            held = bits[slots[sets[index, 0]]]
            for item in sets[index]:
                if item < 0:
                    break
                count = intersect(held, bits[slots[item]], common, bounds[group], bounds[group + 1])
                counts[index, group], held = count, common
                if not count:
                    break
    return counts


@kernel
def with_any(sets: Sets, wanted: Flags) -> Ints:
    """The itemsets that have one of the wanted items."""
    found, size = np.empty(len(sets), np.int64), 0
    for index in range(len(sets)):
        for place in range(sets.shape[1]):
            if sets[index, place] >= 0 and wanted[sets[index, place]]:
                found[size] = index
                size += 1
                break
    return found[:size]
