"""Ridge-penalized multinomial regression on counts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import softmax

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.compiled import kernel
from hideflow.sources.coded import batches

RIDGE = 3.0
FEW_LABELS = 5  # too few for a loop over them to pay for its start
MOST_TURNED = 256
BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Axes:
    """The principal axes of the features that vary most, along which a fit takes a third the steps.

    They cost about one fit, and hold nothing of the labels, so a design's fits can share them.
    """

    features: Ints
    vectors: Floats
    variances: Floats

    @classmethod
    def of(cls, design: SparseMatrix, weights: Floats) -> "Axes":
        """`weights` are in proportion to what each row of the design counts for in the fits."""
        shares = weights / max(weights.sum(), 1e-9)
        mean = shares @ design
        spread = (shares @ design.power(2) - mean**2)[1:]
        features = 1 + np.argsort(-spread, kind="stable")[:MOST_TURNED]
        covariance = -np.outer(mean[features], mean[features])
        for rows in batches(len(shares), BLOCK_ROWS):
            block = design[rows][:, features].toarray() * np.sqrt(shares[rows, None])
            covariance += block.T @ block
        variances, vectors = np.linalg.eigh(covariance)
        return cls(features, vectors, variances.clip(0))


UNTURNED = Axes(np.zeros(0, np.int64), np.zeros((0, 0)), np.zeros(0))


def logistic(
    design: SparseMatrix,
    counts: Floats,
    base: Floats,
    centre: Floats | float = 0,
    tolerance: float = 1e-6,
    axes: Axes = UNTURNED,
) -> Floats:
    """Weights w for the logits base + design @ w, under a prior of w ~ N(centre, 1 / RIDGE).

    The design's first column must be all ones.
    """
    seen = np.flatnonzero(counts.any(axis=1))
    features, counts, base = design[seen], counts[seen], np.broadcast_to(base, counts.shape)[seen]
    curvatures = _curvatures(counts.sum(axis=1), softmax(base, axis=1))
    by_row, whole = curvatures.sum(axis=1), max(curvatures.sum(), 1e-9)
    # Centred and scaled to unit curvature, the problem takes several times fewer steps.
    mean = by_row @ features / whole
    mean[0] = 0
    variance = by_row @ features.power(2) / whole - mean**2
    variance[axes.features] = axes.variances
    scale = 1 / np.sqrt(np.outer(variance, curvatures.sum(axis=0)) + RIDGE)
    layout = features.indptr.astype(np.int64), features.indices.astype(np.uint32), features.data
    base, counts = np.ascontiguousarray(base, float), np.ascontiguousarray(counts, float)
    log_loss = _log_loss_of_few if counts.shape[1] <= FEW_LABELS else _log_loss

    def centred_weights(flat: Floats) -> Floats:
        weights: Floats = flat.reshape(scale.shape) * scale
        weights[axes.features] = axes.vectors @ weights[axes.features]
        return weights

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = centred_weights(flat)
        strain = weights - centre
        weights[0] -= mean @ weights
        value, slope = log_loss(*layout, weights, base, counts)
        slope += RIDGE * strain - np.outer(mean, slope[0])
        slope[axes.features] = axes.vectors.T @ slope[axes.features]
        return float(value + RIDGE * np.vdot(strain, strain) / 2), (slope * scale).ravel()

    start = np.zeros(scale.size)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": tolerance})
    weights = centred_weights(best.x)
    weights[0] -= mean @ weights
    return weights


def _curvatures(totals: Floats, chances: Floats) -> Floats:
    """Of the loss, by row and label."""
    return totals[:, None] * chances * (1 - chances)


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
        total += _loss_and_slope(work, counts, row)
        for at in range(starts[row], starts[row + 1]):
            feature, value = features[at], values[at]
            for k in range(labels):
                slope[feature, k] += value * work[k]
    return total, slope


@kernel
def _log_loss_of_few(
    starts: Ints,
    features: NDArray[np.uint32],
    values: Floats,
    weights: Floats,
    base: Floats,
    counts: Floats,
) -> tuple[float, Floats]:
    """The same, a label at a time. Logits are taken against the first label's, to save its turn."""
    labels = weights.shape[1]
    apart, slope = np.empty((labels, len(weights))), np.zeros((labels, len(weights)))
    for k in range(labels):
        for feature in range(len(weights)):
            apart[k, feature] = weights[feature, k] - weights[feature, 0]
    total, work = 0.0, np.empty(labels)
    for row in range(len(base)):
        own, sizes = features[starts[row] : starts[row + 1]], values[starts[row] : starts[row + 1]]
        work[0] = base[row, 0]
        for k in range(1, labels):
            logit = base[row, k]
            for at in range(len(own)):
                logit += sizes[at] * apart[k, own[at]]
            work[k] = logit
        total += _loss_and_slope(work, counts, row)
        for k in range(1, labels):
            excess = work[k]
            for at in range(len(own)):
                slope[k, own[at]] += sizes[at] * excess
    for k in range(1, labels):
        for feature in range(len(weights)):
            slope[0, feature] -= slope[k, feature]
    return total, slope.T


@kernel
def _loss_and_slope(logits: Floats, counts: Floats, row: int) -> float:
    """One row's loss. Its slope takes the place of the logits."""
    peak, loss, mass, seen = logits[0], 0.0, 0.0, 0.0
    for k in range(1, len(logits)):
        peak = max(peak, logits[k])
    for k in range(len(logits)):
        loss -= counts[row, k] * (logits[k] - peak)
        logits[k] = np.exp(logits[k] - peak)
        mass += logits[k]
        seen += counts[row, k]
    for k in range(len(logits)):
        logits[k] = logits[k] * seen / mass - counts[row, k]
    return float(loss + seen * np.log(mass))


def plausible_errors(
    design: SparseMatrix, totals: Floats, chances: Floats, seeds: Iterable[int]
) -> Iterator[Floats]:
    """How far the true logits may lie from the fitted ones: about a draw each from the posterior.

    It refits to labels drawn from the fit itself, under a prior centred on a draw from the prior.
    So it does not depend on any row's own label.
    """
    axes = Axes.of(design, _curvatures(totals, chances).sum(axis=1))
    for random in map(np.random.default_rng, seeds):
        counts = random.multinomial(totals.astype(np.int64), chances).astype(float)
        centre = random.normal(0, RIDGE**-0.5, (design.shape[1], chances.shape[1]))
        centre[0] = 0
        centre -= centre.mean(axis=1, keepdims=True)  # which moves no chance, and is slow to fit
        yield np.asarray(design @ logistic(design, counts, np.log(chances), centre, axes=axes))
