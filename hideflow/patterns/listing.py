"""Patterns and itemsets with their values, for the steward's eyes."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from hideflow.patterns.contrast import Contrast, read_classes
from hideflow.patterns.distance import RecodingDistance
from hideflow.patterns.ladders import Label, Ladders


@dataclass(frozen=True)
class Emerging:
    items: dict[str, Label]  # None is a missing cell
    favours: str
    support: float
    against: str  # the class in which it is rarest
    support_against: float
    growth: float | None  # None where that class never holds it


@dataclass(frozen=True)
class Lost:
    items: dict[str, Label]
    support: float
    support_in_release: float


def emerging_patterns(cells: pa.Table, by: str, support: float, growth: float) -> list[Emerging]:
    """Those among the other columns, the most common first."""
    classes, names = read_classes(cells[by], by)
    ladders = Ladders(cells.drop_columns(by), {})
    contrast = Contrast(np.bincount(classes), support, growth)
    found = contrast.patterns(ladders.transactions(ladders.feet), classes)
    shares, sides = contrast.shares(found.class_counts), contrast.sides(found.class_counts)
    patterns = [
        Emerging(
            _spelled(ladders, items),
            names[high],
            common,
            names[low],
            rare,
            common / rare if rare else None,
        )
        for items, (high, low), (common, rare) in zip(
            found.tuples(), sides.tolist(), shares.tolist(), strict=True
        )
    ]
    return sorted(patterns, key=lambda pattern: (-pattern.support, len(pattern.items)))


def lost_itemsets(cells: pa.Table, release: pa.Table, frequent: float) -> list[Lost]:
    """Those that are frequent in the table and not in its release, whose rows are in any order."""
    ladders = Ladders(cells, {}, release)
    distance = RecodingDistance(ladders, frequent, theta_q=0)
    before = (distance.itemsets.counts / cells.num_rows).tolist()
    after = (distance.counts(ladders.alone(release)) / release.num_rows).tolist()
    lost = [
        Lost(_spelled(ladders, items), old, new)
        for items, old, new in zip(distance.itemsets.tuples(), before, after, strict=True)
        if new < frequent
    ]
    return sorted(lost, key=lambda itemset: -itemset.support)


def _spelled(ladders: Ladders, items: tuple[int, ...]) -> dict[str, Label]:
    return {ladders.names[ladders.column_of[item]]: ladders.labels[item] for item in items}
