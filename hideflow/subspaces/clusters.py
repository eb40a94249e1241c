"""Summarizing rows by a few clusters."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2, vq

from hideflow.arrays import Floats, Ints

ROWS_PER_CLUSTER = 150  # that the centres are fitted to
ROUNDS = 8


def cluster(points: Floats, count: int) -> Ints:
    """Each row's cluster by k-means, numbered from 0. The seed only makes results repeat."""
    random = np.random.default_rng(0)
    sample = points[random.permutation(len(points))[: ROWS_PER_CLUSTER * count]]
    distinct = np.unique(sample @ random.normal(size=points.shape[1]), return_index=True)[1]
    with warnings.catch_warnings(action="ignore"):  # an empty cluster does no harm
        centres = kmeans2(sample, sample[np.sort(distinct)[:count]], ROUNDS, minit="matrix")[0]
    return np.asarray(np.unique(vq(points, centres)[0], return_inverse=True)[1], np.int64)
