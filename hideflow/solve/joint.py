"""OPT1: the best trade of I(S;Y) against distortion, when P(S, X) is known."""

from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from hideflow.compiled import one_blas_thread
from hideflow.errors import HideflowError, InputError
from hideflow.solve.anneal import anneal
from hideflow.solve.certificate import certify
from hideflow.solve.convex import interior_point
from hideflow.solve.problem import Distance, Problem, deterministic
from hideflow.solve.solution import Goal, Solution

Method = Literal["dual", "cvxpy"]
MAX_SYMBOLS = 100_000
MAX_CELLS = 4_000_000  # symbols times private values


def check_size(symbols: int, values: int) -> None:
    if symbols > MAX_SYMBOLS:
        raise InputError(
            f"There are {symbols:,} distinct rows of released columns, and the limit is "
            f"{MAX_SYMBOLS:,}. Drop columns, or give numbers and dates fewer bins."
        )
    if symbols * values > MAX_CELLS:
        raise InputError(
            f"{symbols:,} distinct rows times {values:,} private values is past the limit of "
            f"{MAX_CELLS:,}. Drop columns, or give numbers and dates fewer bins."
        )


def solve(problem: Problem, goal: Goal, method: Method = "dual") -> Solution:
    """Meet the goal, and check that the answer does."""
    if goal.share is not None and goal.share < problem.least_share - 1e-12:
        raise InputError(f"No mapping leaks a share below {problem.least_share:.4g}.")
    if goal.distortion is not None and goal.distortion < problem.least_distortion - 1e-12:
        raise InputError(f"No mapping has a distortion below {problem.least_distortion:.4g}.")
    if problem.unprotected_share <= goal.share_limit(problem):
        return certify(problem, problem.nearest, None)
    no_room = goal.distortion is not None and goal.distortion <= problem.least_distortion
    if no_room and problem.nearest_is_unique:
        only = certify(problem, problem.nearest, None)
        return replace(only, lower_bound=only.leakage)
    with one_blas_thread():
        found = anneal(problem, goal) if method == "dual" else interior_point(problem, goal)
    share = float((found.leakages / problem.entropies).max())
    if not goal.is_met(problem, share - 1e-12, found.distortion):
        raise HideflowError("The solver's answer is over the budget. Try the other solver.")
    return found


def solve_joint(
    p_xs: ArrayLike,
    distance: ArrayLike,
    *,
    distortion: float | None = None,
    leakage: float | None = None,
    histograms: bool = False,
    solver: Method = "dual",
    tolerance: float = Goal.tolerance,
) -> Solution:
    """min I(S;Y) such that E d(X,Y) ≤ distortion, or min E d(X,Y) such that I(S;Y)/H(S) ≤ leakage.

    `p_xs[x, s]` holds probabilities or counts, and `distance[x, y]` the cost of releasing y for x.
    With both budgets, distortion is minimized, and must come out within its own. `histograms`
    demands P(Y) = P(X). The solver stops at a certified gap of `tolerance` · H(S) bits.

    >>> solution = solve_joint([[0.5, 0], [0, 0.5]], [[0, 1], [1, 0]], distortion=0.11)
    >>> round(solution.leakage, 2)  # 1 - H(0.11)
    0.5
    """
    joint, matrix = np.asarray(p_xs, float), np.asarray(distance, float)
    if joint.ndim != 2 or matrix.ndim != 2 or len(joint) != len(matrix) or not matrix.size:
        raise InputError("p_xs[x, s] and distance[x, y] must be matrices with a row for each x.")
    check_size(max(matrix.shape), joint.shape[1])
    for name, values in (("p_xs", joint), ("distance", matrix)):
        if not (np.isfinite(values).all() and (values >= 0).all()):
            raise InputError(f"{name} must be finite and not negative.")
    if np.count_nonzero(joint.sum(axis=0)) < 2:
        raise InputError("S is constant in p_xs, so there is nothing to hide.")
    budgets = [budget for budget in (leakage, distortion) if budget is not None]
    if not budgets or not all(budget >= 0 for budget in budgets) or not tolerance > 0:
        raise InputError(
            "Give distortion, leakage or both, each at least 0, and a tolerance above 0."
        )
    if solver not in ("dual", "cvxpy"):
        raise InputError('solver must be "dual" or "cvxpy".')
    if histograms and (len(matrix) != matrix.shape[1] or matrix.diagonal().any()):
        raise InputError("histograms needs a square distance with zeros on its diagonal.")

    occurs = joint.sum(axis=1) > 0
    joint = joint[np.ix_(occurs, joint.any(axis=0))] / joint.sum()
    p_x = joint.sum(axis=1)
    reachable = np.flatnonzero(occurs) if histograms else np.arange(matrix.shape[1])
    costs = matrix if occurs.all() else matrix[np.ix_(occurs, reachable)]
    problem = Problem(p_x, (joint / p_x[:, None],), Distance.from_matrix(costs), histograms)
    goal = Goal(leakage, distortion if leakage is None else None, tolerance)
    found = solve(problem, goal, solver)
    if leakage is not None and distortion is not None and found.distortion > distortion:
        raise InputError(f"That leakage needs a distortion of {found.distortion:.4g}.")

    # An x that never occurs goes to its nearest output.
    solved = deterministic(np.flatnonzero(occurs), len(matrix)).T @ found.mapping
    nearest = deterministic(matrix.argmin(axis=1), matrix.shape[1]).multiply(~occurs[:, None])
    mapping = (solved @ deterministic(reachable, matrix.shape[1]) + nearest).tocsr()
    return replace(found, mapping=mapping)
