"""What attackers work from, and the one form in which they answer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.attacks.reconstruction import Reconstruction
from hideflow.attacks.view import View
from hideflow.estimate.batch import batch_distribution
from hideflow.estimate.calibration import calibrate
from hideflow.estimate.counts import blend, model_strength
from hideflow.estimate.models import Fit, cross_fit
from hideflow.estimate.sample import FOLDS, Sample
from hideflow.table.encoded import Encoded
from hideflow.table.job import Job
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
class Sight:
    """What an attacker has of any release, however it was made."""

    job: Job
    release: View
    original: View
    places: Ints | None  # each row's place in the file, unless the order is keyed

    @property
    def table(self) -> Encoded:
        return self.job.table

    @property
    def past(self) -> Past:
        return self.job.past

    @property
    def release_id(self) -> bool | Literal["pseudonym"]:
        earlier = self.past.release_id
        return True if earlier is True else self.job.protection.release_id or earlier

    @cached_property
    def lots(self) -> Floats:
        """A secret number in [0, 1) for each record, the same in every release."""
        return self.job.noise.uniforms("folds")

    @property
    def links_rows(self) -> bool:
        return bool(self.release_id) and self.table.person_ids is not None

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
        view, labels = self.original, self.table.labels
        return Learner(Sample(view.design(labels), view.symbols, labels, self.folds))

    @cached_property
    def from_true_columns(self) -> Floats:
        return self.population.counted[self.folds, self.original.symbols]


@dataclass(frozen=True)
class Evidence(Sight):
    """The same, and the mapping among the table's tuples that the file was drawn from."""

    outputs: Ints  # the symbol that the file shows, for the rows that were drawn now
    mapping: SparseMatrix
    reconstruction: Reconstruction | None

    @property
    def shown(self) -> Ints:
        return self.release.codes

    @cached_property
    def p_x(self) -> Floats:
        return batch_distribution(self.table, self.past.new)

    def posteriors(self, channel: SparseMatrix, seen: Ints) -> Floats:
        """By Bayes' rule, for rows of which `seen` was observed through channel[x, observation]."""
        chances = np.empty((self.table.rows, self.table.counts.shape[1]))
        for fold in range(FOLDS):
            joint = channel.T @ (self.p_x[:, None] * self.population.counted[fold])
            chances[self.folds == fold] = joint[seen[self.folds == fold]]
        chances /= chances.sum(axis=1, keepdims=True)
        return chances


Attack = Callable[[Evidence], Iterator[Guess]]
