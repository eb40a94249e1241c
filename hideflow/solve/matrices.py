"""The solver for callers who bring a distribution and a distance of their own."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from hideflow.arrays import Floats
from hideflow.errors import InputError
from hideflow.solve.joint import Method, check_dual_size, solve
from hideflow.solve.problem import Distance, Problem, deterministic
from hideflow.solve.solution import Goal, Solution


def hamming(tuples: ArrayLike) -> Distance:
    """The share of columns in which two of these distinct rows differ, without an n × n matrix."""
    cells = np.asarray(tuples, str)
    if cells.ndim != 2 or not cells.size or len(np.unique(cells, axis=0)) != len(cells):
        raise InputError("hamming takes a table of distinct rows, one for each x.")
    codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in cells.T])
    rows, columns = codes.shape
    return Distance.among(
        codes, np.full(columns, 1 / columns), (None,) * columns, np.zeros(rows, int)
    )


def solve_joint(
    p_xs: ArrayLike,
    distance: ArrayLike | Distance,
    *,
    distortion: float | None = None,
    leakage: float | None = None,
    histograms: bool = False,
    solver: Method = "dual",
    tolerance: float = Goal.tolerance,
) -> Solution:
    """min I(S;Y) given E d(X,Y) ≤ distortion, or min E d(X,Y) given I(S;Y)/H(S) ≤ leakage.

    `p_xs[x, s]` holds probabilities or counts, and `distance[x, y]` the cost of releasing y for x.
    With both budgets, distortion is minimized, and must come out within its own. `histograms`
    demands P(Y) = P(X), or with `hamming` the same of each column. The solver stops at a
    certified gap of `tolerance` · H(S) bits.

    >>> solution = solve_joint([[0.5, 0], [0, 0.5]], [[0, 1], [1, 0]], distortion=0.11)
    >>> round(solution.leakage, 2)  # 1 - H(0.11)
    0.5
    """
    budgets = [budget for budget in (leakage, distortion) if budget is not None]
    if not budgets or not all(budget >= 0 for budget in budgets) or not tolerance > 0:
        raise InputError(
            "Give distortion, leakage or both, each at least 0; and a tolerance over 0."
        )
    if solver not in ("dual", "cvxpy"):
        raise InputError('solver must be "dual" or "cvxpy".')
    joint = _matrix(p_xs, "p_xs")
    costs = distance if isinstance(distance, Distance) else _matrix(distance, "distance")
    inputs, outputs = (len(costs.inputs),) * 2 if isinstance(costs, Distance) else costs.shape
    if len(joint) != inputs:
        raise InputError("p_xs[x, s] and distance[x, y] must each have a row for each x.")
    check_dual_size(max(inputs, outputs), joint.shape[1], "for a certified answer")
    if np.count_nonzero(joint.sum(axis=0)) < 2:
        raise InputError("S is constant in p_xs, so there is nothing to hide.")
    occurs = joint.sum(axis=1) > 0
    joint = joint[np.ix_(occurs, joint.sum(axis=0) > 0)] / joint.sum()

    def solved(among: Distance) -> Solution:
        p_x = joint.sum(axis=1)
        problem = Problem(p_x, (joint / p_x[:, None],), among, histograms)
        found = solve(
            problem, Goal(leakage, distortion if leakage is None else None, tolerance), solver
        )
        if leakage is not None and distortion is not None and found.distortion > distortion:
            raise InputError(f"That leakage needs a distortion of {found.distortion:.4g}.")
        return found

    if isinstance(costs, Distance):
        if not occurs.all():
            raise InputError("With hamming, every x must occur. Leave out the empty rows of p_xs.")
        return solved(costs)
    if histograms and (inputs != outputs or costs.diagonal().any()):
        raise InputError("histograms needs a square distance with zeros on its diagonal.")
    if occurs.all():
        return solved(Distance.from_matrix(costs))

    # An x that never occurs goes to its nearest output.
    reachable = np.flatnonzero(occurs) if histograms else np.arange(outputs)
    found = solved(Distance.from_matrix(costs[np.ix_(occurs, reachable)]))
    placed = deterministic(np.flatnonzero(occurs), inputs).T @ found.mapping
    nearest = deterministic(costs.argmin(axis=1), outputs).multiply(~occurs[:, None])
    return replace(found, mapping=(placed @ deterministic(reachable, outputs) + nearest).tocsr())


def _matrix(values: ArrayLike, name: str) -> Floats:
    matrix = np.asarray(values, float)
    if matrix.ndim != 2 or not matrix.size or not 0 <= matrix.min() <= matrix.max() < np.inf:
        raise InputError(f"{name} must be a matrix, finite and not negative.")
    return matrix
