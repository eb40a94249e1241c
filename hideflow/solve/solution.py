"""What a solver is asked for, and what it answers."""

from dataclasses import dataclass

from hideflow.arrays import Floats, SparseMatrix
from hideflow.solve.problem import Problem

# Leakage cannot be driven to exactly nothing in floating point. This share counts as none.
ZERO_SHARE = 1e-5
DISTORTION_SLACK = 1e-9


@dataclass(frozen=True)
class Goal:
    """Either the least distortion within `share`, or the least share within `distortion`.

    A share is the largest I(S;Y)/H(S) among the secrets.
    """

    share: float | None = None
    distortion: float | None = None
    tolerance: float = 4.5e-4  # the certified gap to reach, as a share

    def is_met(self, problem: Problem, share: float, distortion: float) -> bool:
        if self.distortion is not None:
            return distortion <= self.distortion + DISTORTION_SLACK * problem.distance.unit
        return share <= self.share_limit(problem)

    def share_limit(self, problem: Problem) -> float:
        return max(self.share or 0, problem.least_share + ZERO_SHARE)


@dataclass(frozen=True)
class Solution:
    """A mapping P(y|x), with figures computed from it and bounds certified by the dual.

    `leakage` is I(S;Y) in bits; with several secrets, of the one with the largest share.
    No mapping of this distortion or less has that share below `lower_bound` / H(S), and no
    mapping of this share or less distorts less than `distortion_bound`.
    """

    mapping: SparseMatrix
    leakage: float
    lower_bound: float
    distortion: float
    distortion_bound: float
    leakages: Floats
    by_descent: bool = False  # the bounds are then only the trivial ones

    @property
    def gap(self) -> float:
        return self.leakage - self.lower_bound
