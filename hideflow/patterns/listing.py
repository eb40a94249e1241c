"""Patterns and itemsets with their values, for the steward's eyes."""

from typing import TypedDict

import numpy as np
import pyarrow as pa

from hideflow.mining.itemsets import Itemsets
from hideflow.patterns.contrast import Contrast, read_classes
from hideflow.patterns.distance import RecodingDistance
from hideflow.patterns.taxonomy import Label, Taxonomy


class Emerging(TypedDict):
    items: dict[str, Label]  # None is a missing cell
    favours: str
    support: float
    against: str  # the class in which it is rarest
    support_against: float
    growth: float | None  # None where that class never holds it


class Lost(TypedDict):
    items: dict[str, Label]
    support: float
    support_in_release: float


class EmergingPatterns:
    """Those among a table's other columns."""

    def __init__(self, cells: pa.Table, by: str, support: float, growth: float) -> None:
        classes, self._class_names = read_classes(cells[by], by)
        self._taxonomy = taxonomy = Taxonomy(cells.drop_columns(by), {})
        self._contrast = Contrast(np.bincount(classes), support, growth)
        self._found = self._contrast.patterns(taxonomy.transactions(taxonomy.leaves), classes)

    def __len__(self) -> int:
        return len(self._found)

    def commonest(self, most: int | None = None) -> list[Emerging]:
        shares = self._contrast.shares(self._found.class_counts)
        chosen = np.lexsort((self._found.lengths, -shares[:, 0]))[:most]
        found = self._found.take(chosen)
        sides = np.array(self._class_names, object)[self._contrast.sides(found.class_counts)]
        return [
            {
                "items": items,
                "favours": high,
                "support": common,
                "against": low,
                "support_against": rare,
                "growth": common / rare if rare else None,
            }
            for items, high, low, common, rare in zip(
                _spelled(self._taxonomy, found),
                *sides.T.tolist(),
                *shares[chosen].T.tolist(),
                strict=True,
            )
        ]


def lost_itemsets(cells: pa.Table, release: pa.Table, frequent: float) -> list[Lost]:
    """Those that are frequent in the table and not in its release, whose rows are in any order."""
    taxonomy = Taxonomy(cells, {}, release)
    distance = RecodingDistance(taxonomy, frequent, theta_q=0)
    before = (distance.itemsets.counts / cells.num_rows).tolist()
    after = (distance.counts(taxonomy.alone(release)) / release.num_rows).tolist()
    lost = [
        Lost(items=items, support=old, support_in_release=new)
        for items, old, new in zip(
            _spelled(taxonomy, distance.itemsets), before, after, strict=True
        )
        if new < frequent
    ]
    return sorted(lost, key=lambda itemset: -itemset["support"])


def _spelled(taxonomy: Taxonomy, itemsets: Itemsets) -> list[dict[str, Label]]:
    columns = np.array(taxonomy.names, object)[taxonomy.column_of[: taxonomy.first_flag]]
    return list(map(dict, itemsets.tuples(list(zip(columns, taxonomy.labels, strict=True)))))
