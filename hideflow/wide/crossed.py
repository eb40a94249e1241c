"""Pairs of columns read cell by cell, for patterns too fine for yes-or-no splits."""

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.table.encoded import Encoded, distinct_rows
from hideflow.wide.additive import weighed
from hideflow.wide.screen import CAUTION, Screen, add_votes, whitened

MAX_WORK = 200_000_000  # pairs times rows times the errors of a row
LEAST_ROWS = 1000
MOST_PAIRS = 10


def telling_pairs(table: Encoded, codes: Ints, chances: Floats) -> Ints:
    """Those whose cells explain the errors of these chances, best first.

    None where there are too many to read. Two columns of two values are left to the splits.
    """
    errors, count = whitened(table.labels, chances), len(table.released)
    sizes = np.array([column.size for column in table.released])
    pairs = np.argwhere(np.triu(np.outer(sizes, sizes) > 4, 1))
    most = MAX_WORK // max(len(pairs) * errors.shape[1], 1)
    if not len(pairs) or most < min(LEAST_ROWS, table.rows):
        return pairs[:0]
    rows = np.random.default_rng(0).permutation(table.rows)[:most]
    codes, errors, persons = codes[rows].astype(np.int64) + 1, errors[rows], table.persons[rows]
    found = []
    for part in np.array_split(pairs, -(-len(pairs) // count)):
        first, second = part.T
        # Folding bounds the table of two columns that both have many values.
        cells = (codes[:, first] * (sizes[second] + 1) + codes[:, second]) % (2 * len(rows) + 1)
        found.append(Screen([], cells).excess(errors, np.zeros_like(persons), persons)[1])
    scores = np.concatenate(found)
    best = np.argsort(-scores, kind="stable")[:MOST_PAIRS]
    bar = np.sqrt(2 * np.log(len(pairs) + 1)) + CAUTION
    return np.asarray(pairs[best[scores[best] > bar]])


def with_cells(table: Encoded, codes: Ints, chances: Floats, pairs: Ints, folds: Ints) -> Floats:
    """The chances, corrected by the rows of other folds that share a cell of these pairs."""
    errors = np.eye(chances.shape[1])[table.labels] - chances
    errors /= np.maximum(chances.mean(axis=0), 0.01)
    votes, logits = np.zeros_like(errors), np.log(chances + 1e-9)
    add_votes(votes, np.array([distinct_rows(codes[:, pair])[1] for pair in pairs]), folds, errors)
    return weighed(table.labels, [logits - logits.mean(axis=0), votes])
