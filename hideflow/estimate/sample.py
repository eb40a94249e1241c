"""Labelled rows, dealt into folds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.estimate.calibration import Calibration, calibrate
from hideflow.sources.coded import Indices
from hideflow.table.encoded import Encoded
from hideflow.table.tally import count_pairs, first_rows

FOLDS = 5


@dataclass(frozen=True)
class Sample:
    """Row i has the features design[symbols[i]] and the label labels[i]."""

    design: SparseMatrix
    symbols: Ints
    labels: Ints
    folds: Ints

    def counts(self, fold: int, *, inside: bool) -> Floats:
        return np.asarray(self.tally[fold] if inside else self.total - self.tally[fold], float)

    def of_rows(self, rows: Ints) -> "Sample":
        return Sample(self.design, self.symbols[rows], self.labels[rows], self.folds[rows])

    def weighing(self, parts: list[Floats]) -> Calibration:
        """Of models' logits by fold, symbol and label, from the rows that each never saw."""
        folds, symbols, labels = cells = np.nonzero(self.tally)
        held_out = [part[folds, symbols] for part in parts]
        return calibrate(held_out, labels, self.tally[cells].astype(float))

    @cached_property
    def tally(self) -> Indices:
        """Rows by fold, symbol and label."""
        symbols, labels = self.design.shape[0], int(self.labels.max()) + 1
        places = self.folds * np.int64(symbols) + self.symbols
        counts = count_pairs(places, self.labels, (FOLDS * symbols, labels))
        return counts.astype(np.int32).reshape(FOLDS, symbols, labels)

    @cached_property
    def total(self) -> Indices:
        return np.asarray(self.tally.sum(axis=0, dtype=np.int32))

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
        first = first_rows(table.symbols, len(folds))
        folds[first < table.rows] = folds_by_person(table, seed)[first[first < table.rows]]
    return folds
