"""Means, covariances and standard units, a block of rows at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from hideflow.arrays import Floats

BLOCK_CELLS = 400_000  # small enough to stay in cache between the steps that read a block
FARTHEST = 1e9  # in standard units, so that a wild released value cannot overflow a sum of squares
SWAMPING = 30  # standard deviations; a mean that far out costs three of a covariance's digits
NEGLIGIBLE = 1e-10  # of the largest eigenvalue


def blocks(rows: int, columns: int) -> Iterator[slice]:
    step = max(BLOCK_CELLS // max(columns, 1), 1000)
    return (slice(start, start + step) for start in range(0, rows, step))


def filled(values: Floats) -> Floats:
    """With 0, the mean in standard units, for each missing value."""
    return np.where(np.isnan(values), 0, values)


def principal_axes(covariance: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues that are not zero, largest first, and their eigenvectors as columns."""
    values, vectors = np.linalg.eigh(covariance)
    kept = np.flatnonzero(values > NEGLIGIBLE * max(values.max(initial=0), NEGLIGIBLE))[::-1]
    return values[kept], vectors[:, kept]


@dataclass(frozen=True)
class Moments:
    rows: int
    mean: Floats
    covariance: Floats

    @classmethod
    def of(cls, parts: Iterable[Floats]) -> "Moments":
        sums = _Sums()
        for part in parts:
            sums.add(part)
        return sums.moments()

    def scaled(self, scale: Floats) -> "Moments":
        return Moments(self.rows, self.mean * scale, self.covariance * np.outer(scale, scale))


@dataclass(frozen=True)
class Pair:
    """The moments of an original U, of its release Ũ, and of V = Ũ − U."""

    original: Moments
    release: Moments
    change: Moments

    @classmethod
    def of(cls, parts: Iterable[tuple[Floats, Floats]]) -> "Pair":
        sums = _Sums(), _Sums(), _Sums()
        for original, release in parts:
            for each, part in zip(sums, (original, release, release - original), strict=True):
                each.add(part)
        return cls(*(each.moments() for each in sums))


class _Sums:
    """Moments in one pass. A mean that would swamp its column's spread is taken out first."""

    def __init__(self) -> None:
        self.rows, self.origin, self.sums, self.products = 0, np.zeros(0), np.zeros(1), np.zeros(1)

    def add(self, part: Floats) -> None:
        if not self.rows:
            mean = part.mean(axis=0)
            self.origin = np.where(np.abs(mean) > SWAMPING * part.std(axis=0), mean, 0)
        shifted = part - self.origin if self.origin.any() else part
        self.rows += len(part)
        self.sums = self.sums + np.ones(len(part)) @ shifted
        self.products = self.products + shifted.T @ shifted

    def moments(self) -> Moments:
        offset = self.sums / self.rows
        covariance = self.products / self.rows - np.outer(offset, offset)
        return Moments(self.rows, self.origin + offset, covariance)


@dataclass(frozen=True)
class Units:
    """Each column's mean and standard deviation, which is 0 for a constant or empty column."""

    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, values: Floats) -> "Units":
        centre, spread = np.zeros((2, values.shape[1]))
        for j, column in enumerate(values.T):
            present = column[np.isfinite(column)]
            if len(present) and present.min() < present.max():
                size = np.abs(present).max()
                centre[j], spread[j] = (present / size).mean() * size, (present / size).std() * size
            elif len(present):
                centre[j] = present[0]
        return cls(centre, spread)

    def standard(self, values: Floats) -> Floats:
        """The columns that vary, in standard units. What is not finite is missing."""
        varies = self.spread > 0
        values = values[:, varies]
        with np.errstate(over="ignore"):
            scaled = (values - self.centre[varies]) / self.spread[varies]
        return np.where(np.isfinite(values), scaled.clip(-FARTHEST, FARTHEST), np.nan)

    def natural(self, standard: Floats) -> Floats:
        varies = self.spread > 0
        values = np.tile(self.centre, (len(standard), 1))
        values[:, varies] += standard * self.spread[varies]
        return values
