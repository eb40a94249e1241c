"""OPT4 for one column under any distance: a convex program, by the method of multipliers.

The variables are the square roots of the mapping, in which its geometry is nearly round.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import linprog

from hideflow.arrays import Floats
from hideflow.blind.contraction import contraction, divergences, overlap_gradient
from hideflow.blind.goal import Candidate, Floor, Goal, best_of
from hideflow.blind.quasi_newton import descend
from hideflow.compiled import kernel
from hideflow.errors import InputError

GAP = 3e-4
ROUNDS = 14
STEPS, MORE_STEPS = 40, 80  # in the first round, and for each later one
ROUND_WORK = 3e8  # steps times pairs of inputs times outputs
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
        self.nearest = np.eye(costs.shape[1])[costs.argmin(axis=1)]
        self.betas = np.full((size, size), 0.5)
        self.of_pairs, self.of_rows = np.zeros((size, size)), np.zeros(size)
        self.stiffness = 40 / size

    def steps(self) -> Iterator[tuple[Candidate, Floor]]:
        costs = self.costs
        start = np.exp(-costs) / np.exp(-costs).sum(axis=1, keepdims=True) + self.nearest / 2
        point, scale = np.append(np.sqrt(start / 1.5), 0.5), 0.1
        # The last variable stands in for whichever limit the goal leaves open.
        limit = self.goal.leakage if self.goal.distortion is None else self.goal.distortion
        fixed = costs, self.betas, float(limit or 0), self.goal.distortion is None

        def penalized(at: Floats) -> tuple[float, Floats, Floats, Floats, Floats]:
            return _penalized(at, *fixed, self.of_pairs, self.of_rows, self.stiffness)

        for late in range(ROUNDS):
            steps = min(STEPS + MORE_STEPS * late, 1 + int(ROUND_WORK / costs.size / len(costs)))
            point, scale, _ = descend(lambda at: penalized(at)[:2], point, steps, scale, flat=1e-7)
            matrix, self.of_pairs, self.of_rows = penalized(point)[2:]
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
            growth = np.sqrt((gradient / room).clip(0.01, 100))
            rays = np.maximum(rays / rays.max(axis=0) * growth, 1e-60)
            gradient = overlap_gradient(rays, self.betas, pairs)
        return Floor((pairs.sum() + highest) / rows.sum(), pairs.sum() / rows.sum())


@kernel
def _penalized(
    point: Floats,
    costs: Floats,
    betas: Floats,
    limit: float,
    limits_leakage: bool,
    of_pairs: Floats,
    of_rows: Floats,
    stiffness: float,
) -> tuple[float, Floats, Floats, Floats, Floats]:
    """The augmented Lagrangian and its gradient; the mapping; and the next multipliers."""
    (inputs, outputs), level = costs.shape, point[-1]
    leakage, distortion = (limit, level) if limits_leakage else (level, limit)
    matrix, lengths, rows = np.empty_like(costs), np.zeros(inputs), np.empty(inputs)
    value, thrift, held = level, THRIFT / inputs, 0.0
    for x in range(inputs):
        spent = 0.0
        for y in range(outputs):
            lengths[x] += point[x * outputs + y] ** 2
        for y in range(outputs):
            matrix[x, y] = point[x * outputs + y] ** 2 / lengths[x]
            spent += matrix[x, y] * costs[x, y]
        rows[x] = max(of_rows[x] + stiffness * (spent - distortion), 0)
        value += thrift * spent + rows[x] ** 2 / 2 / stiffness
        held += rows[x] * limits_leakage
    pairs = divergences(matrix, betas, 1e-10)
    for x in range(inputs):
        for other in range(x):
            pairs[x, other] = max(of_pairs[x, other] + stiffness * (pairs[x, other] - leakage), 0)
            value += pairs[x, other] ** 2 / 2 / stiffness
            held += pairs[x, other] * (not limits_leakage)
    slopes, gradient = overlap_gradient(matrix, betas, pairs), np.empty_like(point)
    for x in range(inputs):
        mean = 0.0
        for y in range(outputs):
            slopes[x, y] = (rows[x] + thrift) * costs[x, y] - slopes[x, y]
            mean += matrix[x, y] * slopes[x, y]
        for y in range(outputs):
            at = x * outputs + y
            gradient[at] = 2 * point[at] * (slopes[x, y] - mean) / lengths[x]
    gradient[-1] = 1 - held
    return value, gradient, matrix, pairs, rows
