"""What an attacker has of any release, however it was made."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.attacks.evidence.learner import Learner
from hideflow.attacks.evidence.view import View
from hideflow.attacks.results import Cost, Reconstruction
from hideflow.estimate.sample import FOLDS, Sample
from hideflow.table.encoded import Encoded
from hideflow.table.job import Job
from hideflow.table.limits import check_attackable
from hideflow.table.past import Past


@dataclass(frozen=True)
class Sight:
    """The last two fields are what its reader measured on the way."""

    job: Job
    release: View
    original: View
    places: Ints | None = None  # each row's place in the file, unless the order is keyed
    cost: Cost | None = None  # where the release's codes do not give it
    reconstruction: Reconstruction | None = None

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
        return keyed_folds(groups, self.lots)

    @cached_property
    def population(self) -> Learner:
        """Stands in for knowing P(S, X)."""
        view, labels = self.original, self.table.labels
        return Learner(Sample(view.design(labels), view.symbols, labels, self.folds))

    @cached_property
    def from_true_columns(self) -> Floats:
        return self.population.sample.held_out(self.population.counted)


def keyed_folds(groups: Ints, lots: Floats) -> Ints:
    """Each group's fold follows from its records, so it lasts from one release to the next."""
    least = np.ones(groups.max() + 1)
    np.minimum.at(least, groups, lots)
    least *= 2**53
    folds = least.astype(np.int64)
    folds %= FOLDS
    return np.asarray(folds[groups])
