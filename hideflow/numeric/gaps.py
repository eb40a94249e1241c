"""Filling missing numbers with values that could pass for real ones."""

from collections.abc import Callable

import numpy as np

from hideflow.arrays import Floats
from hideflow.numeric.moments import filled

DONORS = 10


def impute(standard: Floats, uniforms: Callable[[int], Floats]) -> Floats:
    """Each gap takes the value of a row that the other columns predict much the same for."""
    rows, columns = standard.shape
    gaps, complete = np.isnan(standard), filled(standard)
    if not gaps.any():
        return complete
    ridge = max(columns / rows, 1e-3) * np.eye(columns)
    precision = np.linalg.inv(complete.T @ complete / rows + ridge)
    expected = complete - complete @ precision / np.diag(precision)
    for j in np.flatnonzero(gaps.any(axis=0)):
        lots, missing, donors = uniforms(int(j)), gaps[:, j], np.flatnonzero(~gaps[:, j])
        # Rows that are predicted alike must not all turn to the same few donors.
        keys = expected[:, j] + 1e-6 * lots
        donors = donors[np.argsort(keys[donors], kind="stable")]
        nearest = np.searchsorted(keys[donors], keys[missing])
        picks = nearest + np.floor((lots[missing] - 0.5) * DONORS).astype(np.int64)
        complete[missing, j] = standard[donors[picks.clip(0, len(donors) - 1)], j]
    return complete
