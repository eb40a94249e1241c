"""Boosted trees whose leaves move all labels at once, so that many labels cost little more.

Splits are chosen on a few directions of the gradient, as in "SketchBoost", by Iosipoi and
Vakhrushev. A feature is a yes-or-no question: whether the design has an entry there.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hideflow.arrays import Flags, Floats, Ints, SparseMatrix
from hideflow.compiled import kernel, workers
from hideflow.estimate.pairs import Singles
from hideflow.estimate.trees import LEAST_GAIN

Places = NDArray[np.uint32]
Layout = tuple[Ints, Places, Ints, Places]  # each row's features, and each feature's rows
WIDTH = 16  # the gradient's directions, and then the curvature
STEADY_DIRECTIONS = 7
DEPTH = 6
RATE = 0.3
DAMPING = 20.0
LEAST_ROWS = 10.0
LEAST_PRIOR = 0.002
ROUNDS_PER_CHECK = 3
MAX_CHECKS = 40
PATIENCE = 2


def boosted(design: SparseMatrix, base: Floats, labels: Ints, folds: Ints) -> Floats:
    """The `base` chances, improved for each row by trees that never saw its fold."""
    by_feature = design.tocsc()
    layout = (
        *(design.indptr.astype(np.int64), design.indices.astype(np.uint32)),
        *(by_feature.indptr.astype(np.int64), by_feature.indices.astype(np.uint32)),
    )
    scale = 1 / np.sqrt(np.maximum(base.mean(axis=0), LEAST_PRIOR))
    steady, random = leading_axes(base * scale, STEADY_DIRECTIONS), np.random.default_rng(0)
    forests = [_Forest(layout, base, labels, folds != fold) for fold in np.unique(folds)]
    best, least, chances = 0, sum(forest.loss() for forest in forests), base.copy()
    with ThreadPoolExecutor(workers()) as pool:
        for check in range(1, MAX_CHECKS + 1):
            # Where the base already varies, and at random among the other directions.
            axes = np.linalg.qr(np.hstack([steady, random.normal(size=(len(scale), WIDTH))]))[0]
            directions = np.zeros((len(scale), WIDTH), np.float32)
            directions[:, : min(WIDTH - 1, len(scale))] = scale[:, None] * axes[:, : WIDTH - 1]
            loss = sum(pool.map(partial(_Forest.grow, directions=directions), forests))
            if loss < least - ROUNDS_PER_CHECK * LEAST_GAIN * len(labels):
                best, least = check, loss
                for forest in forests:
                    chances[~forest.training] = forest.chances[~forest.training]
            if check - best >= PATIENCE:
                break
    return np.asarray(chances / chances.sum(axis=1, keepdims=True))


def leading_axes(points: Floats, count: int) -> Floats:
    """The directions in which the points vary most, as columns."""
    sample = points[:: 1 + len(points) // 20_000]
    return np.asarray(np.linalg.eigh(np.cov(sample.T))[1][:, ::-1][:, :count])


class _Forest:
    def __init__(self, layout: Layout, base: Floats, labels: Ints, training: Flags) -> None:
        self._layout, self._labels, self.training = layout, labels, training
        self.chances = base.astype(np.float32)

    def grow(self, directions: Singles) -> float:
        used = max(min(WIDTH - 1, len(directions) - 1), 1)
        spread = (directions**2).sum(axis=1) / np.float32(used)
        for _ in range(ROUNDS_PER_CHECK):
            expected = self.chances @ directions
            slopes = directions[self._labels] - expected
            variance = self.chances @ spread - np.einsum("ij,ij->i", expected, expected) / used
            slopes[:, -1] = np.maximum(variance, 0.01)
            leaves, sums = _grow(*self._layout, slopes, self.training)
            gains, weights = sums[:, :-1], sums[:, -1:]
            # A direction in which the leaf shows nothing beyond chance is left alone.
            trust = np.maximum(1 - weights / np.maximum(gains**2, 1e-9), 0)
            steps = RATE * trust * gains / (weights + DAMPING) @ directions[:, :-1].T
            _reweigh(self.chances, leaves, np.exp(np.clip(steps, -1, 1)))
        return self.loss()

    def loss(self) -> float:
        rows = np.flatnonzero(~self.training)
        return -float(np.log(self.chances[rows, self._labels[rows]], dtype=float).sum())


@kernel
def _reweigh(chances: Singles, leaves: Ints, factors: Singles) -> None:
    for row in range(len(chances)):
        own, factor, total = chances[row], factors[leaves[row]], np.float32(0)
        for k in range(len(own)):
            own[k] = own[k] * factor[k] + np.float32(1e-12)
            total += own[k]
        for k in range(len(own)):
            own[k] /= total


@kernel
def _count(tally: Singles, features: Places, slopes: Singles) -> None:
    """The tally's last row is for all rows."""
    for feature in features:
        for k in range(WIDTH):
            tally[feature, k] += slopes[k]
    for k in range(WIDTH):
        tally[-1, k] += slopes[k]


@kernel
def _best_split(tally: Singles) -> int:
    whole, best = tally[-1], -1
    most = (whole[:-1] ** 2).sum() / (whole[-1] + DAMPING)
    for feature in range(len(tally) - 1):
        weight = tally[feature, -1]
        if min(weight, whole[-1] - weight) >= LEAST_ROWS:
            yes = no = np.float32(0)
            for k in range(WIDTH - 1):
                yes += tally[feature, k] ** 2
                no += (whole[k] - tally[feature, k]) ** 2
            gain = yes / (weight + DAMPING) + no / (whole[-1] - weight + DAMPING)
            if gain > most:
                best, most = feature, gain
    return best


@kernel
def _grow(
    starts: Ints, features: Places, firsts: Ints, rows: Places, slopes: Singles, training: Flags
) -> tuple[Ints, Singles]:
    """Each row's leaf, and each leaf's sums. A split moves the rows that say yes to a new leaf."""
    leaves = np.zeros(len(slopes), np.int64)
    tallies = np.zeros((1 << DEPTH, len(firsts), WIDTH), np.float32)
    for row in range(len(slopes)):
        if training[row]:
            _count(tallies[0], features[starts[row] : starts[row + 1]], slopes[row])
    for depth in range(DEPTH):
        for leaf in range(1 << depth):
            feature, new = _best_split(tallies[leaf]), leaf + (1 << depth)
            if feature < 0:
                continue
            for row in rows[firsts[feature] : firsts[feature + 1]]:
                if leaves[row] == leaf:
                    leaves[row] = new
                    if training[row]:
                        _count(tallies[new], features[starts[row] : starts[row + 1]], slopes[row])
            tallies[leaf] -= tallies[new]
    return leaves, tallies[:, -1].copy()
