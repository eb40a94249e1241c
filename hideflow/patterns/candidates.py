"""Counts of the itemsets that are patterns or could soon be, updated as rows change."""

import numpy as np

from hideflow.arrays import Flags, Ints
from hideflow.compiled import kernel
from hideflow.mining.change import Change
from hideflow.patterns.contrast import sides_of
from hideflow.patterns.problem import Problem

MARGIN = 0.3  # itemsets are watched while they are within this share of the support


class Candidates:
    """Those of one view. Every row that can change is in every view."""

    def __init__(self, problem: Problem, view: Flags, nodes: Ints) -> None:
        self._problem, self._view = problem, view
        self.contrast = problem.contrast(view)
        self.mine(nodes)

    def mine(self, nodes: Ints) -> None:
        taxonomy, classes = self._problem.taxonomy, self._problem.classes[self._view]
        rows = taxonomy.transactions(nodes if self._view.all() else nodes[self._view], lean=True)
        found = taxonomy.plain(self.contrast.frequent(rows, classes, 1 - MARGIN))
        # This order breaks ties, so it must not be the miner's: the most common come first.
        found = found.take(np.lexsort((*found.items.T[::-1], -found.counts)))
        self.items, self.counts = found.items, found.class_counts
        self.emerging = self.contrast.emerges(self.counts)
        self.fresh = True
        self._gained = np.zeros((taxonomy.item_count, len(self.contrast.sizes)), np.int64)

    @property
    def stale(self) -> bool:
        """Whether an item has spread so far that an unwatched itemset may be frequent."""
        return bool((self._gained > MARGIN * self.contrast.least).any())

    def reduction(self, change: Change) -> float:
        """RG: how far the change would lower the sum of the patterns' growth rates."""
        rule, weighted = self.contrast, self._problem.options.reduction == "weighted"
        touched, differences = change.of(self.items)
        before = self.counts[touched]
        # The rows that leave an itemset still show its generalization, which may be a pattern too.
        old, new, generalized = (
            growth_sum(counts, rule.sizes, rule.least, rule.growth, weighted)
            for counts in (before, before + differences, -differences)
        )
        return old - new - generalized

    def would_emerge(self, change: Change) -> bool:
        touched, differences = change.of(self.items)
        return bool(self.contrast.emerges(self.counts[touched] + differences).any())

    def apply(self, change: Change) -> None:
        touched, differences = change.of(self.items)
        self.counts[touched] += differences
        self.emerging[touched] = self.contrast.emerges(self.counts[touched])
        self._gained += change.gained
        self.fresh = False


@kernel
def growth_sum(counts: Ints, sizes: Ints, least: Ints, growth: float, weighted: bool) -> float:
    """A weight is the share of a pattern's rows that must go for it to be too rare."""
    total = 0.0
    for index in range(len(counts)):
        high, low = sides_of(counts[index], sizes, least, growth)
        if high >= 0:
            common, rare = counts[index, high], max(counts[index, low], 1)  # or it is infinite
            weight = (common - least[high] + 1) / common if weighted else 1.0
            total += weight * max(common * sizes[low] / (rare * sizes[high]), growth)
    return total
