"""The joint mapping's curve: what a run would give at each of some round budgets."""

from collections.abc import Iterator

import numpy as np

from hideflow.curve import Curve, Point, Series
from hideflow.estimate.conditional import Estimate
from hideflow.mechanisms.baselines import Yardstick
from hideflow.mechanisms.margin import rounded_up
from hideflow.mechanisms.planner import AIM, LEAST_TARGET, Choice, Planner
from hideflow.policy.budget import Budget
from hideflow.progress import progress
from hideflow.table.job import Job

# The points to solve for, and where the first lies between the least share and the unprotected
# one. The lower it is, the longer it takes.
FULL, QUICK = (10, 0.015), (4, 0.05)
NOTES = [
    "A budget is above its exposure by the margin for error. A run with that budget costs about "
    "that distortion, or more if its audit makes it try again.",
    "Computed exposure is what the best attacker learns, if the estimate is right. Measured "
    "exposure is what one simple attacker learned from a trial release, so compare those series "
    "with each other.",
]


def trade_off(job: Job, estimate: Estimate, *, quick: bool) -> Curve:
    planner = Planner(job, estimate)
    yardstick = Yardstick(job.table, quick=quick)
    computed, measured = [], []
    for budget, choice in choices(planner, quick=quick):
        solution, strangers = choice.solution, len(planner.problem.secrets)
        share = (solution.leakages / planner.problem.entropies)[:strangers].max()
        certified = planner.problem.quotas is None and not solution.by_descent
        bound = solution.distortion_bound if certified else None
        computed.append(
            Point(distortion=solution.distortion, exposure=share, budget=budget, bound=bound)
        )
        measured.append(yardstick.of_mapping(solution.mapping))
    return Curve(
        exposure="Share of the private information given away",
        figure="leakage",
        series=[
            Series(name="hideflow", basis="computed", points=computed[::-1]),
            Series(name="hideflow, attacked", basis="measured", points=measured[::-1]),
            *yardstick.baselines(),
        ],
        notes=NOTES,
    )


def choices(planner: Planner, *, quick: bool) -> Iterator[tuple[float | None, Choice]]:
    """From the least leakage up, each with the policy's `leakage` that leads to it, if any does."""
    problem, margin, untouched = planner.problem, planner.margin, planner.untouched
    count, lowest = QUICK if quick else FULL
    # A quick curve is cached for all budgets.
    floor, stated = problem.least_share, Budget() if quick else planner.job.protection.budget
    span = problem.unprotected_share - floor
    if span > 1e-4 or not planner.may_be_untouched:
        near = planner.solver.frontier(quick=quick)
        latest = planner.assess(near(floor + lowest * max(span, 0.01)))
        # A run aims no lower than a part of its budget, which rules out the smallest budgets.
        low = latest.projected / AIM + stated.edits
        reachable = planner.share(latest) >= floor + LEAST_TARGET * (low - stated.edits - floor)
        yield (float(rounded_up(low)) if reachable else None), latest
        top = untouched.projected + stated.edits
        for budget in _round_budgets(low, top, count - 1, stated.leakage):
            progress.debug("curve at leakage = %g", budget)
            aim = budget - stated.edits
            target = margin.share_for(AIM * aim, latest.extra)
            if quick:  # one try, which is then named by where it landed
                found = planner.assess(near(max(target, planner.share(latest))))
                budget = float(rounded_up(found.projected / AIM))
            else:
                found = planner.search(near, aim, target, floor)
            if found.distortion < 0.99 * latest.distortion:
                latest = found
                yield (budget if found.projected + stated.edits <= budget else None), found
    if planner.may_be_untouched:
        least = untouched.projected + stated.edits
        yield (float(rounded_up(least)) if least <= 1 else None), untouched


def _round_budgets(low: float, high: float, count: int, own: float | None) -> list[float]:
    """Between the two, closer together at the low end, where the cost changes fastest."""
    high = min(high, 1)
    if high <= low:
        return []
    marks = low + (high - low) * np.linspace(0, 1, count + 2) ** 1.6
    budgets = []
    for mark, gap in zip(marks[1:-1], np.diff(marks), strict=False):
        steps = np.array([1, 2, 5]) * 10 ** np.floor(np.log10(0.9 * gap))
        step = steps[steps <= 0.9 * gap].max(initial=steps[0])
        budgets.append(round(float(np.round(mark / step) * step), 10))
    if own is not None and low < own < high:
        budgets[int(np.argmin(np.abs(np.array(budgets) - own)))] = own
    return sorted(set(budgets))
