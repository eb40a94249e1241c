"""The attacker with labelled rows also looks for curved links among the numbers.

Trees split on one column at a time, so they find little of a secret that lies in how numbers
spread or go together. Here each column is replaced by its normal scores, which undoes any skew,
and each private value's rows are compared with the rest by their mean and their covariance.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from hideflow.arrays import Floats, Ints
from hideflow.attacks.evidence.learner import Learner
from hideflow.attacks.evidence.view import View, standardized
from hideflow.attacks.evidence.written import OUTLYING, Written, whitened
from hideflow.attacks.interface import Guess
from hideflow.estimate.calibration import calibrate, log_lifts
from hideflow.estimate.sample import FOLDS

ROWS_PER_AXIS = 10  # a value with fewer has its covariance count for under half


def attack(sight: Written) -> Iterator[Guess]:
    if sight.release.numbers is not None:
        sides = (sight.release, sight.on_release), (sight.original, sight.on_original)
        after, before = (chances(view, learner) for view, learner in sides)
        yield Guess("boosted trees, with curves among the numbers", after, before)


def chances(view: View, learner: Learner) -> Floats:
    """The learner's for each row, weighed with what the numbers' curves add."""
    sample = learner.sample
    learned = sample.held_out(learner.boosted)
    scores = [_normal_scores(c.numbers) for c in view.columns if c.numbers is not None]
    if not scores:
        return learned
    points = whitened(standardized(np.column_stack(scores))).clip(-OUTLYING, OUTLYING)
    curves = np.zeros((4, *learned.shape))
    for fold in range(FOLDS):
        inside = sample.folds == fold
        if points.size and inside.any() and not inside.all():
            taught = points[~inside], sample.labels[~inside]
            for label, scores_of in _discriminants(*taught, points[inside]):
                curves[:, inside, label] = scores_of
    parts = [log_lifts(learned), *curves]
    return calibrate(parts, sample.labels).chances(parts)


def _normal_scores(numbers: Floats) -> Floats:
    ordered = np.sort(numbers[np.isfinite(numbers)])
    ranks = np.searchsorted(ordered, numbers) + np.searchsorted(ordered, numbers, "right")
    return np.where(np.isfinite(numbers), ndtri(ranks / 2 / max(len(ordered), 1)), np.nan)


def _discriminants(points: Floats, labels: Ints, unseen: Floats) -> Iterator[tuple[int, Floats]]:
    """Each label's log likelihood ratio, to first order, in parts that are trusted separately.

    They come from its mean, its whole spread, the shape of that, and the shape's few axes that
    stand out from chance, which are learned from far fewer rows than the shape is.
    """
    size, centre, present = points.shape[1], points.mean(axis=0), np.unique(labels)
    groups, unseen = [points[labels == label] - centre for label in present], unseen - centre
    means = [group.mean(axis=0) for group in groups]
    scatters = [(g - mean).T @ (g - mean) for g, mean in zip(groups, means, strict=True)]
    pooled = np.sum(scatters, axis=0) / len(points)
    for label, group, mean, scatter in zip(present, groups, means, scatters, strict=True):
        rows = len(group)
        values, axes = np.linalg.eigh(scatter / rows - pooled)
        level, squares = values.mean(), (unseen @ axes) ** 2 - 1
        chance = 2 * np.sqrt(size / rows * (1 - rows / len(points)))
        marked = np.where(np.abs(values - level) > chance, values - level, 0)
        shapes = np.array([np.full(size, level), values - level, marked])
        trust = rows / (rows + ROWS_PER_AXIS * size)
        linear = unseen @ mean * rows / (rows + size)
        yield int(label), np.vstack([linear, trust * shapes @ squares.T / 2])
