"""The funnel for callers who bring a distribution of their own."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from hideflow.arrays import Ints, SparseMatrix
from hideflow.bounds import as_joint
from hideflow.errors import InputError
from hideflow.funnel.search import ROUNDING, Funnel, Method, check_work
from hideflow.information import entropy
from hideflow.solve.problem import deterministic


@dataclass(frozen=True)
class Grouping:
    groups: Ints  # the y of each x
    information: float  # I(X;Y), in bits
    leakage: float  # I(S;Y), in bits

    @property
    def mapping(self) -> SparseMatrix:
        """P(y|x)."""
        return deterministic(self.groups)


def solve_funnel(
    p_xs: ArrayLike,
    *,
    information: float | None = None,
    leakage: float | None = None,
    method: Method = "search",
) -> Grouping:
    """Merge values of X: low I(S;Y) given I(X;Y) ≥ information, or the reverse given `leakage`.

    `p_xs[x, s]` holds probabilities or counts. `information` is in bits, and `leakage` is the most
    that I(S;Y)/H(S) may be. "greedy" is Algorithm 1 of the HIDE paper, and "greedy-max" its form
    that leaks the most. No method is sure to find the optimum.

    >>> found = solve_funnel([[1, 0], [0, 1], [1, 0], [0, 1]], information=1)
    >>> found.information, found.leakage
    (1.0, 0.0)
    """
    if (information is None) == (leakage is None) or not (information or leakage or 0) >= 0:
        raise InputError("Give either information or leakage, at least 0.")
    if method not in get_args(Method) or (leakage is not None and method != "search"):
        raise InputError('method must be "search", or with information "greedy" or "greedy-max".')
    joint = as_joint(p_xs)
    occurs = joint.any(axis=1)
    funnel = Funnel(joint[occurs], np.zeros(occurs.sum(), np.int64))
    check_work(funnel.blocks, joint.shape[1])
    if information is None:
        limit = (leakage or 0) * entropy(joint.sum(axis=0)) + 1e-12
        found = funnel.within(lambda groups: funnel.leakage(groups) <= limit)
        found = funnel.blocks if found is None else found
    elif information > funnel.entropy + ROUNDING:
        raise InputError(f"X holds only {funnel.entropy:.4f} bits, so information must be lower.")
    else:
        found = funnel.keeping(information, method)
    groups = np.zeros(len(joint), np.int64)  # an x that never occurs may go anywhere
    groups[occurs] = found
    return Grouping(groups, funnel.information(found), funnel.leakage(found))
