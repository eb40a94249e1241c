"""Letting a tuple's own rows correct a model."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import gammaln

from hideflow.arrays import Floats

STRENGTHS = (0.1, 1e5)


def model_strength(counts: Floats, chances: Floats) -> float:
    """How many rows the model is worth: the Dirichlet-multinomial's most likely concentration."""
    repeated = counts.sum(axis=1) > 1
    counts, chances = counts[repeated], np.maximum(chances[repeated], 1e-12)
    if not len(counts):
        return STRENGTHS[1]
    totals, seen = counts.sum(axis=1), counts > 0
    counts, chances = counts[seen], chances[seen]

    def misfit(log_strength: float) -> float:
        strength = np.exp(log_strength)
        cells = gammaln(counts + strength * chances) - gammaln(strength * chances)
        return float((gammaln(totals + strength) - gammaln(strength)).sum() - cells.sum())

    low, high = np.log(STRENGTHS)
    return float(np.exp(minimize_scalar(misfit, bounds=(low, high), options={"xatol": 0.05}).x))


def blend(counts: Floats, chances: Floats, strength: float) -> Floats:
    return np.asarray((counts + strength * chances) / (counts.sum(-1, keepdims=True) + strength))
