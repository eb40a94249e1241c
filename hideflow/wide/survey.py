"""What a wide table gives away, and through which columns, whatever the budget."""

from dataclasses import dataclass, replace

import numpy as np

from hideflow.arrays import Arrays, Flags, Floats, Ints
from hideflow.estimate.pairs import Singles
from hideflow.estimate.sample import folds_by_person, folds_by_tuple
from hideflow.table.encoded import Encoded
from hideflow.wide.choice import Choice
from hideflow.wide.crossed import merged, notable_pairs, with_cells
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
    crossed: Ints  # pairs of columns that tell cell by cell

    @classmethod
    def of(cls, table: Encoded) -> "Survey":
        screen, folds = Screen(table.released, table.tuples[table.symbols]), _folds(table)
        found = read(table, screen, folds)
        crossed = notable_pairs(table, screen.codes, found.chances)
        choice = Choice.none(table).widened(table, found).including(table, crossed.ravel(), crossed)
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
            np.zeros((0, 2), np.int64),
        ).crossing(table, crossed)

    def crossing(self, table: Encoded, pairs: Ints) -> "Survey":
        """With what the cells of these pairs tell."""
        if not len(pairs):
            return self
        chances = with_cells(table, table.tuples[table.symbols], self.chances, pairs, self.folds)
        lift = self.lift + np.log((chances + 1e-9) / (self.chances + 1e-9)).astype(np.float32)
        telling, crossed = np.union1d(self.telling, pairs), merged(self.crossed, pairs)
        return replace(self, telling=telling, chances=chances, lift=lift, crossed=crossed)

    @property
    def arrays(self) -> Arrays:
        return vars(self)


def _folds(table: Encoded) -> Ints:
    """Equal rows stay together, as do a person's, so that no row's own secret decides its fate."""
    if table.person_ids is not None:
        return folds_by_person(table, seed=0)
    return folds_by_tuple(table, seed=0)[table.symbols]
