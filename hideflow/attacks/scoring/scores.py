"""How well a guess did, with 95% intervals."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from hideflow.arrays import Flags, Floats, Ints
from hideflow.attacks.results import Interval, Score
from hideflow.estimate.calibration import calibrate
from hideflow.information import entropy

Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Judge:
    """Scores guesses at some rows' secret. One person's rows count as one observation."""

    truth: Ints
    prior: Floats  # of the whole table, so that belonging to these rows counts as a clue
    persons: Ints

    def tuned(self, chances: Floats) -> Floats:
        """An attacker is free to temper or sharpen guesses, so the best such version is scored."""
        logits = np.log(np.maximum(chances, 1e-12))
        logits -= logits.mean(axis=0)
        return calibrate([logits], self.truth).chances([logits])

    def score(self, chances: Floats, reference: Floats | None = None) -> Score:
        truth, rows = self.truth, np.arange(len(self.truth))
        expected = self.prior[truth] if reference is None else reference[rows, truth]
        gains = np.log2(np.maximum(chances[rows, truth], 1e-12) / np.maximum(expected, 1e-12))
        gains = gains.round(10)  # or rounding error alone could pass for a significant gain
        values, counts = np.unique(truth, return_counts=True)
        auc = np.full(len(truth), 0.5)
        if len(values) > 1:
            placements = [_placements(chances[:, value], truth == value) for value in values]
            auc = np.average(placements, axis=0, weights=counts)
        return Score(
            bits=self._interval(gains),
            share=self._interval(gains / entropy(self.prior)),
            auc=self._interval(auc),
            accuracy=self._interval((chances.argmax(axis=1) == truth).astype(float)),
        )

    def _interval(self, by_row: Floats) -> Interval:
        mean = by_row.mean()
        by_person = np.bincount(self.persons, by_row - mean)
        reach = Z * np.sqrt(by_person @ by_person) / max(len(by_row) - 1, 1)
        return Interval(value=mean, low=mean - reach, high=mean + reach)


def _placements(scores: Floats, positive: Flags) -> Floats:
    """Values for each row whose mean is the AUC and whose spread gives DeLong's variance."""
    levels = np.unique(scores, return_inverse=True)[1]

    def share_below(group: Flags) -> Floats:
        counts = np.bincount(levels[group], minlength=levels.max() + 1)
        return np.asarray(((np.cumsum(counts) - counts / 2) / counts.sum())[levels])

    placed = np.where(positive, share_below(~positive), 1 - share_below(positive))
    auc, share = placed[positive].mean(), positive.mean()
    return np.asarray(auc + (placed - auc) / np.where(positive, share, 1 - share))
