"""Attackers who know the population and the method, and so can learn to undo any mechanism.

Pairs of true and released rows stand in for that knowledge. No row is guessed by a model that
saw its own person's pair. All numbers are in standard units.
"""

from dataclasses import dataclass

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.numeric.mixture import Denoiser, memberships
from hideflow.numeric.moments import filled, principal_axes
from hideflow.numeric.regression import Ridge

FOLDS = 5
MIXTURE_AXES = 20
MIXTURE_ROWS = 4000


@dataclass(frozen=True)
class Population:
    """What the rows outside one fold teach, before any release is seen."""

    rows: Ints  # those rows' places in the sample
    truth: Floats
    axes: Floats
    shares: Floats  # of the first rows, in each of the mixture's components

    @classmethod
    def outside(cls, fold: int, folds: Ints, sample: Floats) -> "Population":
        rows = np.flatnonzero(folds != fold)
        truth = filled(sample[rows])
        axes = principal_axes(truth.T @ truth)[1][:, :MIXTURE_AXES]
        return cls(rows, truth, axes, memberships(truth[:MIXTURE_ROWS] @ axes))


@dataclass(frozen=True)
class Informed:
    """The best linear filter, and then a mixture denoiser along the population's main axes."""

    linear: Ridge
    axes: Floats
    denoiser: Denoiser

    @classmethod
    def fit(cls, population: Population, sample_features: Floats) -> "Informed":
        features, axes = sample_features[population.rows], population.axes
        linear = Ridge.fit(features, population.truth)
        truth, seen = population.truth[:MIXTURE_ROWS], linear(features[:MIXTURE_ROWS])
        return cls(linear, axes, Denoiser.fit(truth @ axes, seen @ axes, population.shares))

    def __call__(self, features: Floats) -> tuple[Floats, Floats]:
        linear = self.linear(features)
        seen = linear @ self.axes
        return linear, linear + (self.denoiser(seen) - seen) @ self.axes.T
