"""What a wide table gives away, and through which columns, whatever the budget."""

from dataclasses import dataclass

import numpy as np

from hideflow.arrays import Arrays, Flags, Floats, Ints
from hideflow.estimate.pairs import Singles
from hideflow.estimate.sample import folds_by_person, folds_by_tuple
from hideflow.table.encoded import Encoded
from hideflow.wide.choice import Choice
from hideflow.wide.reading import read, shares
from hideflow.wide.screen import Screen


@dataclass(frozen=True)
class Survey:
    mapped: Flags
    links: Ints
    telling: Ints  # the columns that bear on a secret, kept ones too
    folds: Ints
    chances: Floats  # by row and label, from models that never saw the row
    lift: Singles  # what those add to an additive model's log chances
    faint: Floats  # the share that all other columns add together
    floors: Floats  # by secret, the share that the kept columns tell

    @classmethod
    def of(cls, table: Encoded) -> "Survey":
        screen, folds = Screen(table.released, table.tuples[table.symbols]), _folds(table)
        found = read(table, screen, folds)
        choice = Choice.none(table).widened(table, found)
        telling, floors = np.flatnonzero(found.told), np.zeros(len(table.all_secrets))
        if table.keep:
            kept = Screen(table.keep, screen.codes[:, : len(table.keep)])
            floors = shares(table, read(table, kept, folds, range(len(table.keep))).chances)
        return cls(
            *(choice.mapped, choice.links, telling, folds),
            found.chances,
            found.lift,
            np.array(found.faint),
            np.maximum(floors, 0),
        )

    @property
    def arrays(self) -> Arrays:
        return vars(self)


def _folds(table: Encoded) -> Ints:
    """Equal rows stay together, as do a person's, so that no row's own secret decides its fate."""
    if table.person_ids is not None:
        return folds_by_person(table, seed=0)
    return folds_by_tuple(table, seed=0)[table.symbols]
