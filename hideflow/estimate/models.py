"""Models of a label given a tuple, fitted once for each fold on the rows outside it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from hideflow.arrays import Floats
from hideflow.compiled import one_blas_thread, workers
from hideflow.estimate.linear import Axes, logistic
from hideflow.estimate.sample import FOLDS, Sample
from hideflow.estimate.trees import boost


@dataclass(frozen=True)
class Fit:
    """By fold, symbol and label: the logits that a linear model adds, and then trees."""

    linear: Floats
    trees: Floats


def cross_fit(sample: Sample, depth: int) -> Fit:
    training = [sample.counts(fold, inside=False) for fold in range(FOLDS)]
    totals = np.sum(training, axis=1) + 0.5
    priors = np.log(totals / totals.sum(axis=1, keepdims=True))
    with one_blas_thread(), ThreadPoolExecutor(workers()) as pool:
        axes = Axes.of(sample.design, sample.total.sum(axis=1))
        weights = pool.map(partial(logistic, sample.design, axes=axes), training, priors)
        linear = np.array([sample.design @ fitted for fitted in weights])
    return Fit(linear, boost(sample, linear + priors[:, None], depth))
