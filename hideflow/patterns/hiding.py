"""Hiding every emerging pattern by generalization, greedily or by simulated annealing.

After "Hiding Emerging Patterns with Local Recoding Generalization", by Cheng, Cheung and Choi.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np
from scipy.special import softmax

from hideflow.arrays import Floats, Ints
from hideflow.patterns.contrast import too_many
from hideflow.patterns.moves import Moves
from hideflow.patterns.problem import Outcome, Problem
from hideflow.patterns.search import Choice, Search
from hideflow.progress import progress

MOST_PATTERNS = 10_000
HEADROOM = 0.02
COLDEST = 1e-9


def hide(problem: Problem, start: Ints, uniforms: Callable[[str], Floats]) -> Ints:
    """The rung of each cell. Patterns remain only where the rows that may change cannot hide them.

    `uniforms` gives, for any purpose, a secret number in [0, 1) for each row.
    """
    return best_of(list(attempts(problem, start, uniforms))).rungs


def attempts(problem: Problem, start: Ints, uniforms: Callable[[str], Floats]) -> Iterator[Outcome]:
    """The greedy search's outcome, and then that of each annealing run that hides everything."""
    if not _count_patterns(problem, start):
        yield problem.outcome(start)
        return
    options, lots = problem.options, uniforms("pattern rows")
    moves = Moves(problem, lots)
    for aim in (_with_headroom(problem), problem):
        greedy = Search(aim, moves, start)
        if hidden := greedy.run(lambda gains: int(gains.argmax())):
            break
    yield aim.outcome(greedy.rungs)
    for run in range(options.runs if hidden and options.search == "annealing" else 0):
        progress.debug("annealing run %d of %d", run + 1, options.runs)
        draws = uniforms(f"annealing {run}")[np.argsort(lots)]
        search = Search(aim, moves, start)
        if search.run(annealing(options.temperature, options.cooling, cycle(draws))):
            yield aim.outcome(search.rungs)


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
    lower = {"support": scale * options.support, "growth": 1 + scale * (options.growth - 1)}
    return replace(problem, options=options.model_copy(update=lower))


def _count_patterns(problem: Problem, start: Ints) -> int:
    total = 0
    for view in problem.views:
        counts = problem.patterns(start, view).class_counts
        if len(counts) > MOST_PATTERNS:
            cut = np.sort(problem.contrast(view).shares(counts)[:, 0])[-MOST_PATTERNS - 1]
            limit = f"{MOST_PATTERNS:,} patterns to hide"
            raise too_many("support", problem.options.support, cut + 1e-9, limit)
        total += len(counts)
    return total
