"""OPT4 for one column under any distance: a convex program, by the method of multipliers.

The variables are the square roots of the mapping, in which its geometry is nearly round.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import linprog, minimize

from hideflow.arrays import Floats
from hideflow.blind.contraction import contraction, divergences, overlap_gradient
from hideflow.blind.goal import Candidate, Floor, Goal, best_of
from hideflow.errors import InputError
from hideflow.solve.problem import deterministic

GAP = 3e-4
ROUNDS = 14
STEPS = 150
SETTLING_STEPS = 40
# Among mappings of the same worst distortion, this prefers the least mean distortion.
THRIFT = 1e-3
NEGLIGIBLE = 1e-7


def solve_worst_case(
    distance: Floats, goal: Goal, tolerance: float = GAP
) -> tuple[Candidate, Floor]:
    """The distortion is the largest, over x, of the mean distance from x to its release."""
    least = float(distance.min(axis=1).max())
    if goal.distortion is not None and goal.distortion < least - 1e-12:
        raise InputError(f"No mapping has a distortion below {least:.4g}.")
    pool = _minimax_pool(distance)
    unit = float((distance @ pool).max())
    if goal.leakage == 0 or unit <= max(goal.distortion or 0, least) + 1e-12:
        return Candidate(np.tile(pool, (len(distance), 1)), 0.0, unit), Floor.of_silence(unit)
    if goal.distortion is not None:
        goal = Goal(distortion=max(goal.distortion, least) / unit)
    program = _Program(distance / unit, goal, pool)
    if goal.distortion == 0 or (goal.leakage or 0) >= contraction(program.nearest):
        found, floor = program.within_goal(program.nearest), Floor(least / unit)
    else:
        found, floor = best_of(program.steps(), goal, tolerance)
    return (
        Candidate(found.matrix, found.leakage, unit * found.distortion),
        Floor(unit * floor.intercept, unit * floor.slope),
    )


def _minimax_pool(distance: Floats) -> Floats:
    """The one distribution of outputs whose farthest input is nearest."""
    inputs, outputs = distance.shape
    found = linprog(
        np.append(np.zeros(outputs), 1),
        A_ub=np.column_stack([distance / (distance.max() or 1), -np.ones(inputs)]),
        b_ub=np.zeros(inputs),
        A_eq=[np.append(np.ones(outputs), 0)],
        b_eq=[1],
    )
    pool = np.maximum(np.asarray(found.x)[:-1], 0)
    return np.asarray(pool / pool.sum())


class _Program:
    def __init__(self, costs: Floats, goal: Goal, pool: Floats) -> None:
        self.costs, self.goal, self.pool, size = costs, goal, pool, len(costs)
        self.nearest = deterministic(costs.argmin(axis=1), costs.shape[1]).toarray()
        self.betas = np.full((size, size), 0.5)
        self.of_pairs, self.of_rows = np.zeros((size, size)), np.zeros(size)
        self.stiffness = 10 / size

    def steps(self) -> Iterator[tuple[Candidate, Floor]]:
        costs = self.costs
        start = np.exp(-costs) / np.exp(-costs).sum(axis=1, keepdims=True) + self.nearest / 2
        point = np.append(np.sqrt(start / 1.5), 0.5)
        for _ in range(ROUNDS):
            options: Any = {"maxiter": STEPS, "ftol": 1e-13, "gtol": 1e-9}
            point = minimize(self._penalized, point, jac=True, method="L-BFGS-B", options=options).x
            matrix = point[:-1].reshape(costs.shape) ** 2
            matrix /= matrix.sum(axis=1, keepdims=True)
            self.of_pairs, self.of_rows = self._multipliers(matrix, point[-1])
            yield self.within_goal(matrix), self._floor(matrix)
            # An output that fell out of use could otherwise never come back.
            point[:-1] = np.sqrt(matrix + 1e-6 / costs.shape[1]).ravel()
            self.stiffness *= 1.5

    def within_goal(self, matrix: Floats) -> Candidate:
        matrix = np.where(matrix.max(axis=0) > NEGLIGIBLE, matrix, 0)
        matrix /= matrix.sum(axis=1, keepdims=True)
        if self.goal.distortion is None:
            share = min((self.goal.leakage or 0) / (contraction(matrix) + 1e-12), 1)
            matrix = matrix if share > 1 - 1e-11 else share * matrix + (1 - share) * self.pool
        else:
            spent, least = (matrix * self.costs).sum(axis=1), self.costs.min(axis=1)
            room = np.maximum(self.goal.distortion - least, 0)
            shares = np.minimum(room / np.maximum(spent - least, 1e-100), 1)[:, None]
            matrix = shares * matrix + (1 - shares) * self.nearest
        return Candidate(matrix, contraction(matrix), (matrix * self.costs).sum(axis=1).max())

    def _multipliers(self, matrix: Floats, level: float) -> tuple[Floats, Floats]:
        """`level` stands in for whichever limit the goal leaves open."""
        leakage, distortion = (
            level if limit is None else limit for limit in (self.goal.leakage, self.goal.distortion)
        )
        over = divergences(matrix, self.betas, 1e-10) - leakage
        spent = (matrix * self.costs).sum(axis=1)
        return (
            np.tril(np.maximum(self.of_pairs + self.stiffness * over, 0), -1),
            np.maximum(self.of_rows + self.stiffness * (spent - distortion), 0),
        )

    def _penalized(self, point: Floats) -> tuple[float, Floats]:
        roots = point[:-1].reshape(self.costs.shape)
        lengths = (roots**2).sum(axis=1, keepdims=True)
        matrix, thrift = roots**2 / lengths, THRIFT / len(roots)
        pairs, rows = self._multipliers(matrix, point[-1])
        value = point[-1] + thrift * np.vdot(matrix, self.costs)
        value += (np.vdot(pairs, pairs) + rows @ rows) / 2 / self.stiffness
        slopes = (rows + thrift)[:, None] * self.costs - overlap_gradient(matrix, self.betas, pairs)
        slopes -= (matrix * slopes).sum(axis=1, keepdims=True)
        held = rows if self.goal.distortion is None else pairs
        return value, np.append(2 * roots * slopes / lengths, 1 - held.sum())

    def _floor(self, matrix: Floats) -> Floor:
        """From a tangent of the divergences, which may touch at any positive column for each y.

        The mapping's own columns will do, except that those of unused outputs need settling.
        """
        pairs, rows = self.of_pairs, self.of_rows + THRIFT / len(matrix)
        priced, rays = rows[:, None] * self.costs, matrix + 1e-30
        gradient = overlap_gradient(rays, self.betas, pairs)
        room = np.maximum(priced - (matrix * (priced - gradient)).sum(axis=1, keepdims=True), 1e-30)
        highest = -np.inf
        for _ in range(SETTLING_STEPS):
            highest = max(highest, (priced - gradient).min(axis=1).sum())
            rays = np.maximum(rays / rays.max(axis=0) * np.sqrt(gradient / room), 1e-9)
            gradient = overlap_gradient(rays, self.betas, pairs)
        return Floor((pairs.sum() + highest) / rows.sum(), pairs.sum() / rows.sum())
