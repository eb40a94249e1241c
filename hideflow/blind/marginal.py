"""OPT3: the best trade of ρ²(X;Y) against distortion, when only P(X) is known."""

from itertools import chain

import numpy as np

from hideflow.arrays import Floats
from hideflow.blind.channel import Channel
from hideflow.blind.correlation import squared_correlation, squared_correlation_through
from hideflow.blind.features import feature_steps
from hideflow.blind.goal import Candidate, Floor, Goal, Solution, best_of
from hideflow.blind.redraw import best_redraw, by_column, resample
from hideflow.compiled import one_blas_thread
from hideflow.errors import InputError
from hideflow.solve.problem import Distance

MAX_FINE, FINE_GAP = 80, 5e-5
MAX_EXACT, COARSE_GAP = 512, 2e-3
MERGED_VALUES = 32
NEGLIGIBLE = 1e-9


def solve_tuples(
    p_x: Floats, distance: Distance, goal: Goal, *, histograms: bool = False
) -> Solution[Channel]:
    """Where the outputs are the inputs, each with a chance above 0 and no distance to itself."""
    with one_blas_thread():
        if histograms:
            keep, distortion = resample(p_x, distance, goal)
            floor = _histogram_floor(p_x, distance, keep)
            return Solution.above(floor, Channel.keeping(keep, p_x), keep**2, distortion)
        if len(p_x) <= MAX_EXACT:
            found, floor = solve_matrix(p_x, distance.matrix(), goal)
            return Solution.above(floor, Channel.of(found.matrix), found.leakage, found.distortion)
        channel, distortion = best_redraw(p_x, distance, goal)
        leakage = squared_correlation_through(p_x, channel)
        return Solution.above(_column_floor(p_x, distance, leakage), channel, leakage, distortion)


def solve_matrix(p_x: Floats, distance: Floats, goal: Goal) -> tuple[Candidate, Floor]:
    """The semidefinite program itself, for up to MAX_EXACT symbols."""
    least = float(p_x @ distance.min(axis=1))
    if goal.distortion is not None and goal.distortion < least - 1e-12:
        raise InputError(f"No mapping has a distortion below {least:.4g}.")
    # From here, 0 is the least distortion, and 1 that of releasing nothing.
    costs = distance - distance.min(axis=1, keepdims=True)
    unit = float((p_x @ costs).min()) or 1.0
    if goal.distortion is not None:
        goal = Goal(distortion=max(goal.distortion - least, 0) / unit)
    found, floor = _Scaled(p_x, costs / unit, goal).solve()
    return (
        Candidate(found.matrix, found.leakage, least + unit * found.distortion),
        Floor(least + unit * floor.intercept, unit * floor.slope),
    )


class _Scaled:
    def __init__(self, p_x: Floats, costs: Floats, goal: Goal) -> None:
        self.p_x, self.costs, self.goal = p_x, costs, goal
        self.nearest = np.eye(costs.shape[1])[costs.argmin(axis=1)]

    def solve(self) -> tuple[Candidate, Floor]:
        p_x, costs, goal = self.p_x, self.costs, self.goal
        constant = 0 * costs + (np.arange(costs.shape[1]) == (p_x @ costs).argmin())
        silent, unchanged = self._measured(constant), self._measured(self.nearest)
        if goal.leakage == 0 or silent.distortion <= (goal.distortion or 0):
            return silent, Floor.of_silence(silent.distortion)
        if unchanged.leakage <= (goal.leakage or 0) + 1e-12:
            return unchanged, Floor()
        if goal.distortion == 0 and np.count_nonzero(costs == 0) == len(costs):
            return unchanged, Floor(unchanged.leakage, 1)  # exact here, where there is no choice
        resampled = np.tile(p_x @ self.nearest, (len(p_x), 1))
        start = self._within_goal(self.nearest if goal.distortion is None else resampled)
        gap = FINE_GAP if len(costs) <= MAX_FINE else COARSE_GAP
        steps = feature_steps(p_x, costs, goal, start, gap)
        checked = ((self._within_goal(matrix), floor) for matrix, floor in steps)
        return best_of(chain([(start, Floor())], checked), goal, gap)

    def _measured(self, matrix: Floats) -> Candidate:
        joint = self.p_x[:, None] * matrix
        return Candidate(matrix, squared_correlation(joint), float(np.vdot(joint, self.costs)))

    def _within_goal(self, matrix: Floats) -> Candidate:
        matrix = np.where(matrix > NEGLIGIBLE, matrix, 0)
        matrix /= matrix.sum(axis=1, keepdims=True)
        if self.goal.distortion is None:
            # Redrawing a share of the rows from P(Y) lowers ρ by exactly that share.
            value, limit = self._measured(matrix).leakage ** 0.5, (self.goal.leakage or 0) ** 0.5
            other = self.p_x @ matrix
        else:
            value, limit = self.p_x @ (matrix * self.costs).sum(axis=1), self.goal.distortion
            # Where several outputs are nearest, they keep their proportions.
            other = matrix * (self.costs == 0) + NEGLIGIBLE * self.nearest
            other /= other.sum(axis=1, keepdims=True)
        share = 1.0 if value <= limit else limit / value * (1 - 1e-12)
        return self._measured(share * matrix + (1 - share) * other)


def _column_floor(p_x: Floats, distance: Distance, leakage: float) -> Floor:
    """No column is more correlated with its release than the tuple is, so their floors add up."""
    parts = []
    for _, table, _, mass in by_column(distance, p_x):
        chances, costs = _merged(mass, table)
        floor = solve_matrix(chances, costs, Goal(leakage=round(leakage, 9)))[1]
        parts.append((floor.intercept, floor.slope))
    return Floor(*distance.weights @ np.array(parts))


def _merged(chances: Floats, table: Floats | None) -> tuple[Floats, Floats]:
    """An easier problem: fewer values, as near to each other as their nearest members."""
    order = np.argsort(-chances, kind="stable")
    count = min(int(np.count_nonzero(chances)), MERGED_VALUES)
    groups = np.argsort(order) % count
    if table is None:
        return np.bincount(groups, chances).astype(float), 1 - np.eye(count)
    groups = (table[:, order[:count]] - NEGLIGIBLE * np.eye(count)[groups]).argmin(axis=1)
    used = np.unique(groups)
    rows = np.array([table[groups == group].min(axis=0) for group in used])
    costs = np.array([rows[:, groups == group].min(axis=1) for group in used]).T
    return np.bincount(groups, chances)[used].astype(float), costs


def _histogram_floor(p_x: Floats, distance: Distance, correlation: float) -> Floor:
    """Where each column keeps its distribution, distortion ≥ E d(X, X') − ρ ‖centred d‖₁.

    Keep-or-resample meets this whenever d is a squared Euclidean distance in some space, as the
    Hamming, absolute, squared and hierarchy distances are.
    """
    apart = norm = 0.0
    for weight, table, _, p in by_column(distance, p_x):
        if table is None:
            apart, norm = apart + weight * float(1 - p @ p), norm + weight * float(1 - p @ p)
            continue
        centred = table - p @ table - (table @ p)[:, None] + p @ table @ p
        apart += weight * float(p @ table @ p)
        norm += weight * float(np.linalg.norm(np.sqrt(np.outer(p, p)) * centred, "nuc"))
    # ρ ≤ (ρ² + c²) / 2c for any c, with equality at ρ = c.
    touching = max(correlation, NEGLIGIBLE)
    return Floor(apart - norm * touching / 2, norm / touching / 2)
