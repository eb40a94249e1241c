"""Labelled rows, dealt into folds."""

from dataclasses import dataclass

import numpy as np

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.table.encoded import Encoded, count_pairs

FOLDS = 5


@dataclass(frozen=True)
class Sample:
    """Row i has the features design[symbols[i]] and the label labels[i]."""

    design: SparseMatrix
    symbols: Ints
    labels: Ints
    folds: Ints

    def counts(self, fold: int, *, inside: bool) -> Floats:
        rows = (self.folds == fold) == inside
        shape = (self.design.shape[0], int(self.labels.max()) + 1)
        return count_pairs(self.symbols[rows], self.labels[rows], shape)

    def held_out(self, by_fold: Floats) -> Floats:
        """For each row, what the model that never saw it says."""
        return by_fold[self.folds, self.symbols]


def deal_folds(count: int, seed: int) -> Ints:
    """Folds of equal size. The seed hides nothing; it only makes results repeat."""
    return np.random.default_rng(seed).permutation(count) % FOLDS


def folds_by_person(table: Encoded, seed: int) -> Ints:
    return deal_folds(int(table.persons.max()) + 1, seed)[table.persons]


def folds_by_tuple(table: Encoded, seed: int) -> Ints:
    """A fold for each tuple: that of its first person, whose rare tuples thus stay together."""
    folds = deal_folds(len(table.tuples), seed)
    if table.person_ids is not None:
        occurring, first = np.unique(table.symbols, return_index=True)
        folds[occurring] = folds_by_person(table, seed)[first]
    return folds
