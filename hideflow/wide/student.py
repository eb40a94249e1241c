"""Someone who has the mapping and a model of the population, and practises on it.

The student draws release after release of rows that it knows, and trains a network to tell from
each released row what the model would have said of the true one. So it learns which cells were
changed and in which direction, from all the columns that it sees.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import cast

import numpy as np
from scipy.special import softmax

from hideflow.arrays import Flags, Floats, Ints, SparseMatrix
from hideflow.compiled import kernel, one_blas_thread, workers
from hideflow.estimate.calibration import calibrate
from hideflow.estimate.pairs import Singles
from hideflow.table.encoded import Encoded
from hideflow.wide.additive import Additive, Features, joined, truths

Uniforms = Callable[[str], Floats]
Draw = Callable[[Uniforms], Ints]  # the codes of the columns that the student sees
HIDDEN = 96
STEPS_PER_DRAW = 64
LEAST_BATCH = 256
LEAST_DRAWS = 10
LEAST_STEPS = 300
RATE = 0.008


class Student:
    """One network for each fold that is tested. None sees that fold's rows or labels."""

    def __init__(
        self, table: Encoded, columns: Ints, folds: Ints, lift: Singles, model: Additive | int
    ) -> None:
        """`lift` is what better models add to an additive one's held-out log chances.

        `model` is that additive one, or the one fold to fit it for and to test.
        """
        self._table, self._folds = table, folds
        self._features = Features([table.released[j] for j in columns], table.labels)
        design = self._features.of(table.tuples[:, columns][table.symbols])
        self._prior = np.bincount(table.labels) / table.rows
        with one_blas_thread():
            self._model = (
                model
                if isinstance(model, Additive)
                else Additive.fit(table, design, folds, [model])
            )
            self.teachers = {f: self._teacher(design, f, lift) for f in self._model.weights}

    def at_face_value(self, codes: Ints) -> Floats:
        return self._model.chances(self._table, self._features.of(codes))

    def attack(self, draw: Draw, releases: Sequence[Ints], effort: int = 1) -> list[Floats]:
        """The chances of each label for each row of these releases, after practising on `draw`."""
        random, rows = np.random.default_rng(0), self._table.rows
        batch = max(LEAST_BATCH, rows // STEPS_PER_DRAW)
        draws = effort * max(LEAST_DRAWS, LEAST_STEPS * batch // rows)
        networks = [
            _Network(np.hstack(weights), self._prior, self.teachers[fold], self._folds != fold)
            for fold, weights in self._model.weights.items()
        ]
        with one_blas_thread(), ThreadPoolExecutor(workers()) as pool:
            for number in range(draws):
                design = self._design(draw(lambda _: random.random(rows)))
                rate = RATE * (1 - number / draws)
                list(
                    pool.map(
                        partial(_Network.learn, design=design, batch=batch, rate=rate), networks
                    )
                )
            found = [np.tile(self._prior, (rows, 1)) for _ in releases]
            for chances, design in zip(found, map(self._design, releases), strict=True):
                for network in networks:
                    tested = np.flatnonzero(~network.training)
                    chances[tested] = network.forward(design[tested])[-1]
        return [chances / chances.sum(axis=1, keepdims=True) for chances in found]

    def _design(self, codes: Ints) -> SparseMatrix:
        return cast("SparseMatrix", self._features.of(codes).astype(np.float32))

    def _teacher(self, design: SparseMatrix, fold: int, lift: Singles) -> Singles:
        marginals, tested = [], self._folds == fold
        for truth, weights in zip(truths(self._table), self._model.weights[fold], strict=True):
            logits = np.asarray(design @ weights)
            tempered = calibrate([logits[tested]], truth[tested]).weights[0] * logits
            prior = np.bincount(truth) / len(truth)
            chances = softmax(tempered + np.log(prior), axis=1)
            for _ in range(3):
                chances *= prior / chances.mean(axis=0)
                chances /= chances.sum(axis=1, keepdims=True)
            marginals.append(chances)
        taught = joined(self._table, marginals).astype(np.float32) * np.exp(lift, dtype=np.float32)
        return np.asarray(taught / taught.sum(axis=1, keepdims=True))


class _Network:
    """Two hidden layers, trained by Adam. Beside the cells it sees the model's logits of them."""

    def __init__(self, model: Floats, prior: Floats, teacher: Singles, training: Flags) -> None:
        self._random, self._teacher, self.training = np.random.default_rng(1), teacher, training
        self._model, self._base = model.astype(np.float32), np.log(prior, dtype=np.float32)
        shapes = [(len(model), HIDDEN), (2 * model.shape[1], HIDDEN), (HIDDEN, HIDDEN)]
        self._weights = [
            self._random.normal(0, spread, shape).astype(np.float32)
            for shape, spread in zip(
                [*shapes, (HIDDEN, len(prior))], (0.03, 0.3, 0.15, 0.01), strict=True
            )
        ]
        self._moments = [(np.zeros_like(w), np.zeros_like(w)) for w in self._weights]
        self._steps = 0

    def forward(self, design: SparseMatrix) -> tuple[Singles, Singles, Singles, Singles]:
        cells, scored, middle, last = self._weights
        logits = design @ self._model
        scores = np.hstack([logits / 3, np.tanh(logits)])
        first = np.maximum(design @ cells + scores @ scored, 0)
        second = np.maximum(first @ middle, 0)
        return scores, first, second, softmax(second @ last + self._base, axis=1)

    def learn(self, design: SparseMatrix, batch: int, rate: float) -> None:
        order = self._random.permutation(np.flatnonzero(self.training))
        for rows in np.array_split(order, -(-len(order) // batch)):
            cells = design[rows]
            scores, first, second, chances = self.forward(cells)
            at_last = (chances - self._teacher[rows]) / len(rows)
            at_second = at_last @ self._weights[3].T * (second > 0)
            at_first = at_second @ self._weights[2].T * (first > 0)
            slopes = (
                cells.T @ at_first,
                scores.T @ at_first,
                first.T @ at_second,
                second.T @ at_last,
            )
            self._steps += 1
            step = rate * (1 - 0.99**self._steps) ** 0.5
            for weights, moments, slope in zip(self._weights, self._moments, slopes, strict=True):
                _adam(weights, *moments, np.ascontiguousarray(slope), np.float32(step))


@kernel
def _adam(
    weights: Singles, mean: Singles, square: Singles, slope: Singles, step: np.float32
) -> None:
    tiny = np.float32(1e-14)  # it also keeps an idle weight's moments from turning subnormal
    for i in range(weights.shape[0]):
        for k in range(weights.shape[1]):
            mean[i, k] += np.float32(0.1) * (slope[i, k] + tiny - mean[i, k])
            square[i, k] += np.float32(0.01) * (slope[i, k] ** 2 + tiny - square[i, k])
            weights[i, k] -= step * mean[i, k] / np.sqrt(square[i, k])
