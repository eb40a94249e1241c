"""A small network that learns from release after release what a released row tells of the true one.

Beside the cells it sees a linear model's scores of them. It has two hidden layers.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from hideflow.arrays import Floats, Ints
from hideflow.compiled import kernel
from hideflow.estimate.pairs import Singles
from hideflow.sources.coded import batches
from hideflow.wide.additive import Features

HIDDEN = 96
STEPS_PER_DRAW = 64
LEAST_BATCH = 256
LEAST_DRAWS = 10
LEAST_STEPS = 300
RATE = 0.008
BLOCK = 2048  # rows whose layers stay in the cache


class Layers(NamedTuple):
    cells: Singles  # by place: what it adds to the first layer, and then to the scores
    scored: Singles
    middle: Singles
    last: Singles

    def forward(self, places: Ints) -> tuple[Singles, Singles, Singles, Singles]:
        direct, logits = np.hsplit(_summed(self.cells, places), [len(self.middle)])
        scores = np.hstack([logits / 3, np.tanh(logits)])
        first = scores @ self.scored
        first += direct
        second = np.maximum(first, 0, out=first) @ self.middle
        return scores, first, second, np.maximum(second, 0, out=second) @ self.last

    def outputs(self, places: Ints) -> Singles:
        return np.vstack([self.forward(places[rows])[-1] for rows in batches(len(places), BLOCK)])


class Network:
    """Trained by Adam on the `teacher`'s chances, or with no `prior` on its numbers."""

    def __init__(
        self, features: Features, model: Floats, teacher: Singles, prior: Floats | None = None
    ) -> None:
        self._random, self._teacher = np.random.default_rng(1), teacher
        self._by_place = features.by_place.astype(np.float32)
        self._by_feature = self._by_place.T.tocsr()
        self._scores = self._by_place @ model.astype(np.float32)
        self._base = None if prior is None else np.log(prior, dtype=np.float32)
        inputs = len(model), 2 * model.shape[1], HIDDEN, HIDDEN
        outputs, spreads = (HIDDEN, HIDDEN, HIDDEN, teacher.shape[1]), (0.03, 0.3, 0.15, 0.01)
        self._weights = [
            self._random.normal(0, spread, shape).astype(np.float32)
            for spread, *shape in zip(spreads, inputs, outputs, strict=True)
        ]
        self._moments = [(np.zeros_like(w), np.zeros_like(w)) for w in self._weights]
        self._steps = 0

    @property
    def layers(self) -> Layers:
        cells = np.hstack([self._by_place @ self._weights[0], self._scores])
        return Layers(cells, *self._weights[1:])

    def guess(self, places: Ints) -> Singles:
        return self._linked(self.layers.outputs(places))

    def learn(self, places: Ints, rows: Ints, rate: float) -> None:
        """One pass over these rows of a release."""
        for batch in np.array_split(
            self._random.permutation(rows), -(-len(rows) // _batch(len(places)))
        ):
            layers, own = self.layers, places[batch]
            scores, first, second, outputs = layers.forward(own)
            at_last = (self._linked(outputs) - self._teacher[batch]) / len(batch)
            at_second = at_last @ layers.last.T * (second > 0)
            at_first = at_second @ layers.middle.T * (first > 0)
            slopes = (
                self._by_feature @ _scattered(at_first, own, len(layers.cells)),
                scores.T @ at_first,
                first.T @ at_second,
                second.T @ at_last,
            )
            self._steps += 1
            step = rate * (1 - 0.99**self._steps) ** 0.5
            for weights, moments, slope in zip(self._weights, self._moments, slopes, strict=True):
                _adam(weights, *moments, np.ascontiguousarray(slope), np.float32(step))

    def _linked(self, outputs: Singles) -> Singles:
        return outputs if self._base is None else softmax(outputs + self._base, axis=1)


def rates(rows: int, effort: int = 1) -> Iterator[float]:
    """The learning rate for each release to practise on."""
    draws = effort * max(LEAST_DRAWS, LEAST_STEPS * _batch(rows) // rows)
    return (RATE * (1 - number / draws) for number in range(draws))


def _batch(rows: int) -> int:
    return max(LEAST_BATCH, rows // STEPS_PER_DRAW)


@kernel
def _summed(by_place: Singles, places: Ints) -> Singles:
    sums = np.zeros((len(places), by_place.shape[1]), np.float32)
    for row in range(len(places)):
        total = sums[row]
        for place in places[row]:
            own = by_place[place]
            for k in range(len(total)):
                total[k] += own[k]
    return sums


@kernel
def _scattered(by_row: Singles, places: Ints, count: int) -> Singles:
    sums = np.zeros((count, by_row.shape[1]), np.float32)
    for row in range(len(places)):
        own = by_row[row]
        for place in places[row]:
            total = sums[place]
            for k in range(len(total)):
                total[k] += own[k]
    return sums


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
