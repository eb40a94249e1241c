"""Weighing models' held-out logits, so that their confidence is what the labels bear out."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from hideflow.arrays import Floats, Ints

MAX_WEIGHT = 20.0


@dataclass(frozen=True)
class Calibration:
    """P(s) ∝ exp(base[s] + offsets[s] + Σ_m weights[m] · logits[m][s])."""

    weights: Floats
    offsets: Floats

    def logits(self, parts: list[Floats]) -> Floats:
        weighted = (weight * part for weight, part in zip(self.weights, parts, strict=True))
        return sum(weighted, self.offsets)

    def chances(self, parts: list[Floats]) -> Floats:
        return softmax(self.logits(parts), axis=-1)


def calibrate(parts: list[Floats], labels: Ints, base: Floats | None = None) -> Calibration:
    """The best weights, none negative: a model that is worse than chance counts for nothing.

    With a `base` of logits there are no offsets.
    """
    stacked, rows = np.array(parts), np.arange(len(labels))
    models, values = len(parts), stacked.shape[2]
    prior = np.bincount(labels, minlength=values) / len(labels)
    start = np.log(np.maximum(prior, 1e-9)) if base is None else base
    scale = 1 / np.sqrt(np.maximum(prior, 1e-4)) * (base is None)

    def loss(flat: Floats) -> tuple[float, Floats]:
        logits = start + scale * flat[models:] + np.tensordot(flat[:models], stacked, 1)
        log_chances = log_softmax(logits, axis=1)
        errors = np.exp(log_chances)
        errors[rows, labels] -= 1
        slope = np.concatenate([np.tensordot(stacked, errors), scale * errors.sum(axis=0)])
        return -float(log_chances[rows, labels].mean()), slope / len(rows)

    bounds = [(0.0, MAX_WEIGHT)] * models + [(-np.inf, np.inf)] * values
    best = minimize(loss, np.zeros(models + values), jac=True, method="L-BFGS-B", bounds=bounds).x
    return Calibration(best[:models], (start if base is None else 0) + scale * best[models:])
