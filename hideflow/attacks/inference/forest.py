"""The attacker with labelled rows also grows trees with no linear model under them.

Where a secret lies in thresholds and interactions, a linear model adds mostly noise, which the
trees on top of it must then undo. These trees also see each number whole, by its rank.
"""

import numpy as np
from scipy import sparse

from hideflow.arrays import Floats, SparseMatrix
from hideflow.attacks.evidence.learner import TREE_DEPTH, Learner
from hideflow.attacks.evidence.view import View
from hideflow.estimate.calibration import calibrate, log_lifts
from hideflow.estimate.sample import FOLDS, Sample
from hideflow.estimate.trees import boost
from hideflow.table.tally import first_rows

HURDLE = 3.0  # so that few splits follow chance


def with_forest(view: View, learner: Learner) -> Floats:
    """The learner's chances for each row, weighed with what those trees say."""
    labels = learner.sample.labels
    sample = Sample(_design(view), view.symbols, labels, learner.sample.folds)
    totals = np.array([sample.counts(fold, inside=False).sum(axis=0) for fold in range(FOLDS)])
    priors = np.broadcast_to(np.log(totals + 0.5)[:, None], sample.tally.shape)
    grown = sample.held_out(boost(sample, priors, TREE_DEPTH, HURDLE))
    parts = [log_lifts(learner.sample.held_out(learner.boosted)), grown]
    return calibrate(parts, labels).chances(parts)


def _design(view: View) -> SparseMatrix:
    """A row for each symbol: its categories, and its rank in all that has an order."""
    first, parts, ordered = first_rows(view.symbols), [], []
    for column, codes in zip(view.columns, view.codes[first].T, strict=True):
        positions = np.append(column.positions, np.nan)[codes]
        # Only a view with numbers shows them. In any other, a column holds the true ones.
        if view.numbers is not None and column.numbers is not None:
            ordered.append(column.numbers[first])
        elif column.numbers is not None or np.count_nonzero(~np.isnan(column.positions)) >= 3:
            ordered.append(positions)
        named = np.flatnonzero(np.isnan(positions) | (column.numbers is None))
        entries = np.ones(len(named)), (named, codes[named] + 1)
        parts.append(sparse.csr_array(entries, (len(first), column.size + 1)))
    if view.filtered is not None:
        ordered += list(view.filtered[first].T)
    parts += [sparse.csr_array(_ranks(values)[:, None]) for values in ordered]
    return sparse.csr_array(sparse.hstack(parts, format="csr"))


def _ranks(values: Floats) -> Floats:
    """From 1, since the trees take 0 for missing."""
    return np.where(np.isnan(values), 0, np.unique(values, return_inverse=True)[1] + 1.0)
