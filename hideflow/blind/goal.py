"""What these solvers are asked for, what proves an answer good, and what they answer."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from hideflow.arrays import Floats

Mapping = TypeVar("Mapping")


@dataclass(frozen=True)
class Goal:
    """Either the least distortion within `leakage`, or the least leakage within `distortion`.

    Leakage is ρ² in OPT3 and η in OPT4.
    """

    leakage: float | None = None
    distortion: float | None = None


@dataclass(frozen=True)
class Floor:
    """Every mapping has distortion ≥ intercept − slope · leakage."""

    intercept: float = 0.0
    slope: float = 0.0

    @classmethod
    def of_silence(cls, distortion: float) -> "Floor":
        """Given the least distortion that leaks nothing. So steep, it says no more than that."""
        return cls(distortion, distortion * 1e30)

    def least_distortion(self, leakage: float) -> float:
        return self.intercept - self.slope * leakage

    def least_leakage(self, distortion: float) -> float:
        return max(self.intercept - distortion, 0) / self.slope if self.slope > 0 else 0.0


@dataclass(frozen=True)
class Solution(Generic[Mapping]):
    """A mapping P(y|x) and its figures. `leakage` is ρ² in OPT3 and η in OPT4.

    No mapping of this distortion or less leaks less than `lower_bound`, and no mapping of this
    leakage or less distorts less than `distortion_bound`. `epsilon`, in OPT4 alone, is the local
    differential privacy that the mapping also gives.
    """

    mapping: Mapping
    leakage: float
    lower_bound: float
    distortion: float
    distortion_bound: float
    epsilon: float | None = None

    @classmethod
    def above(
        cls, floor: Floor, mapping: Mapping, leakage: float, distortion: float
    ) -> "Solution[Mapping]":
        lower_bound = min(floor.least_leakage(distortion), leakage)
        least = min(max(floor.least_distortion(leakage), 0), distortion)
        return cls(mapping, float(leakage), float(lower_bound), float(distortion), float(least))

    @property
    def gap(self) -> float:
        return self.leakage - self.lower_bound

    @property
    def correlation(self) -> float:
        return float(self.leakage**0.5)


@dataclass(frozen=True)
class Candidate:
    """A mapping that meets the goal."""

    matrix: Floats
    leakage: float
    distortion: float


def best_of(
    steps: Iterable[tuple[Candidate, Floor]], goal: Goal, tolerance: float
) -> tuple[Candidate, Floor]:
    """Follow a solver until its best mapping is within `tolerance` of its best floor."""

    def value(candidate: Candidate) -> float:
        return candidate.distortion if goal.distortion is None else candidate.leakage

    def bound(floor: Floor) -> float:
        if goal.distortion is None:
            return floor.least_distortion(goal.leakage or 0)
        return floor.least_leakage(goal.distortion)

    steps = iter(steps)
    best, highest = next(steps)
    for candidate, floor in steps:
        best, highest = min(best, candidate, key=value), max(highest, floor, key=bound)
        if value(best) - bound(highest) <= tolerance:
            break
    return best, highest
