"""Regressions from what is released to what was true."""

from dataclasses import dataclass

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.numeric.moments import filled, principal_axes

PENALTIES = np.logspace(-9, 2, 23)
KNOTS = 12


@dataclass(frozen=True)
class Ridge:
    weights: Floats
    offset: Floats

    @classmethod
    def fit(cls, features: Floats, targets: Floats) -> "Ridge":
        """With the penalty that generalized cross-validation prefers."""
        rows, centre, mean = len(features), features.mean(axis=0), targets.mean(axis=0)
        features, targets = features - centre, targets - mean
        if features.shape[1] > rows:
            values, left = principal_axes(features @ features.T / rows)
            vectors = features.T @ left / np.sqrt(values * rows)
        else:
            values, vectors = principal_axes(features.T @ features / rows)
        cross = vectors.T @ (features.T @ targets) / rows
        kept = values / (values + PENALTIES[:, None])
        explained = (kept * (2 - kept)) @ ((cross**2).sum(axis=1) / values)
        left_over = ((targets**2).sum() / rows - explained).clip(0) + 1e-12
        freedom = (rows - 1 - kept.sum(axis=1)).clip(1e-9)
        penalty = PENALTIES[np.argmin(left_over / freedom**2)]
        weights = vectors @ (cross / (values + penalty)[:, None])
        return cls(weights, mean - centre @ weights)

    def __call__(self, features: Floats) -> Floats:
        return features @ self.weights + self.offset


@dataclass(frozen=True)
class Blend:
    """One column's best weighting of several guesses, bent by a broken line in the first.

    The line finds what no linear filter can: a column with few values, or one that was recoded.
    """

    knots: Floats
    heights: Floats  # by fold, as is `weights`
    weights: Floats
    least: float
    most: float

    @classmethod
    def fit(cls, guesses: Floats, truth: Floats, folds: Ints, count: int) -> "Blend":
        """Each fold's blend comes from the other folds, and leans to their best single guess."""
        marks = np.quantile(guesses[0], np.linspace(0, 1, KNOTS))
        knots = np.unique([*marks, *np.linspace(marks[0], marks[-1], KNOTS)])
        hats = (1 - np.abs(_places(guesses[0], knots) - np.arange(len(knots))[:, None])).clip(0)
        design, present = np.vstack([hats, guesses, truth]).T, ~np.isnan(truth)
        inside = (design[present & (folds == fold)] for fold in range(count))
        products = np.array([part.T @ part for part in inside])
        fitted = []
        for fold in range(count):
            others = np.delete(products, fold, axis=0).sum(axis=0)
            gram, cross = others[:-1, :-1], others[:-1, -1]
            start = np.zeros(len(gram))
            start[len(knots) + np.argmin((np.diag(gram) - 2 * cross)[len(knots) :])] = 1
            penalty = np.diag(1 + 1e-9 * np.diag(gram))
            fitted.append(start + np.linalg.solve(gram + penalty, cross - gram @ start))
        heights, weights = np.hsplit(np.array(fitted), [len(knots)])
        return cls(knots, heights, weights, filled(truth).min(), filled(truth).max())

    def __call__(self, guesses: Floats, folds: Ints) -> Floats:
        places, heights = _places(guesses[0], self.knots), self.heights.ravel()
        below = places.astype(np.int64) + folds * len(self.knots)
        line = heights[below] + (places - np.floor(places)) * np.diff(heights, append=0)[below]
        blended = line + np.einsum("gn,ng->n", guesses, self.weights[folds])
        return np.asarray(blended.clip(self.least, self.most))


def _places(values: Floats, knots: Floats) -> Floats:
    return np.asarray(np.interp(values, knots, np.arange(len(knots))))
