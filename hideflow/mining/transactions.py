"""Rows as sets of numbered items."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from hideflow.arrays import Ints

Items = NDArray[np.int32]
Integers = NDArray[np.integer[Any]]
NO_ITEM = -1


@dataclass(frozen=True)
class Transactions:
    """Row r holds `items[starts[r]:starts[r + 1]]`: distinct numbers below `item_count`."""

    starts: Ints
    items: Items
    item_count: int

    @classmethod
    def from_runs(cls, starts: Integers, items: Integers, item_count: int) -> "Transactions":
        """A row's items may repeat, come in any order, and include NO_ITEM."""
        gaps = np.flatnonzero(items < 0)
        starts = (starts - np.searchsorted(gaps, starts)).astype(np.int32)
        entries = np.ones(starts[-1], bool), np.delete(items, gaps), starts
        return cls._of(sparse.csr_array(entries, shape=(len(starts) - 1, item_count)))

    @classmethod
    def from_pairs(
        cls, rows: Integers, items: Integers, row_count: int, item_count: int
    ) -> "Transactions":
        """Pairs may repeat, and come in any order."""
        entries = np.ones(len(rows), bool), (rows, items)
        return cls._of(sparse.csr_array(entries, shape=(row_count, item_count)))

    @classmethod
    def from_grid(cls, items: Integers, item_count: int) -> "Transactions":
        """Each row of the grid lists distinct items, or NO_ITEM."""
        starts = np.arange(len(items) + 1) * items.shape[1]
        gaps = np.flatnonzero(items < 0)
        held = np.delete(items, gaps).astype(np.int32, copy=False)
        return cls(starts - np.searchsorted(gaps, starts), held, item_count)

    @classmethod
    def _of(cls, matrix: "sparse.csr_array[np.bool_, tuple[int, int]]") -> "Transactions":
        matrix.sum_duplicates()
        items = matrix.indices.astype(np.int32, copy=False)
        return cls(matrix.indptr.astype(np.int64), items, matrix.shape[1])

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @property
    def width(self) -> int | None:
        """The length of every row, if they all have one."""
        lengths = self.lengths
        return int(lengths[0]) if len(self) and (lengths == lengths[0]).all() else None

    @cached_property
    def owners(self) -> Ints:
        """The row of each entry of `items`."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def matrix(self) -> "sparse.csr_array[np.bool_, tuple[int, int]]":
        entries = np.ones(len(self.items), bool), self.items, self.starts.astype(np.int32)
        return sparse.csr_array(entries, shape=(len(self), self.item_count))

    def part(self, first: int, end: int) -> "Transactions":
        starts = self.starts[first : end + 1]
        return Transactions(starts - starts[0], self.items[starts[0] : starts[-1]], self.item_count)

    def __xor__(self, other: "Transactions") -> "Transactions":
        """In each row, the items that only one of the two has."""
        return self._of(self.matrix != other.matrix)  # type: ignore[arg-type]

    def flipped(self, rows: Integers, items: Integers) -> "Transactions":
        """Each of these rows gains the item beside it, or loses it."""
        return self ^ self.from_pairs(rows, items, len(self), self.item_count)


def numbered_values(text: pa.Array) -> tuple[Items, pa.Array]:
    """Each cell's place among the sorted values, and those values. A missing one comes last.

    They are sorted so that the source's order plays no part.
    """
    encoded = text.dictionary_encode(null_encoding="encode")
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    places = np.argsort(order).astype(np.int32)
    return places.take(encoded.indices.to_numpy()), encoded.dictionary.take(order)
