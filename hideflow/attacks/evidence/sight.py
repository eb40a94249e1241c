"""What an attacker has of any release, however it was made."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.attacks.evidence.learner import Learner
from hideflow.attacks.evidence.view import View
from hideflow.attacks.results import Cost, Reconstruction
from hideflow.estimate.features import design_matrix, id_features, step_features
from hideflow.estimate.sample import FOLDS, Sample
from hideflow.solve.problem import deterministic
from hideflow.table.encoded import Encoded
from hideflow.table.job import Job
from hideflow.table.limits import check_attackable
from hideflow.table.past import Past

SIZE_STEPS = 32
PLACE_STEPS = 32


@dataclass(frozen=True)
class Marks:
    """What the file shows of each row, beside its cells."""

    ids: list[pa.Array]  # those whose text may tell something, as a keyed pseudonym's cannot
    persons: Ints | None  # where it shows which rows are one person's
    places: Ints | None = None  # unless the order is keyed


@dataclass(frozen=True)
class Sight:
    """`cost` and `reconstruction` are what its reader measured on the way."""

    job: Job
    release: View
    original: View
    cost: Cost | None = None  # where the release's codes do not give it
    reconstruction: Reconstruction | None = None
    foreign_marks: Marks | None = None  # where hideflow did not write the file

    def __post_init__(self) -> None:
        check_attackable(self.table.rows, int(self.table.labels.max()) + 1)

    @property
    def table(self) -> Encoded:
        return self.job.table

    @property
    def past(self) -> Past:
        return self.job.past

    @cached_property
    def lots(self) -> Floats:
        """A secret number in [0, 1) for each record, the same in every release."""
        return self.job.noise.uniforms("folds")

    @cached_property
    def marks(self) -> Marks:
        if self.foreign_marks:
            return self.foreign_marks
        table, shown = self.table, {self.job.protection.release_id, self.past.release_id}
        ids = [ids for ids in (table.ids, table.person_ids) if ids is not None and True in shown]
        return Marks(ids, table.persons if any(shown) and table.person_ids is not None else None)

    @property
    def links_rows(self) -> bool:
        return self.marks.persons is not None

    @cached_property
    def context(self) -> list[SparseMatrix]:
        """Each row's features from its marks, its arrival, and what other releases said of it."""
        past = self.past
        parts = [deterministic(past.batches)] if np.ptp(past.batches) else []
        if past.held:
            held = np.column_stack([column.codes for column in past.held])
            parts.append(design_matrix(past.held, held, self.table.labels))
        if self.marks.places is not None:
            places = self.marks.places.astype(float)
            parts.append(step_features(places, places, PLACE_STEPS))
        return [*parts, *map(id_features, self.marks.ids)]

    def learner(self, view: View, more: Sequence[SparseMatrix] = ()) -> Learner:
        """Models of the view and of all that can be tied to its rows, with `more` features."""
        table, context = self.table, [*self.context, *more]
        design, symbols = view.design(table.labels), view.symbols
        if self.marks.persons is not None:
            context += of_the_same_person(design[symbols], self.marks.persons)
        if context:
            design = sparse.csr_array(sparse.hstack([design[symbols], *context], format="csr"))
            symbols = np.arange(table.rows)
        return Learner(Sample(design, symbols, table.labels, self.folds))

    @cached_property
    def on_release(self) -> Learner:
        """Shared by the attackers who start from it, as is `on_original`."""
        return self.learner(self.release)

    @cached_property
    def on_original(self) -> Learner:
        return self.learner(self.original) if self.context or self.links_rows else self.population

    @cached_property
    def folds(self) -> Ints:
        """Not by tuple, unlike the steward's, so that the attackers' errors are their own."""
        return self.folds_by(self.table.persons)

    def folds_by(self, groups: Ints) -> Ints:
        return keyed_folds(groups, self.lots)

    @cached_property
    def population(self) -> Learner:
        """Stands in for knowing P(S, X)."""
        return self.plain_learner(self.original)

    def plain_learner(self, view: View) -> Learner:
        """Models of the view alone."""
        labels = self.table.labels
        return Learner(Sample(view.design(labels), view.symbols, labels, self.folds))

    @cached_property
    def from_true_columns(self) -> Floats:
        return self.population.sample.held_out(self.population.counted)


def of_the_same_person(features: SparseMatrix, persons: Ints) -> list[SparseMatrix]:
    """The mean features of the person's rows, and how many rows those are."""
    sizes = np.bincount(persons).astype(float)
    means = sparse.csr_array((deterministic(persons).T @ features).multiply(1 / sizes[:, None]))
    return [means[persons], step_features(sizes[persons], sizes[persons], SIZE_STEPS)]


def keyed_folds(groups: Ints, lots: Floats) -> Ints:
    """Each group's fold follows from its records, so it lasts from one release to the next."""
    least = np.ones(groups.max() + 1)
    np.minimum.at(least, groups, lots)
    least *= 2**53
    folds = least.astype(np.int64)
    folds %= FOLDS
    return np.asarray(folds[groups])
