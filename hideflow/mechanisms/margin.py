"""What a mapping leaks, with room for error in the estimate and for chance in the audit."""

from dataclasses import dataclass, replace

import numpy as np

from hideflow.arrays import Floats, SparseMatrix
from hideflow.estimate.conditional import Estimate
from hideflow.guarantee import Leakage
from hideflow.information import NATS_PER_BIT
from hideflow.solve.problem import Problem
from hideflow.table.encoded import Encoded

# Simulated errors leave out what the models cannot express, so their effect is doubled.
MARGIN_FACTOR = 2.0
STANDARD_ERRORS = 2.0  # room for the chance in the draws and in the audit


@dataclass(frozen=True)
class Margin:
    table: Encoded
    estimate: Estimate
    problem: Problem
    rows: int  # that the audit will measure

    def extra(self, mapping: SparseMatrix) -> Floats:
        """How many more bits of each secret may leak, because P(S|X) is only estimated."""
        leakages = [
            replace(self.problem, secrets=by_secret(self.table, [chances])).leakages(mapping)
            for chances in self.estimate.alternatives()
        ]
        excess = np.mean(leakages, axis=0) - self.problem.leakages(mapping)
        return np.asarray(MARGIN_FACTOR * np.maximum(excess, 0))

    def projected(self, bits: Floats, extra: Floats) -> float:
        """The share that an audit's upper limit should stay under."""
        # One row's log-likelihood gain has a variance of about twice its mean, in nats.
        chance = STANDARD_ERRORS * np.sqrt(2 * bits / NATS_PER_BIT / self.rows)
        return float(((bits + extra + chance) / self.problem.entropies).max())

    def described(self, bits: Floats, extra: Floats) -> list[Leakage]:
        problem = self.problem
        unprotected = problem.leakages(problem.nearest)
        return [
            Leakage(
                secret=secret.name,
                entropy_bits=problem.entropies[k],
                unprotected_bits=unprotected[k],
                floor_bits=problem.floors[k],
                bits=bits[k],
                share=bits[k] / problem.entropies[k],
                share_with_margin=(bits[k] + extra[k]) / problem.entropies[k],
            )
            for k, secret in enumerate(self.table.secrets)
        ]


def by_secret(table: Encoded, scenarios: list[Floats]) -> tuple[Floats, ...]:
    """With several scenarios M, the secret is (S, M), and I(S, M; Y) is their mean leakage."""
    return tuple(
        np.hstack([chances @ secret.merge for chances in scenarios]) / len(scenarios)
        for secret in table.secrets
    )


def rounded_up(figure: float) -> str:
    """To two digits, so that a user can paste it."""
    step = 10 ** (np.floor(np.log10(max(figure, 1e-9))) - 1)
    return f"{min(np.ceil(figure / step) * step, 1):.2g}"
