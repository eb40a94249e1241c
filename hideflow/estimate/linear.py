"""Ridge-penalized multinomial regression on counts."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from hideflow.arrays import Floats, SparseMatrix

RIDGE = 3.0


def logistic(
    design: SparseMatrix, counts: Floats, base: Floats, centre: Floats | float = 0
) -> Floats:
    """Weights w for the logits base + design @ w, under a prior of w ~ N(centre, 1 / RIDGE).

    The design's first column must be all ones.
    """
    seen = np.flatnonzero(counts.any(axis=1))
    features, counts, base = design[seen], counts[seen], np.broadcast_to(base, counts.shape)[seen]
    totals = counts.sum(axis=1, keepdims=True)
    rows = max(totals.sum(), 1)
    # Centred and scaled to unit curvature, the problem takes several times fewer steps.
    mean = totals[:, 0] @ features / rows
    mean[0] = 0
    variance = totals[:, 0] @ features.power(2) - rows * mean**2
    shares = totals[:, 0] @ softmax(base, axis=1) / rows
    scale = 1 / np.sqrt(np.outer(variance, shares * (1 - shares)) + RIDGE)

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(scale.shape) * scale
        log_chances = log_softmax(base + features @ weights - mean @ weights, axis=1)
        errors, strain = totals * np.exp(log_chances) - counts, weights - centre
        slope = features.T @ errors - np.outer(mean, errors.sum(axis=0)) + RIDGE * strain
        value = RIDGE * np.vdot(strain, strain) / 2 - np.vdot(counts, log_chances)
        return float(value), (slope * scale).ravel()

    best = minimize(loss, np.zeros(scale.size), jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
    weights: Floats = best.x.reshape(scale.shape) * scale
    weights[0] -= mean @ weights
    return weights


def plausible_error(design: SparseMatrix, totals: Floats, chances: Floats, seed: int) -> Floats:
    """How far the true logits may lie from the fitted ones: about a draw from the posterior.

    It refits to labels drawn from the fit itself, under a prior centred on a draw from the prior.
    So it does not depend on any row's own label.
    """
    random = np.random.default_rng(seed)
    counts = random.multinomial(totals.astype(np.int64), chances).astype(float)
    centre = random.normal(0, RIDGE**-0.5, (design.shape[1], chances.shape[1]))
    centre[0] = 0
    return np.asarray(design @ logistic(design, counts, np.log(chances), centre))
