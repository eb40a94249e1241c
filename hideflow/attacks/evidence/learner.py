"""The models that attackers train."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hideflow.arrays import Floats
from hideflow.estimate.counts import blend, model_strength
from hideflow.estimate.models import Fit, cross_fit
from hideflow.estimate.sample import Sample

TREE_DEPTH = 6


@dataclass(frozen=True)
class Learner:
    """Linear and boosted models, and a table of counts, trained on labelled rows."""

    sample: Sample
    everyone: Sample | None = None  # the rows to learn from, where `sample` is only a part

    @property
    def _taught(self) -> Sample:
        return self.everyone or self.sample

    @cached_property
    def _fit(self) -> Fit:
        return cross_fit(self._taught, TREE_DEPTH)

    @cached_property
    def linear(self) -> Floats:
        """Chances by fold, symbol and label; likewise `boosted` and `counted`."""
        return self._weigh([self._fit.linear])

    @cached_property
    def boosted(self) -> Floats:
        return self._weigh([self._fit.linear, self._fit.trees])

    @cached_property
    def counted(self) -> Floats:
        """The boosted model, corrected by the training rows of the same tuple."""
        sample, by_fold = self._taught, []
        for fold, chances in enumerate(self.boosted):
            counts = sample.counts(fold, inside=False)
            by_fold.append(blend(counts, chances, model_strength(counts, chances)))
        return np.array(by_fold)

    def _weigh(self, parts: list[Floats]) -> Floats:
        return self._taught.weighing(parts).chances(parts)
