"""Emerging patterns: itemsets that are common in one class, and far rarer in another."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
import pyarrow as pa

from hideflow.arrays import Flags, Floats, Ints
from hideflow.compiled import kernel
from hideflow.errors import InputError
from hideflow.mining.itemsets import ExplosionError, Itemsets, mine
from hideflow.mining.transactions import Transactions, numbered_values
from hideflow.sources.values import as_text

MOST_ITEMSETS = 500_000
MOST_CLASSES = 20


@dataclass(frozen=True)
class Contrast:
    """An itemset emerges when `support` of one class hold it, and that share is at least `growth`
    times its share of another class.
    """

    sizes: Ints  # the rows of each class; an empty class takes no part
    support: float
    growth: float

    @cached_property
    def least(self) -> Ints:
        return np.array([least_count(self.support, size) for size in self.sizes.tolist()])

    def frequent(self, rows: Transactions, classes: Ints, ease: float = 1) -> Itemsets:
        """The itemsets that reach `ease` times the support in some class."""
        least = np.ceil(self.least * ease).astype(np.int64)
        try:
            return mine(rows, least, classes, limit=MOST_ITEMSETS)
        except ExplosionError as error:
            limit = f"{MOST_ITEMSETS:,} itemsets to examine in {len(rows):,} rows"
            raise too_many("support", self.support, self.support * error.factor, limit) from None

    def patterns(self, rows: Transactions, classes: Ints) -> Itemsets:
        found = self.frequent(rows, classes)
        return found.take(self.emerges(found.class_counts))

    def sides(self, counts: Ints) -> Ints:
        """The class that each itemset favours and the one where it is rarest, or -1 and -1."""
        return _sides(counts, self.sizes, self.least, self.growth)

    def emerges(self, counts: Ints) -> Flags:
        return np.asarray(self.sides(counts)[:, 0] >= 0)

    def shares(self, counts: Ints) -> Floats:
        """Each pattern's support on its two sides."""
        return np.take_along_axis(counts / np.maximum(self.sizes, 1), self.sides(counts), axis=1)


def read_classes(cells: pa.ChunkedArray, name: str) -> tuple[Ints, list[str]]:
    """Each row's class, numbered in the order of the classes' names, and those names."""
    text = as_text(cells)
    if text.null_count:
        raise InputError(
            f"Column {name!r} is the class, and row {text.is_null().index(True).as_py() + 1} has "
            f"none ({text.null_count:,} in all). Fill those cells, or remove the rows."
        )
    classes, names = numbered_values(text)
    if not 2 <= len(names) <= MOST_CLASSES:
        raise InputError(
            f"Column {name!r} is the class, so it needs from 2 to {MOST_CLASSES} different values, "
            f"and it has {len(names):,}. Choose another column, or group its values."
        )
    return classes.astype(np.int64), names.to_pylist()


def least_count(share: float, rows: int) -> int:
    """The share is read as the decimal that was written, so 0.07 of 100 rows is 7."""
    return max(math.ceil(Fraction(str(share)) * rows), 1)


def too_many(option: str, share: float, workable: float, limit: str) -> InputError:
    workable = math.ceil(round(1000 * workable, 6)) / 1000
    advice = f"Raise it to {workable:g} or more, or use" if workable <= 1 else "Use"
    return InputError(f"{option} = {share:g} gives more than {limit}. {advice} fewer columns.")


@kernel
def sides_of(counts: Ints, sizes: Ints, least: Ints, growth: float) -> tuple[int, int]:
    high = low = -1
    for group in range(len(sizes)):
        if sizes[group] == 0:
            continue
        if low < 0 or counts[group] * sizes[low] < counts[low] * sizes[group]:
            low = group
        if counts[group] >= least[group] and (
            high < 0 or counts[group] * sizes[high] > counts[high] * sizes[group]
        ):
            high = group
    if high < 0 or high == low:
        return -1, -1
    # Both products are exact, and the margin keeps a rate of exactly `growth` from rounding away.
    if counts[high] * sizes[low] < (counts[low] * sizes[high]) * growth * (1 - 1e-15):
        return -1, -1
    return high, low


@kernel
def _sides(counts: Ints, sizes: Ints, least: Ints, growth: float) -> Ints:
    sides = np.empty((len(counts), 2), np.int64)
    for index in range(len(counts)):
        sides[index, 0], sides[index, 1] = sides_of(counts[index], sizes, least, growth)
    return sides
