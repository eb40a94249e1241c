"""Frequent itemsets with their counts, and the refusal of thresholds that give too many."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hideflow.arrays import Flags, Ints
from hideflow.errors import InputError
from hideflow.mining import eclat
from hideflow.mining.lookup import Sets, build_slots, positions
from hideflow.mining.search import search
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
    """A row for each itemset: its items in rising order, then -1."""
    class_counts: Ints
    """How many rows of each class hold each itemset."""

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def counts(self) -> Ints:
        return np.asarray(self.class_counts.sum(axis=1))

    @cached_property
    def lengths(self) -> Ints:
        return np.asarray((self.items >= 0).sum(axis=1))

    @cached_property
    def slots(self) -> Sets:
        return build_slots(self.items)

    def find(self, wanted: Sets) -> Ints:
        """The index of each row of `wanted`, laid out like `items` at any width, or -1."""
        return positions(self.items, self.slots, np.ascontiguousarray(wanted, np.int32))

    def count_of(self, wanted: Sets) -> Ints:
        """The count of each row of `wanted`, or 0 where it is not frequent."""
        return np.append(self.counts, 0)[self.find(wanted)]

    def take(self, chosen: Ints | Flags) -> "Itemsets":
        return Itemsets(self.items[chosen], self.class_counts[chosen])

    def tuples(self) -> list[tuple[int, ...]]:
        rows = zip(self.items.tolist(), self.lengths.tolist(), strict=True)
        return [tuple(row[:length]) for row, length in rows]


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
    return Itemsets(eclat.spell_out(tree), tree[:, eclat.COUNTS :].astype(np.int64))


def _grow(
    rows: Transactions, support: Support, classes: Ints | None, longest: int | None, limit: int
) -> Sets | None:
    least = np.atleast_1d(np.asarray(support, np.int64))
    if least.min() < 1:
        raise InputError("The support must be at least 1 row.")
    class_starts = np.array([0, len(rows)])
    if classes is not None:
        sizes = np.bincount(classes, minlength=len(least))
        least, class_starts = np.full(len(sizes), least), np.concatenate([[0], np.cumsum(sizes)])
        rows = rows.take(np.argsort(classes, kind="stable"))
    tree = np.empty((limit, eclat.COUNTS + len(least)), np.int32)
    size = search(
        rows.starts,
        rows.items,
        rows.item_count,
        class_starts,
        least,
        longest or eclat.DEEPEST,
        tree,
    )
    return None if size == eclat.EXPLODED else tree[:size]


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
