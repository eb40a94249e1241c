"""The attacker has labelled rows, can find a person's row, and knows two true columns.

This is `acquaintance` without a mapping, and likewise is reported and not gated. Under noise it
can gain much: a true number shows how its row was shifted, and so how the others were.
"""

from collections.abc import Iterator

import numpy as np

from hideflow.arrays import Floats
from hideflow.attacks.evidence.view import standardized
from hideflow.attacks.evidence.written import OUTLYING, Written, view_among
from hideflow.attacks.inference.acquaintance import NAME, most_telling
from hideflow.attacks.interface import Guess
from hideflow.numeric.regression import Ridge
from hideflow.table.column import Column

SCREENED_ROWS = 20_000
MOST_FEATURES = 1000
MOST_PER_COLUMN = 12


def attack(sight: Written) -> Iterator[Guess]:
    if known := [sight.original.columns[place] for place in _chosen(sight)]:
        both = sight.learner(view_among([*sight.release.columns, *known], sight.release.filtered))
        learners = both, sight.on_original, sight.plain_learner(view_among(known))
        released, original, beforehand = (each.sample.held_out(each.counted) for each in learners)
        names = [column.name for column in known]
        yield Guess(NAME, released, original, names, beforehand, gated=False)


def _chosen(sight: Written) -> list[int]:
    """By what the release adds to them in a linear regression, as a model of each would be slow."""
    table = sight.table
    rows = slice(None, None, 1 + table.rows // SCREENED_ROWS)
    each = int(np.clip(MOST_FEATURES // len(table.released), 1, MOST_PER_COLUMN))
    true = [_features(column, rows, each) for column in sight.original.columns]
    shown = np.hstack([_features(column, rows, each) for column in sight.release.columns])
    owners = np.repeat(np.arange(len(true)), [part.shape[1] for part in true])
    labels = standardized(np.eye(table.labels.max() + 1)[table.labels[rows]])
    before = np.hstack([*true, labels])
    after = before - Ridge.fit(shown, before)(shown)
    covariances = [side.T @ side / len(side) for side in (before, after)]

    def gain(places: list[int]) -> float:
        own, left = np.flatnonzero(np.isin(owners, places)), []
        for covariance in covariances:
            cross = covariance[own, len(owners) :]
            gram = covariance[np.ix_(own, own)] + 1e-6 * np.eye(len(own))
            explained = np.vdot(cross, np.linalg.solve(gram, cross))
            left.append(covariance.diagonal()[len(owners) :].sum() - explained)
        return float(left[0] - left[1])

    return most_telling(table, gain)


def _features(column: Column, rows: slice, most: int) -> Floats:
    """A number, or else the commonest categories."""
    if column.numbers is not None:
        return standardized(column.numbers[rows, None]).clip(-OUTLYING, OUTLYING)
    commonest = np.argsort(-np.bincount(column.codes), kind="stable")[:most]
    return standardized(1.0 * (column.codes[rows, None] == commonest))
