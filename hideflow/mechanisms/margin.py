"""What a mapping leaks, with room for error in the estimate and for chance in the audit."""

from dataclasses import dataclass, replace
from functools import cached_property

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
SURVIVING_ERROR = 0.6


@dataclass(frozen=True)
class Margin:
    table: Encoded
    estimate: Estimate
    problem: Problem
    rows: int  # that the audit will measure

    def extra(self, mapping: SparseMatrix) -> Floats:
        """How many more bits of each secret may leak, because P(S|X) is only estimated."""
        problem = self.problem
        tables = [
            secret for secrets in (problem.secrets, *self._alternatives) for secret in secrets
        ]
        bits = problem.leakages_of(tables, mapping)
        bits = bits.reshape(problem.observers, -1, len(problem.secrets))
        excess = bits[:, 1:].mean(axis=1) - bits[:, 0]
        extra = MARGIN_FACTOR * np.maximum(excess, 0)
        # Where a value is missing for some kinds of row more than others, the rest may leak more.
        for k, recorded in self._among_recorded.items():
            shares = recorded.leakages(mapping) / recorded.entropies
            extra[:, k] += np.maximum(shares * problem.entropies[k] - bits[:, 0, k], 0)
        return np.asarray(extra.ravel())

    def likely_extra(self) -> Floats:
        """A guess that usually saves a solve: a fixed part of the error survives a mapping."""
        p_x = self.problem.p_x
        errors = [
            [
                (p_x @ (other - secret) ** 2 / (p_x @ secret)).sum() / 2 / NATS_PER_BIT
                for other, secret in zip(others, self.problem.secrets, strict=True)
            ]
            for others in self._alternatives
        ]
        extra = MARGIN_FACTOR * SURVIVING_ERROR * np.mean(errors, axis=0)
        return np.tile(extra, self.problem.observers)

    def share_for(self, projected: float, extra: Floats) -> float:
        """About the computed share that comes to `projected` with its margin."""
        share = projected
        for _ in range(3):
            share += projected - self.projected(max(share, 0) * self.problem.entropies, extra)
        return share

    def projected(self, bits: Floats, extra: Floats) -> float:
        """The share that an audit's upper limit should stay under."""
        # One row's log-likelihood gain has a variance of about twice its mean, in nats.
        chance = STANDARD_ERRORS * np.sqrt(2 * bits / NATS_PER_BIT / self._audited)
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
            for k, secret in enumerate(self.table.all_secrets)
        ]

    @cached_property
    def _alternatives(self) -> list[tuple[Floats, ...]]:
        return [by_secret(self.table, [chances]) for chances in self.estimate.alternatives()]

    @cached_property
    def _among_recorded(self) -> dict[int, Problem]:
        """For each partly missing secret, the problem of the rows that have it."""
        problem, found = self.problem, {}
        for k, secret in enumerate(self.table.all_secrets):
            if (secret.of_label < 0).any():
                mass = problem.p_x * (self.estimate.chances @ (secret.of_label >= 0))
                found[k] = replace(problem, p_x=mass / mass.sum(), secrets=(problem.secrets[k],))
        return found

    @cached_property
    def _audited(self) -> Floats:
        """For each leakage, the rows that have its secret on record."""
        table = self.table
        recorded = [(secret.of_label[table.labels] >= 0).mean() for secret in table.all_secrets]
        return np.tile(self.rows * np.array(recorded), self.problem.observers)


def by_secret(table: Encoded, scenarios: list[Floats]) -> tuple[Floats, ...]:
    """With several scenarios M, the secret is (S, M), and I(S, M; Y) is their mean leakage."""
    return tuple(
        np.hstack([secret.chances(chances) for chances in scenarios]) / len(scenarios)
        for secret in table.all_secrets
    )


def value_count(table: Encoded) -> int:
    """The columns that `by_secret` gives for one scenario, in all."""
    return sum(int(secret.of_label.max()) + 1 for secret in table.all_secrets)


def rounded_up(figure: float) -> str:
    """To two digits, so that a user can paste it."""
    step = 10 ** (np.floor(np.log10(max(figure, 1e-9))) - 1)
    return f"{min(np.ceil(figure / step) * step, 1):.2g}"
