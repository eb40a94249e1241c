"""OPT1: the best trade of I(S;Y) against distortion, when P(S, X) is known."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from hideflow.compiled import one_blas_thread
from hideflow.errors import HideflowError, InputError
from hideflow.solve.anneal import DISTORTION_TOLERANCE, anneal
from hideflow.solve.certificate import certify
from hideflow.solve.convex import interior_point
from hideflow.solve.interior import follow_path, is_small
from hideflow.solve.problem import Problem
from hideflow.solve.rate import is_rate_problem, least_rate
from hideflow.solve.solution import Goal, Solution

Method = Literal["dual", "cvxpy"]
MAX_SYMBOLS, MAX_DUAL_SYMBOLS = 500_000, 100_000
MAX_CELLS, MAX_DUAL_CELLS = 15_000_000, 4_000_000  # symbols times private values


def check_size(symbols: int, values: int) -> None:
    _check(symbols, values, MAX_SYMBOLS, MAX_CELLS, "the limit")


def check_dual_size(symbols: int, values: int, cause: str) -> None:
    _check(symbols, values, MAX_DUAL_SYMBOLS, MAX_DUAL_CELLS, f"the limit {cause}")


def fits_dual(symbols: int, values: int) -> bool:
    return symbols <= MAX_DUAL_SYMBOLS and symbols * values <= MAX_DUAL_CELLS


def _check(symbols: int, values: int, most_symbols: int, most_cells: int, limit: str) -> None:
    if symbols > most_symbols:
        raise InputError(
            f"There are {symbols:,} distinct rows of released columns, and {limit} is "
            f"{most_symbols:,}. Drop columns, or give numbers and dates fewer bins."
        )
    if symbols * values > most_cells:
        raise InputError(
            f"{symbols:,} distinct rows times {values:,} private values is too many: {limit} is "
            f"{most_cells:,}. Drop columns, or give numbers and dates fewer bins."
        )


def solve(
    problem: Problem, goal: Goal, method: Method | Callable[[Goal], Solution] = "dual"
) -> Solution:
    """Meet the goal, and check that the answer does."""
    if goal.share is not None and goal.share < problem.least_share - 1e-12:
        raise InputError(f"No mapping leaks a share below {problem.least_share:.4g}.")
    if goal.distortion is not None and goal.distortion < problem.least_distortion - 1e-12:
        raise InputError(f"No mapping has a distortion below {problem.least_distortion:.4g}.")
    _check_caps(problem)
    if problem.quotas is None and problem.obeys_caps(problem.nearest):
        if problem.unprotected_share <= goal.share_limit(problem):
            return certify(problem, problem.nearest, None)
    elif goal.distortion is not None:
        nearest = solve(problem, Goal(share=1), method)
        if nearest.distortion > goal.distortion:
            raise InputError(
                f"The caps and group sizes alone need a distortion of {nearest.distortion:.3g}. "
                "Allow more than that, or loosen them."
            )
        if nearest.distortion > goal.distortion * (1 - 2 * DISTORTION_TOLERANCE):
            return nearest
    no_room = goal.distortion is not None and goal.distortion <= problem.least_distortion
    if no_room and problem.nearest_is_unique:
        only = certify(problem, problem.nearest, None)
        return replace(only, lower_bound=only.leakage)
    with one_blas_thread():
        if callable(method):
            found = method(goal)
        elif method == "cvxpy":
            found = interior_point(problem, goal)
        else:
            found = _certified(problem, goal)
    share = float((found.leakages / problem.entropies).max())
    if not goal.is_met(problem, share - 1e-12, found.distortion):
        raise HideflowError("The solver's answer is over the budget. Try the other solver.")
    return found


def _certified(problem: Problem, goal: Goal) -> Solution:
    if is_rate_problem(problem):
        return least_rate(problem, goal)
    if is_small(problem) and (found := follow_path(problem, goal)):
        return found
    return anneal(problem, goal)


def _check_caps(problem: Problem) -> None:
    least = problem.certainties(problem.by_block).max(axis=0) if problem.caps else []
    for cap, chance in zip(problem.caps, least, strict=True):
        if cap.limit <= chance:
            raise InputError(f"A cap must be over {chance:.4g}, the chance without any release.")
