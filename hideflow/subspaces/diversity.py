"""Aggregate mutual information: AMI(X1, ..., Xd) = Σ_i h(Xi) − h(Xi | X1, ..., Xi−1).

From "A Privacy Engineering Framework for Big Data", by Pal, Chen and Golubchik.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hideflow.arrays import Flags, Floats, Ints
from hideflow.subspaces.clusters import cluster
from hideflow.subspaces.levels import Levels, total_entropy, xlogx_table
from hideflow.table.tally import count_pairs

CLUSTERS = 10
FINE_LEVELS = 64


@dataclass(frozen=True)
class Subspace:
    columns: tuple[int, ...]  # in the greedy order
    ami: float  # in columns' worth of entropy, so at most one less than their number


class Diversity:
    def __init__(self, values: Floats, categorical: Flags) -> None:
        self.coarse = Levels.of(values, categorical, CLUSTERS)
        self._fine = Levels.of(values, categorical, FINE_LEVELS)
        self._xlogx = xlogx_table(len(values))
        self._clusters = lru_cache(1024)(self._cluster)

    def measure(self, columns: Sequence[int]) -> Subspace:
        """Start from the best pair, then always add the column that those chosen tell most of."""
        pairs = [(self.gain(b, [a]), a, b) for a in columns for b in columns if a != b]
        ami, *chosen = max(pairs)
        order = [int(column) for column in chosen]
        while rest := [column for column in columns if column not in order]:
            gain, column = max((self.gain(column, order), column) for column in rest)
            ami, order = ami + gain, [*order, int(column)]
        return Subspace(tuple(order), ami)

    def gain(self, column: int, given: Sequence[int]) -> float:
        """h(X) − h(X | given), as a share of h(X)."""
        fine, clusters = self._fine, self._clusters(tuple(sorted(given)))
        if not fine.widths[column].any():
            return 0.0
        shape = (CLUSTERS + 1, FINE_LEVELS + 1)
        counts = count_pairs(clusters, fine.codes[column].astype(np.int64), shape).astype(np.int64)
        widths, ordered = fine.widths[column], fine.ordered[column]
        left = sum(total_entropy(row, widths, ordered, self._xlogx) for row in counts)
        return 1 - left / len(clusters)

    def _cluster(self, columns: tuple[int, ...]) -> Ints:
        if len(columns) == 1:
            return np.asarray(self.coarse.codes[columns[0]], np.int64)
        return cluster(np.hstack([self._points(column) for column in columns]), CLUSTERS)

    def _points(self, column: int) -> Floats:
        """Each row's place: a number on [0, 1], or a corner for each category and for missing."""
        if not self._fine.ordered[column]:
            codes = self.coarse.codes[column]
            return np.asarray((codes[:, None] == np.unique(codes)) / 2)
        codes, gaps = self._fine.codes[column], self._fine.widths[column, :FINE_LEVELS]
        places = np.append((np.cumsum(gaps) - gaps) / (gaps.sum() or 1), 0.5)[codes]
        missing = codes == FINE_LEVELS
        return np.column_stack([places, missing]) if missing.any() else places[:, None]
