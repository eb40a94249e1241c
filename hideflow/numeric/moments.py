"""Means, covariances and standard units, a block of rows at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from hideflow.arrays import Floats

BLOCK_CELLS = 400_000  # small enough to stay in cache between the steps that read a block
FARTHEST = 1e9  # in standard units, so that a wild released value cannot overflow a sum of squares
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
        """In one pass, about the first block's mean, so that large offsets lose no digits."""
        rows, origin, sums, products = 0, np.zeros(0), np.zeros(1), np.zeros(1)
        for part in parts:
            if not rows:
                origin = part.mean(axis=0)
            shifted = part - origin
            rows += len(part)
            sums = sums + np.ones(len(part)) @ shifted
            products = products + shifted.T @ shifted
        offset = sums / rows
        return cls(rows, origin + offset, products / rows - np.outer(offset, offset))

    def of_last(self, columns: int) -> "Moments":
        return Moments(self.rows, self.mean[-columns:], self.covariance[-columns:, -columns:])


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
