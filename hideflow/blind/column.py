"""OPT4 for one column: a closed form where every change costs the same, else a convex program."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hideflow.arrays import Floats
from hideflow.blind.channel import Channel
from hideflow.blind.contraction import local_epsilon
from hideflow.blind.goal import Floor, Goal, Solution
from hideflow.blind.worst_case import solve_worst_case
from hideflow.errors import InputError

MAX_UNEVEN = 128
SKETCH_POINTS = np.array([0, 0.1, 0.25, 0.45, 0.7, 1])  # values of sqrt(η)
SKETCH_GAP = 5e-3


def response_leakage(keep: float, values: float) -> float:
    """η of keeping a value with this chance, and else drawing evenly from all of them."""
    return keep**2 / (keep + 2 * (1 - keep) / values) if keep and values > 1 else 0.0


def response_keep(leakage: Floats | float, values: float) -> Floats:
    """The inverse of `response_leakage`."""
    half = leakage * (0.5 - 1 / values)
    return np.asarray(np.minimum(half + np.sqrt(half**2 + 2 * leakage / values), 1))


@dataclass(frozen=True)
class Domain:
    """A column's possible values. A table of None is the Hamming distance."""

    size: int
    table: Floats | None = None

    def __post_init__(self) -> None:
        if self.change is None and self.size > MAX_UNEVEN:
            raise InputError(
                f"A domain of {self.size:,} values is past the limit of {MAX_UNEVEN} for any "
                'distance but Hamming. Use fewer values or bins, or distance = "hamming".'
            )

    @cached_property
    def change(self) -> float | None:
        """The cost of every change, if all cost the same."""
        if self.table is None:
            return 1.0
        cost, is_square = float(self.table.max()), self.table.shape == (self.size, self.size)
        return cost if is_square and (self.table == cost * (1 - np.eye(self.size))).all() else None

    @property
    def scattered(self) -> float:
        """The worst distortion of an even draw from the domain."""
        return 1 - 1 / self.size if self.table is None else float(self.table.mean(axis=1).max())

    def solve(self, goal: Goal) -> Solution[Channel]:
        if self.change is None:
            assert self.table is not None
            found, floor = solve_worst_case(self.table, goal)
            solution = Solution.above(
                floor, Channel.of(found.matrix), found.leakage, found.distortion
            )
            return replace(solution, epsilon=local_epsilon(found.matrix))
        if goal.distortion is None:
            keep = float(response_keep(goal.leakage or 0, self.size)) * (self.size > 1)
        else:
            keep = 1 - goal.distortion / self.scattered if goal.distortion < self.scattered else 0
        leakage, distortion = response_leakage(keep, self.size), (1 - keep) * self.scattered
        epsilon = float(np.log1p(keep * self.size / (1 - keep))) if keep < 1 else np.inf
        channel = Channel.keeping(keep, np.full(self.size, 1 / self.size))
        return Solution(channel, leakage, leakage, distortion, distortion, epsilon)

    def sketch(self, leakages: Floats) -> Floats:
        """About the least distortion for each η."""
        if self.change is not None:
            return (1 - response_keep(leakages, self.size)) * self.scattered
        from scipy.interpolate import PchipInterpolator

        distortions = [found for found, _ in self._sketched]
        return np.asarray(PchipInterpolator(SKETCH_POINTS, distortions)(np.sqrt(leakages)))

    def least_distortion(self, leakage: float) -> float:
        """A proved limit, for this η."""
        if self.change is not None:
            return float(self.sketch(np.array(leakage)))
        return max(0, *(floor.least_distortion(leakage) for _, floor in self._sketched))

    @cached_property
    def _sketched(self) -> list[tuple[float, Floor]]:
        assert self.table is not None
        goals = [Goal(leakage=root**2) for root in SKETCH_POINTS]
        answers = [solve_worst_case(self.table, goal, SKETCH_GAP) for goal in goals]
        return [(found.distortion, floor) for found, floor in answers]
