"""Other ways to choose subspaces. No library that we know has ENCLUS or HiCS.

ENCLUS follows "Entropy-based Subspace Clustering for Mining Numerical Data", by Cheng, Fu and
Zhang; HiCS "High Contrast Subspaces for Density-Based Outlier Ranking", by Keller, Müller and
Böhm; and feature bagging "Feature Bagging for Outlier Detection", by Lazarevic and Kumar.
"""

from itertools import combinations

import numpy as np
from scipy.stats import entropy

from hideflow.table.tally import distinct_rows

BEAM, KEPT, GRID, SLICES, SLICE_SHARE, BAGS = 100, 100, 10, 50, 0.1, 10


def enclus(values):
    """Interest: the columns' entropies on a grid, less their joint entropy."""
    cells = ((values - values.min(0)) / (np.ptp(values, axis=0) + 1e-9) * GRID).astype(int)
    own = np.array([entropy(np.bincount(column)) for column in cells.T])
    return lambda columns: (
        own[columns].sum() - entropy(np.bincount(distinct_rows(cells[:, columns])[1]))
    )


def hics(values):
    """Contrast: the mean Kolmogorov-Smirnov distance of a column within slices of the others."""
    random, rows = np.random.default_rng(0), len(values)
    order = np.argsort(values + random.normal(0, 1e-9, values.shape), axis=0).T
    ranks = np.argsort(order, axis=1).astype(np.int16)

    def contrast(columns):
        width, distances = int(rows * SLICE_SHARE ** (1 / len(columns))), []
        for compared, slices in zip(
            columns, np.array_split(range(SLICES), len(columns)), strict=True
        ):
            inside = np.ones((len(slices), rows), bool)
            for other in set(columns) - {compared}:
                starts = random.integers(rows - width, size=(len(slices), 1), dtype=np.int16)
                inside &= (ranks[other, order[compared]] - starts).view(np.uint16) < width
            for places in map(np.flatnonzero, inside):
                expected = np.linspace(0, 1, len(places))
                distances.append(np.abs(places / rows - expected).max(initial=0))
        return np.mean(distances)

    return contrast


def levelwise(measure, count):
    """The best subspaces, without those that lie within a better one."""
    found, candidates = {}, list(combinations(range(count), 2))
    while candidates and len(candidates[0]) <= 10:
        scores = {columns: measure(list(columns)) for columns in candidates}
        kept = sorted(sorted(scores, key=scores.get, reverse=True)[:BEAM])
        found |= {columns: scores[columns] for columns in kept}
        candidates = [(*a, b[-1]) for a, b in combinations(kept, 2) if a[:-1] == b[:-1]]
    ranked = sorted(found, key=found.get, reverse=True)
    return [a for n, a in enumerate(ranked) if not any(set(a) < set(b) for b in ranked[:n])][:KEPT]


def bags(count):
    random = np.random.default_rng(0)
    return [random.permutation(count)[: random.integers(count // 2, count)] for _ in range(BAGS)]
