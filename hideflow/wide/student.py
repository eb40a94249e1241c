"""Someone who has the mapping and a model of the population, and practises on it.

The student draws release after release of rows that it knows, and trains a network to tell from
each released row what the model would have said of the true one. So it learns which cells were
changed and in which direction, from all the columns that it sees.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from scipy.special import softmax

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.compiled import one_blas_thread, workers
from hideflow.estimate.calibration import calibrate
from hideflow.estimate.pairs import Singles
from hideflow.table.encoded import Encoded
from hideflow.wide.additive import Additive, Features, joined, truths
from hideflow.wide.network import Network, rates

Uniforms = Callable[[str], Floats]
Draw = Callable[[Uniforms], Ints]  # the codes of the columns that the student sees


class Student:
    """One network for each fold that is tested. None sees that fold's rows or labels."""

    def __init__(
        self, table: Encoded, columns: Ints, folds: Ints, lift: Singles, model: Additive | int
    ) -> None:
        """`lift` is what better models add to an additive one's held-out log chances.

        `model` is that additive one, or the one fold to fit it for and to test.
        """
        self._table, self._folds = table, folds
        self.features = Features([table.released[j] for j in columns], table.labels)
        design = self.features.of(table.tuples[:, columns][table.symbols])
        self._prior = np.bincount(table.labels) / table.rows
        with one_blas_thread():
            self._model = (
                model
                if isinstance(model, Additive)
                else Additive.fit(table, design, folds, [model])
            )
            self.teachers = {f: self._teacher(design, f, lift) for f in self._model.weights}

    def at_face_value(self, codes: Ints) -> Floats:
        return self._model.chances(self._table, self.features.of(codes))

    def attack(self, draw: Draw, releases: Sequence[Ints], effort: int = 1) -> list[Floats]:
        """The chances of each label for each row of these releases, after practising on `draw`."""
        random, rows, features = np.random.default_rng(0), self._table.rows, self.features
        networks = {
            fold: Network(features, self.weights(fold), self.teachers[fold], self._prior)
            for fold in self.teachers
        }

        def practise(fold: int, places: Ints, rate: float) -> None:
            networks[fold].learn(places, np.flatnonzero(self._folds != fold), rate)

        with one_blas_thread(), ThreadPoolExecutor(workers()) as pool:
            for rate in rates(rows, effort):
                places = features.places(draw(lambda _: random.random(rows)))
                list(pool.map(partial(practise, places=places, rate=rate), networks))
            found = [np.tile(self._prior, (rows, 1)) for _ in releases]
            for chances, places in zip(found, map(features.places, releases), strict=True):
                for fold, network in networks.items():
                    chances[self._folds == fold] = network.guess(places[self._folds == fold])
        return [chances / chances.sum(axis=1, keepdims=True) for chances in found]

    def weights(self, fold: int) -> Floats:
        """Of the additive model, by feature and private value."""
        return np.hstack(self._model.weights[fold])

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
