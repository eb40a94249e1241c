"""Weighing models' held-out logits, so that their confidence is what the labels bear out."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from hideflow.arrays import Floats, Ints

MAX_WEIGHT = 20.0


@dataclass(frozen=True)
class Calibration:
    """P(s) ∝ exp(offsets[s] + Σ_m weights[m] · logits[m][s])."""

    weights: Floats
    offsets: Floats

    def logits(self, parts: list[Floats]) -> Floats:
        weighted = (weight * part for weight, part in zip(self.weights, parts, strict=True))
        return sum(weighted, self.offsets)

    def chances(self, parts: list[Floats]) -> Floats:
        return softmax(self.logits(parts), axis=-1)


def log_lifts(chances: Floats) -> Floats:
    """A guess as logits that can be weighed: how far it is from the mean of all rows' guesses."""
    return np.asarray(np.log(np.maximum(chances, 1e-12) / chances.mean(axis=0).clip(1e-12)))


def calibrate(parts: list[Floats], labels: Ints, counts: Floats | None = None) -> Calibration:
    """The best weights, none negative: a model that is worse than chance counts for nothing."""
    # Rows go last, because NumPy is slow to reduce along a short axis.
    stacked = np.array([part.T for part in parts], order="C")
    models, values, rows = stacked.shape
    shares = np.full(rows, 1 / rows) if counts is None else counts / counts.sum()
    prior = np.bincount(labels, shares, values)
    observed = stacked[:, labels, np.arange(rows)] @ shares
    start, scale = np.log(np.maximum(prior, 1e-9)), 1 / np.sqrt(np.maximum(prior, 1e-4))

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights, offsets = flat[:models], start + scale * flat[models:]
        chances = np.tensordot(weights, stacked, 1) + offsets[:, None]
        peak = chances.max(axis=0)
        chances = np.exp(chances - peak)
        totals = chances.sum(axis=0)
        chances *= shares / totals
        value = (np.log(totals) + peak) @ shares - weights @ observed - offsets @ prior
        slopes = np.tensordot(stacked, chances) - observed, chances.sum(axis=1) - prior
        return float(value), np.concatenate([slopes[0], scale * slopes[1]])

    bounds = [(0.0, MAX_WEIGHT)] * models + [(-np.inf, np.inf)] * values
    best = minimize(loss, np.zeros(models + values), jac=True, method="L-BFGS-B", bounds=bounds).x
    return Calibration(best[:models], start + scale * best[models:])
