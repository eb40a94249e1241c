"""Rows as sets of numbered items."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from scipy import sparse

from hideflow.arrays import Ints


@dataclass(frozen=True)
class Transactions:
    """Row r holds `items[starts[r]:starts[r + 1]]`: distinct numbers below `item_count`."""

    starts: Ints
    items: Ints
    item_count: int

    @classmethod
    def from_pairs(cls, rows: Ints, items: Ints, row_count: int, item_count: int) -> "Transactions":
        """Pairs may repeat, and come in any order."""
        matrix = sparse.csr_array(
            (np.ones(len(rows), bool), (rows, items)), shape=(row_count, item_count)
        )
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), item_count)

    @classmethod
    def from_lists(cls, baskets: Iterable[Iterable[int]]) -> "Transactions":
        lists = [list(basket) for basket in baskets]
        items = np.fromiter(chain.from_iterable(lists), np.int64)
        rows = np.repeat(np.arange(len(lists)), [len(basket) for basket in lists])
        return cls.from_pairs(rows, items, len(lists), int(items.max(initial=-1)) + 1)

    @classmethod
    def from_matrix(cls, items: Ints, item_count: int) -> "Transactions":
        """Each row of the matrix lists distinct items, and -1 stands for none."""
        present = items >= 0
        starts = np.concatenate([[0], np.cumsum(present.sum(axis=1))])
        return cls(starts, items[present].astype(np.int64), item_count)

    @classmethod
    def from_codes(cls, codes: Ints, sizes: Iterable[int]) -> "Transactions":
        """Code c of column j is item sum(sizes[:j]) + c. A code of -1 is no item."""
        offsets = np.cumsum([0, *sizes])
        return cls.from_matrix(np.where(codes < 0, -1, codes + offsets[:-1]), int(offsets[-1]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def row(self, row: int) -> Ints:
        return self.items[self.starts[row] : self.starts[row + 1]]

    @cached_property
    def owners(self) -> Ints:
        """The row of each entry of `items`."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def take(self, rows: Ints) -> "Transactions":
        lengths = np.diff(self.starts)[rows]
        starts = np.concatenate([[0], np.cumsum(lengths)])
        entries = np.repeat(self.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
        return Transactions(starts, self.items[entries], self.item_count)
