"""Columns cut into levels, and their cumulative entropy: h(X) = −∫ P(X ≤ x) log P(X ≤ x) dx.

A category, or missing, has no place on the line. It adds −P log P instead, which is the
cumulative entropy of the answer to "is it anything else?".
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from hideflow.arrays import Flags, Floats, Ints
from hideflow.compiled import kernel

Small = NDArray[np.uint8]
MISSING_WIDTH = 0.25  # against numbers that span 1; it is what a uniform column's entropy comes to


def cumulative_entropy(values: Floats, clusters: Ints | None = None) -> float:
    """Exactly, in nats. With `clusters` it is Σ_c |c|/N · h(X | c)."""
    if clusters is not None:
        parts = [values[clusters == cluster] for cluster in np.unique(clusters)]
        return sum(len(part) * cumulative_entropy(part) for part in parts) / len(values)
    return float(np.diff(np.sort(values)) @ entr(np.arange(1, len(values)) / len(values)))


@dataclass(frozen=True)
class Levels:
    """By column. Widths are scaled so that each column that varies has an entropy of 1."""

    codes: Small  # by column and row
    widths: Floats  # by column and level: how far the next level is
    ordered: Ints  # how many levels lie on the number line; they come first

    @classmethod
    def of(cls, values: Floats, categorical: Flags, most: int) -> "Levels":
        """`values` has NaN for missing, which gets a level beside the `most` others."""
        rows, columns = values.shape
        codes, widths = np.empty((columns, rows), np.uint8), np.zeros((columns, most + 1))
        ordered, xlogx = np.zeros(columns, np.int64), xlogx_table(rows)
        for j, column in enumerate(np.ascontiguousarray(values.T)):
            if categorical[j]:
                codes[j], widths[j] = _by_frequency(column, most), 1
            else:
                codes[j], gaps = _by_rank(column, most)
                widths[j, : len(gaps)], widths[j, most] = gaps, MISSING_WIDTH
                ordered[j] = most
            counts = np.bincount(codes[j], minlength=most + 1)
            entropy = total_entropy(counts, widths[j], ordered[j], xlogx) / rows
            widths[j] *= 1 / entropy if entropy > 1e-12 else 0
        return cls(codes, widths, ordered)

    def take(self, columns: Ints) -> "Levels":
        return Levels(self.codes[columns], self.widths[columns], self.ordered[columns])


def _by_frequency(column: Floats, most: int) -> Ints:
    """The rarest categories share the last level."""
    _, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
    return np.asarray(np.minimum(np.argsort(np.argsort(-counts, kind="stable")), most)[inverse])


def _by_rank(column: Floats, most: int) -> tuple[Ints, Floats]:
    """Levels of about equal counts, and the gaps between their medians, which sum to 1."""
    present = np.isfinite(column)
    ranked = np.sort(column[present])
    if not len(ranked):
        return np.full(len(column), most), np.zeros(0)
    cuts = ranked[1:][ranked[1:] > ranked[:-1]]
    if len(cuts) >= most:
        # Where one value fills several levels, the next value still starts its own.
        marks = ranked[np.arange(1, most) * len(ranked) // most - 1]
        cuts = np.unique(cuts[np.minimum(np.searchsorted(cuts, marks, "right"), len(cuts) - 1)])
    starts = np.concatenate([[0], np.searchsorted(ranked, cuts), [len(ranked)]])
    gaps = np.diff(ranked[(starts[:-1] + starts[1:] - 1) // 2])
    return np.where(present, np.searchsorted(cuts, column, "right"), most), gaps / (gaps.sum() or 1)


def xlogx_table(rows: int) -> Floats:
    return np.asarray(-entr(np.arange(rows + 1.0)))


@kernel
def total_entropy(counts: Ints, widths: Floats, ordered: int, xlogx: Floats) -> float:
    """The cumulative entropy of rows with these counts by level, times their number."""
    rows = counts.sum()
    log_rows, below, total = xlogx[rows] / max(rows, 1), 0, 0.0
    for level in range(len(counts)):
        below = counts[level] + (below if level < ordered else 0)
        total += widths[level] * (below * log_rows - xlogx[below])
    return total
