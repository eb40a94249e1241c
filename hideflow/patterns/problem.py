"""What is to be hidden, in which rows, and what a recoding of them comes to."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hideflow.arrays import Flags, Ints
from hideflow.mining.itemsets import Itemsets
from hideflow.patterns.contrast import Contrast
from hideflow.patterns.distance import RecodingDistance
from hideflow.patterns.taxonomy import Taxonomy
from hideflow.policy.patterns import PatternOptions


@dataclass(frozen=True)
class Outcome:
    nodes: Ints
    distance: float  # RD
    cells: int  # generalized
    lost: int  # frequent itemsets


@dataclass(frozen=True)
class Problem:
    taxonomy: Taxonomy
    classes: Ints
    free: Flags  # the rows that may change, because no recipient has them yet
    options: PatternOptions

    @cached_property
    def views(self) -> list[Flags]:
        """What a recipient can mine: all rows, and those left on subtracting the last release."""
        everything = np.ones_like(self.free)
        return [everything, self.free] if 0 < self.free.sum() < len(self.free) else [everything]

    @cached_property
    def distance(self) -> RecodingDistance:
        return RecodingDistance(self.taxonomy, self.options.frequent, self.options.theta_q)

    def at(self, support: float, growth: float) -> "Problem":
        thresholds = {"support": support, "growth": growth}
        return replace(self, options=self.options.model_copy(update=thresholds))

    def contrast(self, view: Flags) -> Contrast:
        sizes = np.bincount(self.classes[view], minlength=self.classes.max() + 1)
        return Contrast(sizes, self.options.support, self.options.growth)

    def patterns(self, nodes: Ints, view: Flags) -> Itemsets:
        rows = self.taxonomy.transactions(nodes[view], lean=True)
        return self.taxonomy.plain(self.contrast(view).patterns(rows, self.classes[view]))

    def outcome(self, nodes: Ints) -> Outcome:
        lost = self.distance.lost(self.distance.counts(nodes))
        distance = self.distance.combine(self.distance.generalized(nodes), lost)
        cells = self.taxonomy.item[nodes] != self.taxonomy.item[self.taxonomy.leaves]
        return Outcome(nodes, distance, int(cells.sum()), lost)
