"""Which method solves a problem: the certified dual where it is quick, and else the descent."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal

from hideflow.errors import InputError
from hideflow.progress import progress
from hideflow.solve.anneal import anneal
from hideflow.solve.convex import check_convex_size
from hideflow.solve.descent import Descent
from hideflow.solve.frontier import Frontier
from hideflow.solve.joint import check_dual_size, fits_dual, solve
from hideflow.solve.problem import Problem
from hideflow.solve.solution import Goal, Solution

Wish = Literal["auto", "dual", "descent", "cvxpy"]
QUICK_SYMBOLS = 30_000
QUICK_CELLS = 120_000  # symbols times private values
SKETCHED_SYMBOLS = 2_000  # below this the dual's quick curve costs less than compiling the descent
CURVE_GAP, QUICK_GAP = 0.04, 0.12  # certified, as a part of the distortion


def descends(wish: Wish, symbols: int, values: int, *, limited: bool) -> bool:
    """Refuses what no method takes. `limited` means with caps, known columns or group sizes."""
    if limited and wish == "descent":
        raise InputError('Caps, known columns and group sizes need solver = "dual" or "auto".')
    if wish == "cvxpy":
        check_convex_size(symbols, symbols)
    if limited or wish in ("dual", "cvxpy"):
        cause = "with caps, known columns or group sizes" if limited else f'with solver = "{wish}"'
        check_dual_size(symbols, values, cause)
        return False
    return wish == "descent" or symbols > QUICK_SYMBOLS or symbols * values > QUICK_CELLS


class Solver:
    """For one problem, whose outputs are its inputs, and any number of goals."""

    def __init__(self, problem: Problem, wish: Wish) -> None:
        self._problem, self._wish = problem, wish
        self._size = len(problem.p_x), sum(secret.shape[1] for secret in problem.secrets)
        self._limited = problem.restricts_outputs or problem.known is not None
        self.descends = descends(wish, *self._size, limited=self._limited)

    def solve(self, goal: Goal) -> Solution:
        if self.descends:
            return solve(self._problem, goal, self._descend)
        return solve(self._problem, goal, "cvxpy" if self._wish == "cvxpy" else "dual")

    def frontier(self, *, quick: bool) -> Callable[[float], Solution]:
        """From a share to a mapping that leaks about that much. Ask for the lowest first."""
        if quick and not self._limited and len(self._problem.p_x) > SKETCHED_SYMBOLS:
            return self._descent.sketch
        if self.descends:
            return self._descent.near
        return Frontier(self._problem, QUICK_GAP if quick else CURVE_GAP).near

    @cached_property
    def _descent(self) -> Descent:
        return Descent(self._problem)

    def _descend(self, goal: Goal) -> Solution:
        if found := self._descent.reach(goal):
            return found
        if self._wish == "descent" or not fits_dual(*self._size):
            raise InputError(
                "The descent, which solves large tables, did not get within this budget. It "
                "seldom reaches a leakage of exactly 0 with more than two private values. Loosen "
                "the budget a little, or release fewer or coarser columns."
            )
        progress.info("This budget needs the certified solver, which may take many minutes.")
        return anneal(self._problem, goal)
