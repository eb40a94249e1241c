"""Gradient-boosted trees, grown for all folds in step."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import xgboost
from scipy.special import log_softmax

from hideflow.arrays import Floats
from hideflow.compiled import workers
from hideflow.estimate.sample import FOLDS, Sample

ROUNDS_PER_CHECK = 4
MAX_CHECKS = 100
PATIENCE = 3
LEAST_GAIN = 5e-5  # nats for each row


def boost(sample: Sample, base: Floats, depth: int) -> Floats:
    """What trees add to the `base` logits, by fold, symbol and label.

    All folds stop at one round. Letting each stop where its own held-out rows look best
    would flatter the model, by much on a small table.
    """
    if len(np.unique(sample.folds)) < FOLDS:
        return np.zeros(base.shape)
    forests = [_Forest(sample, fold, base[fold], depth) for fold in range(FOLDS)]
    best, least = 0, sum(forest.loss() for forest in forests)
    with ThreadPoolExecutor(workers()) as pool:
        for check in range(1, MAX_CHECKS + 1):
            loss = sum(pool.map(_Forest.grow, forests))
            if loss < least - LEAST_GAIN * len(sample.labels):
                best, least = check, loss
            if check - best >= PATIENCE:
                break
        return np.array(list(pool.map(lambda f: f.added(best * ROUNDS_PER_CHECK), forests)))


class _Forest:
    def __init__(self, sample: Sample, fold: int, base: Floats, depth: int) -> None:
        self._design = sample.design.astype(np.float32)
        self._shape, self._binary = base.shape, base.shape[1] == 2
        self._margins = base[:, 1] - base[:, 0] if self._binary else base
        self._training = self._matrix(sample.counts(fold, inside=False))
        self._testing = self._matrix(sample.counts(fold, inside=True))
        settings = {"max_depth": depth, "eta": 0.2, "lambda": 10, "min_child_weight": 2}
        objective = {"objective": "multi:softprob", "num_class": base.shape[1]}
        self._model = xgboost.Booster(
            settings
            | ({"objective": "binary:logistic"} if self._binary else objective)
            | {"nthread": 1, "verbosity": 0, "base_score": 0.5},
            [self._training, self._testing],
        )
        self._rounds = 0

    def grow(self) -> float:
        for _ in range(ROUNDS_PER_CHECK):
            self._model.update(self._training, self._rounds)
            self._rounds += 1
        return self.loss()

    def loss(self) -> float:
        """The held-out rows' total log loss."""
        labels = self._testing.get_label().astype(np.int64)
        log_chances = log_softmax(self._logits(self._testing, 0), axis=1)
        return -float(self._testing.get_weight() @ log_chances[np.arange(len(labels)), labels])

    def added(self, rounds: int) -> Floats:
        if rounds == 0:
            return np.zeros(self._shape)
        start = np.zeros_like(self._margins)
        return self._logits(xgboost.DMatrix(self._design, base_margin=start, nthread=1), rounds)

    def _matrix(self, counts: Floats) -> xgboost.DMatrix:
        symbols, labels = np.nonzero(counts)
        weights, start = counts[symbols, labels], self._margins[symbols]
        features = self._design[symbols]
        return xgboost.DMatrix(features, labels, weight=weights, base_margin=start, nthread=1)

    def _logits(self, matrix: xgboost.DMatrix, rounds: int) -> Floats:
        """After that many rounds; 0 stands for all."""
        margins = self._model.predict(matrix, output_margin=True, iteration_range=(0, rounds))
        return np.outer(margins, [-0.5, 0.5]) if self._binary else margins.astype(float)
