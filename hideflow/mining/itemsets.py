"""Frequent itemsets with their counts, and the refusal of thresholds that give too many."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hideflow.arrays import Flags, Ints
from hideflow.errors import InputError
from hideflow.mining import eclat
from hideflow.mining.bitsets import Classes, Sets
from hideflow.mining.index import Index
from hideflow.mining.projection import grow
from hideflow.mining.transactions import Transactions

MOST_ITEMSETS = 2_000_000
Support = int | Sequence[int] | Ints


class ExplosionError(InputError):
    """The thresholds give too many results. A support `factor` times as high would do."""

    def __init__(self, message: str, factor: float) -> None:
        super().__init__(message)
        self.factor = factor

    def __reduce__(self) -> tuple[type, tuple[str, float]]:
        return type(self), (str(self), self.factor)


@dataclass(frozen=True)
class Itemsets:
    items: Sets
    class_counts: Ints  # how many rows of each class hold each itemset

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def counts(self) -> Ints:
        return np.asarray(self.class_counts @ np.ones(self.class_counts.shape[1], np.int64))

    @cached_property
    def lengths(self) -> Ints:
        return np.asarray((self.items >= 0).sum(axis=1))

    @cached_property
    def index(self) -> Index:
        return Index(self.items)

    def find(self, wanted: Sets) -> Ints:
        """The index of each row of `wanted`, laid out like `items` at any width, or -1."""
        return self.index.find(wanted)

    def count_of(self, wanted: Sets) -> Ints:
        """The count of each row of `wanted`, or 0 where it is not frequent."""
        return np.append(self.counts, 0)[self.find(wanted)]

    def take(self, chosen: Ints | Flags) -> "Itemsets":
        return Itemsets(self.items[chosen], self.class_counts[chosen])

    def tuples(self, names: Sequence[Any] | None = None) -> list[tuple[Any, ...]]:
        """Each itemset's items, or their names."""
        lookup = None if names is None else np.fromiter(names, object, len(names))
        spelt = np.empty(len(self), object)
        for length in range(1, self.items.shape[1] + 1):
            chosen = np.flatnonzero(self.lengths == length)
            columns = self.items[chosen, :length].T
            columns = columns if lookup is None else lookup[columns]
            spelt[chosen] = np.fromiter(zip(*columns.tolist(), strict=True), object, len(chosen))
        return list(spelt.tolist())


def mine(
    transactions: Transactions,
    support: Support,
    classes: Ints | None = None,
    longest: int | None = None,
    limit: int = MOST_ITEMSETS,
) -> Itemsets:
    """Every itemset that at least `support` rows hold, up to `longest` items long.

    With `classes`, a number from 0 for each row, `support` has a count for each class, and an
    itemset is frequent if it reaches that count in any class.
    """
    found = mine_within(transactions, support, classes, longest, limit)
    if found is not None:
        return found
    least = np.asarray(support, np.int64)
    top = int(least.max())

    def works(count: int) -> bool:
        scaled = -(-least * count // top)
        return _grow(transactions, scaled, classes, longest, limit) is not None

    workable = least_workable(top, works)
    raise ExplosionError(
        f"A support of {top:,} gives more than {limit:,} frequent itemsets. "
        f"Raise it to {workable:,} or more.",
        workable / top,
    )


def mine_within(
    transactions: Transactions,
    support: Support,
    classes: Ints | None = None,
    longest: int | None = None,
    limit: int = MOST_ITEMSETS,
) -> Itemsets | None:
    """As `mine`, but None where there are more than `limit`."""
    tree = _grow(transactions, support, classes, longest, limit)
    if tree is None:
        return None
    return Itemsets(eclat.itemsets_of(tree), tree[:, eclat.COUNTS :].astype(np.int64))


def _grow(
    rows: Transactions, support: Support, classes: Ints | None, longest: int | None, limit: int
) -> eclat.Tree | None:
    least = np.atleast_1d(np.asarray(support, np.int64))
    if least.min() < 1:
        raise InputError("The support must be at least 1 row.")
    groups = Classes.one(len(rows)) if classes is None else Classes.of(classes, len(least))
    return grow(rows, groups, least, longest or eclat.DEEPEST, limit)


def padded(sets: Sequence[Sequence[int]]) -> Sets:
    """Itemsets laid out like `Itemsets.items`."""
    matrix = np.full((len(sets), max(map(len, sets), default=1)), -1, np.int32)
    for row, items in zip(matrix, sets, strict=True):
        row[: len(items)] = sorted(items)
    return matrix


def least_workable(failed: int, works: Callable[[int], bool]) -> int:
    """A support that works, within about a tenth of the least such."""
    enough = 4 * failed
    while not works(enough):
        failed, enough = enough, 4 * enough
    while enough > max(failed + 1, 1.1 * failed):
        middle = max(failed + 1, math.isqrt(failed * enough))
        failed, enough = (failed, middle) if works(middle) else (middle, enough)
    return enough
