"""What attackers work from, and the one form in which they answer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.estimate.batch import batch_distribution
from hideflow.estimate.calibration import calibrate
from hideflow.estimate.counts import blend, model_strength
from hideflow.estimate.features import design_matrix
from hideflow.estimate.models import Fit, cross_fit
from hideflow.estimate.sample import FOLDS, Sample
from hideflow.table.encoded import Encoded
from hideflow.table.past import Past

TREE_DEPTH = 6


@dataclass(frozen=True)
class Guess:
    """An attacker's chances of each label for each source row, formed without that row's label."""

    attacker: str
    on_release: Floats
    on_original: Floats
    known: list[str] = field(default_factory=list)
    from_known: Floats | None = None  # what the known columns tell without any release
    gated: bool = True
    drawn_only: bool = False  # it says nothing of rows that keep an earlier release's cells


@dataclass(frozen=True)
class Learner:
    """Linear and boosted models, and a table of counts, trained on labelled rows."""

    sample: Sample

    @cached_property
    def _fit(self) -> Fit:
        return cross_fit(self.sample, TREE_DEPTH)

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
        sample, by_fold = self.sample, []
        for fold, chances in enumerate(self.boosted):
            counts = sample.counts(fold, inside=False)
            by_fold.append(blend(counts, chances, model_strength(counts, chances)))
        return np.array(by_fold)

    def _weigh(self, parts: list[Floats]) -> Floats:
        held_out = [self.sample.held_out(part) for part in parts]
        return calibrate(held_out, self.sample.labels).chances(parts)


@dataclass(frozen=True)
class Evidence:
    table: Encoded
    shown: Ints  # the codes that the shipped file shows for each source row
    outputs: Ints  # the same as a symbol, for the rows that were drawn now
    mapping: SparseMatrix
    lots: Floats  # a secret number in [0, 1) for each record
    past: Past
    release_id: bool | Literal["pseudonym"]

    @property
    def links_rows(self) -> bool:
        return bool(self.release_id) and self.table.person_ids is not None

    @cached_property
    def p_x(self) -> Floats:
        return batch_distribution(self.table, self.past.new)

    @cached_property
    def design(self) -> SparseMatrix:
        return design_matrix(self.table.released, self.table.tuples, self.table.labels)

    @cached_property
    def folds(self) -> Ints:
        """Not by tuple, unlike the steward's, so that the attackers' errors are their own."""
        return self.folds_by(self.table.persons)

    def folds_by(self, groups: Ints) -> Ints:
        """Each group's fold follows from its records, so it lasts from one release to the next."""
        least = np.ones(groups.max() + 1)
        np.minimum.at(least, groups, self.lots)
        return np.asarray((least * 2**53).astype(np.int64)[groups] % FOLDS)

    @cached_property
    def population(self) -> Learner:
        """Stands in for knowing P(S, X)."""
        return Learner(Sample(self.design, self.table.symbols, self.table.labels, self.folds))

    @cached_property
    def from_true_columns(self) -> Floats:
        return self.population.counted[self.folds, self.table.symbols]

    def posteriors(self, channel: SparseMatrix, seen: Ints) -> Floats:
        """By Bayes' rule, for rows of which `seen` was observed through channel[x, observation]."""
        chances = np.empty((self.table.rows, self.table.counts.shape[1]))
        for fold in range(FOLDS):
            joint = channel.T @ (self.p_x[:, None] * self.population.counted[fold])
            chances[self.folds == fold] = joint[seen[self.folds == fold]]
        chances /= chances.sum(axis=1, keepdims=True)
        return chances


Attack = Callable[[Evidence], Iterator[Guess]]
