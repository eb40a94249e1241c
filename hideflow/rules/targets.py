"""Where to leave a hidden rule. A target is three counts: the rule's, its antecedent's and its
consequent's.
"""

from collections.abc import Callable

import numpy as np

from hideflow.arrays import Flags, Ints
from hideflow.mining.association import Thresholds
from hideflow.rules.moves import distance

# A row of the rule loses its consequent, or its antecedent; or another row gains the antecedent.
WAYS_OUT = np.array([[-1, 0, -1], [-1, -1, 0], [0, 1, 0]])
STARTS, REFINEMENTS = 5, 3


def exits(counts: Ints, hidden: Callable[[Ints, Ints], Flags], rows: int) -> list[Ints]:
    """The first target along each way out whose rule and antecedent counts are `hidden`."""
    targets = []
    for way in WAYS_OUT:
        path = counts + np.arange((counts[0] if way[0] else rows - counts[1]) + 1)[:, None] * way
        targets += list(path[hidden(path[:, 0], path[:, 1])][:1])
    return targets


def twins_cost(target: Ints, candidates: Ints, twins: int) -> int:
    """The edits that bring the nearest candidates to the target."""
    return int(np.sort(distance(candidates, target))[:twins].sum())


def meeting_targets(counts: Ints, candidates: Ints, twins: int, limits: Thresholds) -> list[Ints]:
    """The cheapest targets for a rule and its twins: one short of support, one of confidence."""
    joint, given, outcome = counts.tolist()
    short = limits.support - 1
    widest = int(short / max(limits.zone.confidence, limits.confidence / 2))

    def short_of_support(near: Ints) -> Ints:
        return np.array([short, np.clip(near[1], short, widest), max(near[2], short)])

    def short_of_confidence(near: Ints) -> Ints:
        support = max(int(near[0]), limits.support)
        return np.array([support, int(support / limits.confidence) + 1, max(near[2], support)])

    def refine(target: Ints, project: Callable[[Ints], Ints]) -> list[Ints]:
        trail = [project(target)]
        for _ in range(REFINEMENTS):
            nearest = candidates[np.argsort(distance(candidates, trail[-1]))[:twins]]
            trail.append(project(np.median([counts, *nearest], axis=0).astype(np.int64)))
        return trail

    def cost(target: Ints) -> int:
        return int(distance(counts, target)) + twins_cost(target, candidates, twins)

    givens = {given - joint + short, *np.linspace(short, widest, STARTS).astype(int).tolist()}
    joints = set(np.linspace(limits.support, joint, STARTS).astype(int).tolist())
    lines = (
        (short_of_support, [np.array([short, start, outcome]) for start in sorted(givens)]),
        (short_of_confidence, [np.array([start, given, outcome]) for start in sorted(joints)]),
    )
    return [
        min((target for start in starts for target in refine(start, project)), key=cost)
        for project, starts in lines
    ]
