"""The attacker suspects that whole numbers are codes, such as postcodes, whose order means nothing.

Bins and thresholds blur what each code tells, so this attacker has a feature for every value.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import softmax

from hideflow.arrays import Floats, SparseMatrix
from hideflow.attacks.evidence.sight import Sight
from hideflow.attacks.evidence.view import View
from hideflow.attacks.interface import Guess
from hideflow.estimate.features import features_by_code
from hideflow.estimate.sample import FOLDS
from hideflow.policy.columns import ColumnRule
from hideflow.table.column import Column, encode_column
from hideflow.table.tally import count_pairs

REPEATS = 3  # rows; fewer leave too little to learn from once a fold is held out
LEAST_SHARE = 0.05  # of the rows, in values that repeat


def attack(sight: Sight) -> Iterator[Guess]:
    if (released := looked_up(sight, sight.release)) is not None:
        original = looked_up(sight, sight.original)
        assert original is not None
        yield Guess("table of the original's codes", released, original)
    if (released := chances(sight, sight.release)) is not None:
        if (original := chances(sight, sight.original)) is None:
            original = sight.on_original.sample.held_out(sight.on_original.boosted)
        yield Guess("boosted trees, with numbers as codes", released, original)


def looked_up(sight: Sight, view: View) -> Floats | None:
    """What each code tells is learned from the true values, where no noise has weakened it."""
    table, labels = sight.table, sight.table.labels
    pairs = [(a, b) for a, b in zip(table.released, view.columns, strict=True) if _may_be_codes(a)]
    if not pairs:
        return None
    prior = np.bincount(labels) / table.rows
    logits = np.tile(np.log(prior), (table.rows, 1))
    for true, shown in pairs:
        seen = shown.positions[shown.codes] if shown.numbers is None else shown.numbers
        both = np.append(np.asarray(true.numbers), seen)
        values, codes = np.unique(both.round(), return_inverse=True)
        before, after = np.split(codes, 2)
        for fold in range(FOLDS):
            rows = sight.folds == fold
            counts = count_pairs(before[~rows], labels[~rows], (len(values), len(prior))) + prior
            logits[rows] += np.log(counts / counts.sum(axis=1, keepdims=True) / prior)[after[rows]]
    return np.asarray(softmax(logits, axis=1))


def chances(sight: Sight, view: View) -> Floats | None:
    """None where no column could hold codes."""
    features = [_by_value(sight, column) for column in view.columns if _may_be_codes(column)]
    if not features:
        return None
    learner = sight.learner(view, features)
    return learner.sample.held_out(learner.boosted)


def _may_be_codes(column: Column) -> bool:
    if column.numbers is None:
        return False
    values, counts = np.unique(column.numbers[np.isfinite(column.numbers)], return_counts=True)
    repeated = counts[counts >= REPEATS].sum() >= LEAST_SHARE * len(column.numbers)
    return bool(len(values) > column.size and repeated and (values % 1 == 0).all())


def _by_value(sight: Sight, column: Column) -> SparseMatrix:
    exact = encode_column(column.name, column.cells, ColumnRule())
    return features_by_code(exact, sight.table.labels)[exact.codes]
