"""Choosing P(Y|X) so that the budget holds despite errors of estimation."""

from dataclasses import dataclass, replace

import numpy as np

from hideflow.arrays import Flags, Floats, SparseMatrix
from hideflow.errors import InputError
from hideflow.estimate.batch import batch_distribution
from hideflow.estimate.conditional import Estimate
from hideflow.guarantee import Guarantee, Leakage
from hideflow.information import NATS_PER_BIT
from hideflow.policy.budget import Budget
from hideflow.policy.mapping import MappingOptions
from hideflow.progress import progress
from hideflow.solve.certificate import certify
from hideflow.solve.joint import solve
from hideflow.solve.problem import Problem
from hideflow.solve.solution import Goal, Solution
from hideflow.table.encoded import Encoded

# Simulated errors leave out what the models cannot express, so their effect is doubled.
MARGIN_FACTOR = 2.0
STANDARD_ERRORS = 2.0  # room for the chance in the draws and in the audit
SURVIVING_ERROR = 0.6
MAX_SOLVES = 5
CLOSE_ENOUGH = 0.9
LEAST_TARGET = 0.1  # of the budget above the floor; past that, distortion buys almost nothing
SCENARIO_REACH = 2.0  # they cut the margin to about a half at best
ZERO_DOUBT = 0.025  # the most margin that a budget of 0 may leave
SCENARIO_TOLERANCE = 0.002
MAX_SCENARIOS = 24
MAX_SCENARIO_CELLS = 200_000


@dataclass(frozen=True)
class Plan:
    mapping: SparseMatrix
    guarantee: Guarantee
    projected: float  # the share that an audit's upper limit should stay under


def plan(
    table: Encoded, estimate: Estimate, budget: Budget, options: MappingOptions, new: Flags
) -> Plan:
    """The mapping is chosen for the distribution and the number of the `new` rows."""
    planner = _Planner(table, estimate, options, new)
    if budget.leakage is None:
        return planner.least_leakage(budget.distortion or 0)
    chosen = planner.least_distortion(budget.leakage)
    expected = chosen.guarantee.distortion or 0
    needed = expected + planner.chance_in(expected)
    if budget.distortion is not None and needed > budget.distortion:
        reachable = planner.least_leakage(budget.distortion).projected
        raise InputError(
            f"The two budgets cannot both be met. leakage = {budget.leakage:g} needs distortion = "
            f"{_up(needed)}, and distortion = {budget.distortion:g} reaches leakage = "
            f"{_up(reachable)}. Raise one of them."
        )
    return chosen


class _Planner:
    def __init__(
        self, table: Encoded, estimate: Estimate, options: MappingOptions, new: Flags
    ) -> None:
        self.table, self.estimate, self.options = table, estimate, options
        self.rows = int(new.sum()) or table.rows
        self.problem = Problem(
            batch_distribution(table, new),
            self._secrets([estimate.chances]),
            table.distance,
            options.histograms,
        )

    def chance_in(self, distortion: float) -> float:
        """How far the file's distortion, which is what the gate reads, may pass the expected."""
        step = self.table.distance.weights.max()
        return float((STANDARD_ERRORS + 1) * np.sqrt(distortion * step / self.rows))

    def least_leakage(self, distortion: float) -> Plan:
        aim = max(distortion - self.chance_in(distortion), distortion / 2)
        return self._solve(self.problem, Goal(distortion=aim))

    def least_distortion(self, budget: float) -> Plan:
        problem = self.problem
        untouched = self._assess(certify(problem, problem.nearest, None))
        if untouched.projected <= budget:
            return untouched
        if budget == 0 and not self.table.keep:
            return self._vouched(self._solve(problem, Goal(share=0)), budget, ZERO_DOUBT)
        floor = self._projected(problem.floors, self._margins(problem.by_block))
        if floor >= budget:
            kept = ", ".join(repr(column.name) for column in self.table.keep)
            raise InputError(
                f"leakage = {budget:g} cannot be met: the kept columns ({kept}) alone leak up to "
                f"{_up(floor)}. Raise the budget above that, or move some of them to public."
            )
        best = self._search(problem, budget, self._first_target(budget))
        count = min(MAX_SCENARIOS, MAX_SCENARIO_CELLS // np.hstack(problem.secrets).size)
        if (
            budget < best.projected < SCENARIO_REACH * budget
            and count > 1
            and self.options.solver == "dual"
        ):
            # The estimate's error alone breaks the budget, so hide the secret under many estimates.
            progress.info("The table is small for this budget, so solving takes longer.")
            scenarios = self._secrets(self.estimate.scenarios(self.table, count))
            robust = replace(problem, secrets=scenarios, scales=problem.entropies)
            first = robust.least_share + (budget - floor) / 3
            best = min(best, self._search(robust, budget, first), key=lambda p: p.projected)
        return self._vouched(best, budget, budget)

    def _vouched(self, best: Plan, budget: float, limit: float) -> Plan:
        if best.projected > limit:
            raise InputError(
                f"leakage = {budget:g} cannot be vouched for: {self.rows:,} rows leave too "
                f"much doubt about what the columns give away. About {_up(best.projected * 1.1)} "
                "is reachable. Raise the budget, add rows, or release fewer or coarser columns."
            )
        return best

    def _first_target(self, budget: float) -> float:
        """A guess that usually saves a solve: a fixed part of the error survives a mapping."""
        p_x, secrets = self.problem.p_x, self.problem.secrets
        errors = [
            [
                (p_x @ (other - secret) ** 2 / (p_x @ secret)).sum() / 2 / NATS_PER_BIT
                for other, secret in zip(self._secrets([chances]), secrets, strict=True)
            ]
            for chances in self.estimate.alternatives()
        ]
        margins = MARGIN_FACTOR * SURVIVING_ERROR * np.mean(errors, axis=0)
        aim = target = budget * (1 + CLOSE_ENOUGH) / 2
        for _ in range(3):
            target += aim - self._projected(max(target, 0) * self.problem.entropies, margins)
        return target

    def _search(self, problem: Problem, budget: float, target: float) -> Plan:
        """The least distorting plan found within the budget, or else the one nearest to it."""
        floor = problem.least_share
        lowest, aim = floor + LEAST_TARGET * max(budget - floor, 0), budget * (1 + CLOSE_ENOUGH) / 2
        tried: list[tuple[float, Plan]] = []
        for _ in range(MAX_SOLVES):
            target = float(np.clip(target, lowest, max(problem.unprotected_share, lowest)))
            if any(target == earlier for earlier, _ in tried):
                break
            found = self._solve(problem, Goal(share=target))
            tried.append((target, found))
            if CLOSE_ENOUGH * budget <= found.projected <= budget:
                break
            slope = 1.3
            if len(tried) > 1:
                earlier, other = tried[-2]
                slope = np.clip((found.projected - other.projected) / (target - earlier), 0.7, 4)
            target += (aim - found.projected) / slope
        plans = [found for _, found in tried]
        return min(plans, key=lambda p: (max(p.projected, budget), p.guarantee.distortion))

    def _solve(self, problem: Problem, goal: Goal) -> Plan:
        if problem is self.problem:
            return self._assess(solve(problem, goal, self.options.solver))
        # Bounds on another problem say nothing of this one, so they need not be tight either.
        mapping = solve(problem, replace(goal, tolerance=SCENARIO_TOLERANCE)).mapping
        return self._assess(certify(self.problem, mapping, None))

    def _assess(self, solution: Solution) -> Plan:
        problem, margins = self.problem, self._margins(solution.mapping)
        unprotected = problem.leakages(problem.nearest)
        secrets = [
            Leakage(
                secret=secret.name,
                entropy_bits=problem.entropies[k],
                unprotected_bits=unprotected[k],
                floor_bits=problem.floors[k],
                bits=solution.leakages[k],
                share=solution.leakages[k] / problem.entropies[k],
                share_with_margin=(solution.leakages[k] + margins[k]) / problem.entropies[k],
            )
            for k, secret in enumerate(self.table.secrets)
        ]
        worst = max(secrets, key=lambda secret: secret.share)
        guarantee = Guarantee(
            leakage=worst.share,
            leakage_bits=worst.bits,
            lower_bound_bits=min(solution.lower_bound, worst.bits),
            unprotected_bits=worst.unprotected_bits,
            distortion=solution.distortion,
            distortion_bound=solution.distortion_bound,
            secrets=secrets,
        )
        return Plan(solution.mapping, guarantee, self._projected(solution.leakages, margins))

    def _margins(self, mapping: SparseMatrix) -> Floats:
        """How many more bits of each secret may leak, because P(S|X) is only estimated."""
        leakages = [
            replace(self.problem, secrets=self._secrets([chances])).leakages(mapping)
            for chances in self.estimate.alternatives()
        ]
        excess = np.mean(leakages, axis=0) - self.problem.leakages(mapping)
        return np.asarray(MARGIN_FACTOR * np.maximum(excess, 0))

    def _projected(self, bits: Floats, margins: Floats) -> float:
        # One row's log-likelihood gain has a variance of about twice its mean, in nats.
        chance = STANDARD_ERRORS * np.sqrt(2 * bits / NATS_PER_BIT / self.rows)
        return float(((bits + margins + chance) / self.problem.entropies).max())

    def _secrets(self, scenarios: list[Floats]) -> tuple[Floats, ...]:
        """With several scenarios M, the secret is (S, M), and I(S, M; Y) is their mean leakage."""
        return tuple(
            np.hstack([chances @ secret.merge for chances in scenarios]) / len(scenarios)
            for secret in self.table.secrets
        )


def _up(figure: float) -> str:
    """Rounded up to two digits, so that a user can paste it."""
    step = 10 ** (np.floor(np.log10(max(figure, 1e-9))) - 1)
    return f"{min(np.ceil(figure / step) * step, 1):.2g}"
