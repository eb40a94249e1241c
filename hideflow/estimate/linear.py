"""Ridge-penalized multinomial regression on counts."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import softmax

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.compiled import kernel

RIDGE = 3.0


def logistic(
    design: SparseMatrix,
    counts: Floats,
    base: Floats,
    centre: Floats | float = 0,
    tolerance: float = 1e-6,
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
    layout = features.indptr.astype(np.int64), features.indices.astype(np.uint32), features.data
    base, counts = np.ascontiguousarray(base, float), np.ascontiguousarray(counts, float)
    log_loss = _log_loss_of_two if counts.shape[1] == 2 else _log_loss

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(scale.shape) * scale
        strain = weights - centre
        weights[0] -= mean @ weights
        value, slope = log_loss(*layout, weights, base, counts)
        slope += RIDGE * strain - np.outer(mean, slope[0])
        return float(value + RIDGE * np.vdot(strain, strain) / 2), (slope * scale).ravel()

    start = np.zeros(scale.size)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": tolerance})
    weights: Floats = best.x.reshape(scale.shape) * scale
    weights[0] -= mean @ weights
    return weights


@kernel
def _log_loss(
    starts: Ints,
    features: NDArray[np.uint32],
    values: Floats,
    weights: Floats,
    base: Floats,
    counts: Floats,
) -> tuple[float, Floats]:
    """The loss and its gradient, in one pass over the rows."""
    labels = weights.shape[1]
    total, slope, work = 0.0, np.zeros(weights.shape), np.empty(labels)
    for row in range(len(base)):
        for k in range(labels):
            work[k] = base[row, k]
        for at in range(starts[row], starts[row + 1]):
            feature, value = features[at], values[at]
            for k in range(labels):
                work[k] += value * weights[feature, k]
        peak, mass, seen = work.max(), 0.0, 0.0
        for k in range(labels):
            total -= counts[row, k] * (work[k] - peak)
            work[k] = np.exp(work[k] - peak)
            mass += work[k]
            seen += counts[row, k]
        total += seen * np.log(mass)
        for k in range(labels):
            work[k] = work[k] * seen / mass - counts[row, k]
        for at in range(starts[row], starts[row + 1]):
            feature, value = features[at], values[at]
            for k in range(labels):
                slope[feature, k] += value * work[k]
    return total, slope


@kernel
def _log_loss_of_two(
    starts: Ints,
    features: NDArray[np.uint32],
    values: Floats,
    weights: Floats,
    base: Floats,
    counts: Floats,
) -> tuple[float, Floats]:
    """The same for two labels, of whose logits only the difference counts."""
    apart, total, slope = np.empty(len(weights)), 0.0, np.zeros(weights.shape)
    for feature in range(len(weights)):
        apart[feature] = weights[feature, 1] - weights[feature, 0]
    for row in range(len(base)):
        own, sizes = features[starts[row] : starts[row + 1]], values[starts[row] : starts[row + 1]]
        logit, seen = base[row, 1] - base[row, 0], counts[row, 0] + counts[row, 1]
        for at in range(len(own)):
            logit += sizes[at] * apart[own[at]]
        odds = np.exp(-abs(logit))
        total += seen * (np.log(1 + odds) + max(logit, 0)) - counts[row, 1] * logit
        excess = seen * (1 if logit > 0 else odds) / (1 + odds) - counts[row, 1]
        for at in range(len(own)):
            slope[own[at], 1] += sizes[at] * excess
    for feature in range(len(weights)):
        slope[feature, 0] = -slope[feature, 1]
    return total, slope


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
