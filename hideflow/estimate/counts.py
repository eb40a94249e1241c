"""Letting a tuple's own rows correct a model."""

import numpy as np
from scipy.special import gammaln

from hideflow.arrays import Floats

STRENGTHS = np.geomspace(1e5, 0.1, 43)  # strongest first, so that no evidence means no doubt


def model_strength(counts: Floats, chances: Floats) -> float:
    """How many rows the model is worth: the Dirichlet-multinomial's most likely concentration."""
    return float(STRENGTHS[np.argmax(_log_likelihoods(counts, chances))])


def greatest_strength(counts: Floats, chances: Floats) -> float:
    """The most that the counts allow it to be worth, at about 95% confidence."""
    fits = _log_likelihoods(counts, chances)
    return float(STRENGTHS[fits >= fits.max() - 2].max())


def _log_likelihoods(counts: Floats, chances: Floats) -> Floats:
    repeated = counts.sum(axis=1) > 1
    counts, chances = counts[repeated], np.maximum(chances[repeated], 1e-12)
    totals, seen = counts.sum(axis=1), counts > 0
    counts, chances = counts[seen], chances[seen]
    return np.array(
        [
            (gammaln(counts + k * chances) - gammaln(k * chances)).sum()
            - (gammaln(totals + k) - gammaln(k)).sum()
            for k in STRENGTHS
        ]
    )


def blend(counts: Floats, chances: Floats, strength: float) -> Floats:
    return np.asarray((counts + strength * chances) / (counts.sum(-1, keepdims=True) + strength))
