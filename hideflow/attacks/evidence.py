"""What attackers work from, and the one form in which they answer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.attacks.reconstruction import Reconstruction
from hideflow.attacks.results import Cost
from hideflow.attacks.view import View
from hideflow.estimate.batch import batch_distribution
from hideflow.estimate.counts import blend, model_strength
from hideflow.estimate.features import design_matrix
from hideflow.estimate.models import Fit, cross_fit
from hideflow.estimate.sample import FOLDS, Sample
from hideflow.table.encoded import Encoded
from hideflow.table.job import Job
from hideflow.table.limits import check_attackable
from hideflow.table.past import Past
from hideflow.table.sampling import Chosen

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


@dataclass(frozen=True)
class Sight:
    """What an attacker has of any release, however it was made."""

    job: Job
    release: View
    original: View
    places: Ints | None  # each row's place in the file, unless the order is keyed

    def __post_init__(self) -> None:
        check_attackable(self.table.rows, int(self.table.labels.max()) + 1)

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
        return _folds_by(groups, self.lots)

    @cached_property
    def population(self) -> Learner:
        """Stands in for knowing P(S, X)."""
        view, labels = self.original, self.table.labels
        return Learner(Sample(view.design(labels), view.symbols, labels, self.folds))

    @cached_property
    def from_true_columns(self) -> Floats:
        return self.population.sample.held_out(self.population.counted)


@dataclass(frozen=True)
class Whole:
    """The table and the file of which a sample is scored."""

    job: Job
    chosen: Chosen
    forms: Ints  # the file's distinct rows of codes, sorted
    form_of: Ints  # for each source row
    outputs: Ints

    @cached_property
    def folds(self) -> Ints:
        return self.folds_by(self.job.table.persons)

    def folds_by(self, groups: Ints) -> Ints:
        return np.asarray(_folds_by(groups, self.job.noise.uniforms("folds")).astype(np.int8))


@dataclass(frozen=True)
class Evidence(Sight):
    """The same, and the mapping among the table's tuples that the file was drawn from."""

    outputs: Ints  # the symbol that the file shows, for the rows that were drawn now
    mapping: SparseMatrix
    reconstruction: Reconstruction | None
    whole: Whole | None = None  # where `job` is a sample
    cost: Cost | None = None  # of the whole file

    def __post_init__(self) -> None:
        if not self.whole:  # a sample is chosen to fit
            super().__post_init__()

    @property
    def everyone(self) -> Job:
        return self.whole.job if self.whole else self.job

    @cached_property
    def folds(self) -> Ints:
        """Those that the models learned by, even where the sample has only a person's new rows."""
        if self.whole:
            return self.whole.folds[self.whole.chosen.rows].astype(np.int64)
        return self.folds_by(self.table.persons)

    @cached_property
    def population(self) -> Learner:
        """Learned from every row, and indexed by the table's symbols."""
        table, folds = self.everyone.table, (self.whole or self).folds
        design = design_matrix(table.released, table.tuples, table.labels)
        rows = Sample(design, table.symbols, table.labels, folds)
        return Learner(rows.of_rows(self.whole.chosen.rows), rows) if self.whole else Learner(rows)

    @property
    def shown(self) -> Ints:
        return self.release.codes

    @cached_property
    def p_x(self) -> Floats:
        return batch_distribution(self.everyone.table, self.everyone.past.new)

    def posteriors(self, channel: SparseMatrix, seen: Ints) -> Floats:
        """By Bayes' rule, for rows of which `seen` was observed through channel[x, observation]."""
        chances = np.empty((self.table.rows, self.table.counts.shape[1]))
        for fold in range(FOLDS):
            joint = channel.T @ (self.p_x[:, None] * self.population.counted[fold])
            chances[self.folds == fold] = joint[seen[self.folds == fold]]
        chances /= chances.sum(axis=1, keepdims=True)
        return chances


def _folds_by(groups: Ints, lots: Floats) -> Ints:
    least = np.ones(groups.max() + 1)
    np.minimum.at(least, groups, lots)
    least *= 2**53
    folds = least.astype(np.int64)
    folds %= FOLDS
    return np.asarray(folds[groups])


Attack = Callable[[Evidence], Iterator[Guess]]
