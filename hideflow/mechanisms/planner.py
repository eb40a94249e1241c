"""Choosing P(Y|X) so that the budget holds despite errors of estimation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hideflow.arrays import Floats, SparseMatrix
from hideflow.errors import InputError
from hideflow.estimate.batch import batch_distribution
from hideflow.estimate.conditional import Estimate
from hideflow.guarantee import Claim, Guarantee
from hideflow.mechanisms import limits
from hideflow.mechanisms.implications import implications
from hideflow.mechanisms.margin import STANDARD_ERRORS, Margin, by_secret, rounded_up
from hideflow.policy.budget import Budget
from hideflow.progress import progress
from hideflow.solve.certificate import certify
from hideflow.solve.choice import Solver
from hideflow.solve.joint import solve
from hideflow.solve.mending import mend
from hideflow.solve.problem import Problem
from hideflow.solve.solution import Goal, Solution
from hideflow.table.job import Job
from hideflow.table.sampling import audited_rows

MAX_SOLVES = 5
CLOSE_ENOUGH = 0.9
AIM = (1 + CLOSE_ENOUGH) / 2  # the part of the budget that the projected share should come to
LEAST_TARGET = 0.1  # of the budget above the floor; past that, distortion buys almost nothing
SCENARIO_REACH = 2.0  # they cut the margin to about a half at best
ZERO_DOUBT = 0.025  # the most margin that a budget of 0 may leave
SCENARIO_TOLERANCE = 0.002
MAX_SCENARIOS = 24
MAX_SCENARIO_CELLS = 200_000


@dataclass(frozen=True)
class Choice:
    solution: Solution
    extra: Floats  # the bits that may leak beyond its own, for error in the estimate
    projected: float  # the share that an audit's upper limit should stay under

    @property
    def distortion(self) -> float:
        return self.solution.distortion


@dataclass(frozen=True)
class Planned:
    mapping: SparseMatrix
    guarantee: Guarantee
    projected: float


class Planner:
    """The mapping is chosen for the distribution and the number of the new rows."""

    def __init__(self, job: Job, estimate: Estimate, allowance: float = 1.0) -> None:
        table, new = job.table, job.past.new
        self.job, self.table, self.options = job, table, job.protection.mapping
        self.rows = int(new.sum()) or table.rows
        p_x, secrets = batch_distribution(table, new), by_secret(table, [estimate.chances])
        free = Problem(p_x, secrets, table.distance, self.options.histograms)
        limits.check_solvable(table, job.protection)
        self.problem = limits.limited(free, job, estimate, allowance)
        self.solver = Solver(self.problem, self.options.solver)
        self.margin = Margin(table, estimate, self.problem, audited_rows(job))

    def plan(self, budget: Budget) -> Planned:
        if budget.leakage is None:
            return self._described(self._least_leakage(budget.distortion or 0), budget)
        chosen = self._least_distortion(budget.leakage)
        needed = chosen.distortion + self._chance_in(chosen.distortion)
        if budget.distortion is not None and needed > budget.distortion:
            reachable = self._least_leakage(budget.distortion).projected
            raise InputError(
                f"The two budgets cannot both be met. leakage = {budget.leakage:g} needs "
                f"distortion = {rounded_up(needed)}, and distortion = {budget.distortion:g} "
                f"reaches leakage = {rounded_up(reachable)}. Raise one of them."
            )
        return self._described(chosen, budget)

    @cached_property
    def untouched(self) -> Choice:
        return self.assess(certify(self.problem, self.problem.nearest, None))

    @cached_property
    def may_be_untouched(self) -> bool:
        """Whether the table meets the caps and the least group size as it is."""
        smallest = np.bincount(self.table.symbols).min() if self.job.past.drawn.all() else 1
        shared = smallest >= self.job.protection.isolation.group
        return bool(shared) and self.problem.obeys_caps(self.problem.nearest)

    def assess(self, solution: Solution) -> Choice:
        extra = self.margin.extra(solution.mapping)
        return Choice(solution, extra, self.margin.projected(solution.leakages, extra))

    def search(
        self, solved: Callable[[float], Solution], budget: float, target: float, floor: float
    ) -> Choice:
        """The least distorting choice found within the budget, or else the one nearest to it."""
        lowest = floor + LEAST_TARGET * max(budget - floor, 0)
        highest = max(self.problem.unprotected_share, lowest)
        tried: list[tuple[float, Choice]] = []
        for _ in range(MAX_SOLVES):
            target = float(np.clip(target, lowest, highest))
            if any(target == earlier for earlier, _ in tried):
                break
            found = self.assess(solved(target))
            tried.append((target, found))
            # Caps and groups alone can hold the leakage well under the target.
            slack = self.problem.restricts_outputs and self.share(found) < 0.8 * target
            if found.projected <= budget and (slack or found.projected >= CLOSE_ENOUGH * budget):
                break
            slope = 1.3
            if len(tried) > 1:
                earlier, other = tried[-2]
                slope = np.clip((found.projected - other.projected) / (target - earlier), 0.7, 4)
            target += (AIM * budget - found.projected) / slope
        choices = [found for _, found in tried]
        return min(choices, key=lambda choice: (max(choice.projected, budget), choice.distortion))

    def share(self, choice: Choice) -> float:
        return float((choice.solution.leakages / self.problem.entropies).max())

    def _chance_in(self, distortion: float) -> float:
        """How far the file's distortion, which is what the gate reads, may pass the expected."""
        step = self.table.distance.weights.max()
        return float((STANDARD_ERRORS + 1) * np.sqrt(distortion * step / self.rows))

    def _least_leakage(self, distortion: float) -> Choice:
        aim = max(distortion - self._chance_in(distortion), distortion / 2)
        return self.assess(self._solve(Goal(distortion=aim)))

    def _least_distortion(self, budget: float) -> Choice:
        problem, margin = self.problem, self.margin
        if self.untouched.projected <= budget and self.may_be_untouched:
            return self.untouched
        if budget == 0 and not self.table.keep:
            return self._vouched(self.assess(self._solve(Goal(share=0))), budget, ZERO_DOUBT)
        floor = margin.projected(problem.floors, margin.extra(problem.by_block))
        if floor >= budget:
            kept = ", ".join(repr(column.name) for column in self.table.keep)
            raise InputError(
                f"leakage = {budget:g} cannot be met: the kept columns ({kept}) alone leak up to "
                f"{rounded_up(floor)}. Raise the budget above that, or move some of them to public."
            )
        target = margin.share_for(AIM * budget, margin.likely_extra())
        best = self.search(
            lambda share: self._solve(Goal(share=share)), budget, target, problem.least_share
        )
        kinds = 1 if problem.known is None else int(problem.known.max()) + 2
        count = min(MAX_SCENARIOS, MAX_SCENARIO_CELLS // (np.hstack(problem.secrets).size * kinds))
        nearly = budget < best.projected < SCENARIO_REACH * budget
        if nearly and count > 1 and self.options.solver in ("auto", "dual"):
            progress.info("The table is small for this budget, so solving takes longer.")
            robust = self._over_scenarios(count, budget, (budget - floor) / 3)
            best = min(best, robust, key=lambda choice: choice.projected)
        return self._vouched(best, budget, budget)

    def _over_scenarios(self, count: int, budget: float, first: float) -> Choice:
        """The estimate's error alone breaks the budget, so hide the secret under many estimates."""
        problem = self.problem
        scenarios = by_secret(self.table, self.margin.estimate.scenarios(self.table, count))
        caps = [
            replace(
                cap, values=cap.values + np.arange(count) * problem.secrets[cap.secret].shape[1]
            )
            for cap in problem.caps
        ]
        robust = replace(problem, secrets=scenarios, scales=problem.entropies, caps=tuple(caps))

        def solved(share: float) -> Solution:
            # Bounds on another problem say nothing of this one, so they need not be tight either.
            mapping = solve(robust, Goal(share=share, tolerance=SCENARIO_TOLERANCE)).mapping
            mended = mend(problem, mapping) if caps else mapping
            if mended is None:
                raise InputError("So few rows leave too much doubt for the caps. Raise them.")
            return certify(problem, mended, None)

        return self.search(solved, budget, robust.least_share + first, robust.least_share)

    def _vouched(self, best: Choice, budget: float, limit: float) -> Choice:
        if best.projected > limit:
            raise InputError(
                f"leakage = {budget:g} cannot be vouched for: {self.rows:,} rows leave too much "
                f"doubt about what the columns give away. About {rounded_up(best.projected * 1.1)} "
                "is reachable. Raise the budget, add rows, or release fewer or coarser columns."
            )
        return best

    def _solve(self, goal: Goal) -> Solution:
        found = self.solver.solve(goal)
        # A bound for these outputs says nothing of a mapping onto others.
        return found if self.problem.quotas is None else certify(self.problem, found.mapping, None)

    def _described(self, choice: Choice, budget: Budget) -> Planned:
        problem, solution = self.problem, choice.solution
        secrets = self.margin.described(solution.leakages, choice.extra)
        worst = max(secrets, key=lambda secret: secret.share)
        # The solver's bound is in bits of whichever leakage has the largest share.
        tightest = int(np.argmax(solution.leakages / problem.entropies))
        bound = solution.lower_bound / problem.entropies[tightest] * worst.entropy_bits
        claims = [*limits.claims(problem, self.job, solution.mapping)]
        # `implications` wants the combination of all private columns last.
        order = [*range(len(self.table.secrets), len(secrets)), *range(len(self.table.secrets))]
        chances, leakages = [problem.secrets[k] for k in order], [secrets[k] for k in order]
        claims += implications(problem.p_x, chances, solution.mapping, leakages)
        if budget.leakage == 0 and solution.distortion_bound > 0:
            least = np.floor(1e4 * solution.distortion_bound) / 1e4
            text = f"Under this policy, no mapping without leakage distorts less than {least:.4f}."
            claims += [
                Claim(name="zero_leakage_distortion", value=least, basis="computed", text=text)
            ]
        claims += [limits.unbounded(problem)] * solution.by_descent
        guarantee = Guarantee(
            leakage=worst.share,
            leakage_bits=worst.bits,
            lower_bound_bits=min(bound, worst.bits),
            unprotected_bits=worst.unprotected_bits,
            distortion=solution.distortion,
            distortion_bound=solution.distortion_bound,
            secrets=secrets,
            claims=claims,
            method=limits.method(self.job),
        )
        return Planned(solution.mapping, guarantee, choice.projected)
