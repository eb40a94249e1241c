"""The attacker who learns from labelled rows also tries every pair of columns."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from hideflow.arrays import Floats, Ints
from hideflow.attacks.evidence.learner import Learner
from hideflow.attacks.evidence.view import View
from hideflow.estimate.linear import logistic
from hideflow.estimate.pairs import Splits
from hideflow.estimate.sample import FOLDS
from hideflow.table.encoded import Encoded

VALUES_PER_SECRET = 3
PAIRS_PER_VALUE = 10
SCREENED_ROWS = 50_000


def with_pairs(table: Encoded, view: View, learner: Learner) -> Floats:
    """The learner's chances for each row, improved by the pairs that explain its errors."""
    sample, splits = learner.sample, Splits.of(view.columns, view.codes)
    chances = sample.held_out(learner.boosted)
    truth = np.eye(chances.shape[1])[table.labels]
    screened = np.arange(0, table.rows, 1 + table.rows // SCREENED_ROWS)
    inside = [screened[sample.folds[screened] == fold] for fold in range(FOLDS)]
    chosen: list[list[Ints]] = [[] for _ in range(FOLDS)]
    for target in ((truth - chances) @ _targets(table)).T:
        sums = [splits.sums(target, rows) for rows in inside]
        total = np.sum(sums, axis=0)
        for fold, rows in enumerate(inside):  # a fold's own labels have no say in its pairs
            training = target[np.setdiff1d(screened, rows)]
            chosen[fold].append(splits.strongest(total - sums[fold], training, PAIRS_PER_VALUE))

    improved, base = chances.copy(), np.log(np.maximum(chances, 1e-12))
    for fold, pairs in enumerate(np.unique(np.vstack(found), axis=0) for found in chosen):
        if len(pairs):
            rows = sample.folds == fold
            products = splits.values[:, pairs[:, 0]] * splits.values[:, pairs[:, 1]]
            design = np.column_stack([np.ones(table.rows), products])
            weights = logistic(sparse.csr_array(design), truth * ~rows[:, None], base)
            improved[rows] = softmax(base[rows] + design[rows] @ weights, axis=1)
    return improved


def _targets(table: Encoded) -> Floats:
    """For each private column's commonest values, which labels have it."""
    by_label, parts = np.bincount(table.labels), []
    for secret in table.secrets[: len(table.private)]:
        counts = by_label @ secret.merge
        commonest = np.argsort(-counts, kind="stable")[: min(VALUES_PER_SECRET, len(counts) - 1)]
        parts.append(secret.merge[:, commonest])
    return np.hstack(parts)
