"""Turning a mapping and a point of the dual into a checked solution."""

from dataclasses import dataclass

import numpy as np

from hideflow.arrays import Floats, SparseMatrix
from hideflow.information import NATS_PER_BIT
from hideflow.solve.problem import Problem
from hideflow.solve.solution import Solution


@dataclass(frozen=True)
class Certificate:
    """Every mapping obeys E d + Σ_secrets beta · I(S; Y | block) ≥ bound, in nats."""

    problem: Problem
    beta: Floats
    bound: float

    @property
    def exchange_rate(self) -> float:
        """The distortion that a unit of share is worth."""
        return float(self.beta @ self.problem.entropies) * NATS_PER_BIT

    def least_distortion(self, share: float) -> float:
        floors = float(self.beta @ self.problem.floors) * NATS_PER_BIT
        return self.bound + floors - share * self.exchange_rate

    def least_share(self, distortion: float) -> float:
        dual = (self.least_distortion(0) - distortion) / self.exchange_rate
        return max(dual, self.problem.least_share)


def certify(problem: Problem, mapping: SparseMatrix, proof: Certificate | None) -> Solution:
    """Compute every figure from the mapping itself. No proof means that it is the nearest one."""
    leakages, distortion = problem.leakages(mapping), problem.distortion(mapping)
    shares = leakages / problem.entropies
    worst = int(np.argmax(shares))
    least_share, least_distortion = problem.least_share, problem.least_distortion
    if proof is not None:
        least_share = proof.least_share(distortion)
        least_distortion = max(least_distortion, proof.least_distortion(shares[worst]))
    return Solution(
        mapping,
        leakage=float(leakages[worst]),
        lower_bound=float(least_share * problem.entropies[worst]),
        distortion=distortion,
        distortion_bound=float(least_distortion),
        leakages=leakages,
    )
