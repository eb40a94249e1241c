"""How well a guess did, with 95% intervals."""

from statistics import NormalDist

import numpy as np
from pydantic import BaseModel

from hideflow.arrays import Flags, Floats, Ints
from hideflow.estimate.calibration import calibrate

Z = NormalDist().inv_cdf(0.975)


class Interval(BaseModel):
    value: float
    low: float
    high: float

    @classmethod
    def around_mean(cls, by_row: Floats) -> "Interval":
        mean, reach = by_row.mean(), Z * by_row.std(ddof=1) / np.sqrt(len(by_row))
        return cls(value=mean, low=mean - reach, high=mean + reach)


class Score(BaseModel):
    """`bits` is the log loss saved, against the prior or against what was already known."""

    bits: Interval
    share: Interval
    auc: Interval  # each value against the rest, weighted by how common it is
    accuracy: Interval


def tuned(chances: Floats, truth: Ints) -> Floats:
    """An attacker is free to temper or sharpen its guesses, so the best such version is scored."""
    logits = np.log(np.maximum(chances, 1e-12))
    logits -= logits.mean(axis=0)
    return calibrate([logits], truth).chances([logits])


def score(chances: Floats, truth: Ints, reference: Floats | None = None) -> Score:
    rows, prior = np.arange(len(truth)), np.bincount(truth) / len(truth)
    expected = prior[truth] if reference is None else reference[rows, truth]
    gains = np.log2(np.maximum(chances[rows, truth], 1e-12) / np.maximum(expected, 1e-12))
    gains = gains.round(10)  # or rounding error alone could pass for a significant gain
    entropy = -np.log2(prior[truth]).mean()
    values = [1] if len(prior) == 2 else range(len(prior))
    placements = [_placements(chances[:, value], truth == value) for value in values]
    return Score(
        bits=Interval.around_mean(gains),
        share=Interval.around_mean(gains / entropy),
        auc=Interval.around_mean(np.average(placements, axis=0, weights=prior[values])),
        accuracy=Interval.around_mean((chances.argmax(axis=1) == truth).astype(float)),
    )


def _placements(scores: Floats, positive: Flags) -> Floats:
    """Values for each row whose mean is the AUC and whose spread gives DeLong's variance."""
    levels = np.unique(scores, return_inverse=True)[1]

    def share_below(group: Flags) -> Floats:
        counts = np.bincount(levels[group], minlength=levels.max() + 1)
        return np.asarray(((np.cumsum(counts) - counts / 2) / counts.sum())[levels])

    placed = np.where(positive, share_below(~positive), 1 - share_below(positive))
    auc, share = placed[positive].mean(), positive.mean()
    return np.asarray(auc + (placed - auc) / np.where(positive, share, 1 - share))
