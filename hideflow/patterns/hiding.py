"""Hiding every emerging pattern by generalization, greedily or by simulated annealing.

After "Hiding Emerging Patterns with Local Recoding Generalization", by Cheng, Cheung and Choi.
"""

import math
from collections.abc import Callable, Iterator
from itertools import cycle

import numpy as np
from scipy.special import softmax

from hideflow.arrays import Flags, Floats, Ints
from hideflow.errors import InputError
from hideflow.mining.itemsets import least_workable
from hideflow.patterns.candidates import Candidates
from hideflow.patterns.contrast import MOST_ITEMSETS, too_many
from hideflow.patterns.moves import Moves
from hideflow.patterns.problem import Outcome, Problem
from hideflow.patterns.search import Choice, Search
from hideflow.progress import progress

MOST_PATTERNS = 10_000
HEADROOM = 0.02
COLDEST = 1e-9


def hide(problem: Problem, start: Ints, uniforms: Callable[[str], Floats]) -> Ints:
    """The node of each cell. Patterns remain only where the rows that may change cannot hide them.

    `uniforms` gives, for any purpose, a secret number in [0, 1) for each row.
    """
    return best_of(list(attempts(problem, start, uniforms))).nodes


def attempts(problem: Problem, start: Ints, uniforms: Callable[[str], Floats]) -> Iterator[Outcome]:
    """The greedy search's outcome, and then that of each annealing run that hides everything."""
    _refuse_too_many(problem, start)
    if not any(len(problem.patterns(start, view)) for view in problem.views):
        yield problem.outcome(start)
        return
    options, lots = problem.options, uniforms("pattern rows")
    moves = Moves(problem, lots)
    for aim in (_with_headroom(problem), problem):
        greedy = Search(aim, moves, start)
        if hidden := greedy.run(lambda gains: int(gains.argmax())):
            break
    yield aim.outcome(greedy.nodes)
    for run in range(options.runs if hidden and options.search == "annealing" else 0):
        progress.debug("annealing run %d of %d", run + 1, options.runs)
        draws = uniforms(f"annealing {run}")[np.argsort(lots)]
        search = Search(aim, moves, start)
        if search.run(annealing(options.temperature, options.cooling, cycle(draws))):
            yield aim.outcome(search.nodes)


def best_of(outcomes: list[Outcome]) -> Outcome:
    """The least RD, among those that generalize no more cells than the first."""
    frugal = [outcome for outcome in outcomes if outcome.cells <= outcomes[0].cells]
    return min(frugal, key=lambda outcome: (outcome.distance, outcome.cells))


def acceptance(gains: Floats, temperature: float) -> Floats:
    """The chance of each move, in proportion to exp(gain / temperature)."""
    return np.asarray(softmax(gains / temperature))


def annealing(temperature: float, cooling: float, draws: Iterator[float]) -> Choice:
    def choose(gains: Floats) -> int:
        nonlocal temperature
        ends = acceptance(gains, temperature).cumsum()
        temperature = max(cooling * temperature, COLDEST)
        return int(np.searchsorted(ends[:-1], next(draws), side="right"))

    return choose


def _with_headroom(problem: Problem) -> Problem:
    """Or one erased record could bring a pattern back, among rows that can no longer change."""
    options, scale = problem.options, 1 - HEADROOM
    return problem.at(scale * options.support, 1 + scale * (options.growth - 1))


def _refuse_too_many(problem: Problem, start: Ints) -> None:
    def works(support: float, view: Flags) -> bool:
        aim = _with_headroom(problem.at(support, problem.options.growth))
        try:
            return bool(Candidates(aim, view, start).emerging.sum() <= MOST_PATTERNS)
        except InputError:
            return False

    def workable(thousandths: int) -> bool:
        return all(works(thousandths / 1000, view) for view in problem.views)

    support = problem.options.support
    for view, name in zip(problem.views, ("rows", "new rows"), strict=False):
        if not works(support, view):
            enough = least_workable(math.ceil(1000 * support), workable) / 1000
            limit = (
                f"{MOST_PATTERNS:,} patterns to hide, or {MOST_ITEMSETS:,} itemsets to watch, in "
                f"the {view.sum():,} {name}"
            )
            raise too_many("support", support, enough, limit)
