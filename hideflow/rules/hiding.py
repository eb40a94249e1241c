"""Hiding sensitive rules in rows that were never released, each among K − 1 twins."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np

from hideflow.arrays import Ints
from hideflow.errors import BlockedError
from hideflow.mining.association import Rule, RuleSet
from hideflow.mining.itemsets import padded
from hideflow.rules.moves import Mover
from hideflow.rules.proposals import Chance
from hideflow.rules.strays import Strays
from hideflow.rules.targets import exits, meeting_targets, twins_cost
from hideflow.rules.task import Hidden, Task, Twins
from hideflow.rules.twins import TwinGroup, candidate_rules
from hideflow.rules.zone import Survey

# With no distortion budget, blindage may change this share of the items, or this many if more.
BLINDAGE_SHARE, BLINDAGE_EDITS = 0.1, 2000
PLANNED_TWINS = 30  # a target that suits so many suits more


def hide(task: Task, chance: Chance) -> Hidden:
    """Come as near to K as the data and the limit on edits allow."""
    mover, limits = task.mover(chance), task.thresholds
    strong = [rule for rule in task.sensitive if mover.is_strong(rule, limits)]
    pool = cache(lambda shape: candidate_rules(mover.rows.current(), shape, limits.support, task.k))
    for rule in task.shortest_first:
        if mover.is_strong(rule, limits) and not (
            _lower(mover, rule) if task.k == 1 else _meet(mover, task, rule, pool(rule.shape))
        ):
            raise BlockedError(
                f"Rule {task.sensitive[rule]} cannot be hidden: its items are in kept columns, "
                "have no substitutes, or cannot change without uncovering another rule. Make one "
                "of its columns public, or hide a shorter rule in its place."
            )
        mover.pin(rule, parts=2)
    exposed = [rule for rule in task.sensitive if mover.is_strong(rule, limits.zone)]
    twins: Twins = {rule: [] for rule in (*strong, *exposed)}
    if task.k > 1 and exposed:
        for rule in exposed:
            mover.pin(rule)
        most_edits = _most_edits(task, mover.edits)
        # Once there are twins, their pinned items may hold a hidden rule's supersets in place.
        strays = Strays(mover, exposed, most_edits)
        strays.clear(strays.is_telling)
        pool.cache_clear()
        groups = [TwinGroup(mover, rule, pool(rule.shape), strays) for rule in exposed]
        if _gather(groups, task.k, most_edits):
            strays.clear()
            if (cover := _natural_cover(task, chance)) > task.k:
                _gather(groups, cover, most_edits)
                strays.clear()
        twins |= {group.rule: group.twins for group in groups}
    return task.outcome(mover, twins, [len(twins[rule]) + 1 for rule in exposed])


def largest_k(task: Task, reached: int, chances: Callable[[], Chance]) -> int:
    """A K near `reached` that a run with the same key does reach."""
    k = reached
    while k > 1 and (reached := hide(replace(task, k=k), chances()).reached) < k:
        k = min(reached, int(0.95 * k))
    return k


def _natural_cover(task: Task, chance: Chance) -> int:
    """The K that plain hiding gets for free, where other rules happen to lie in the zone.

    Twins stand out from those rules as a group, so a smaller group would help the attacker.
    """
    if task.k >= PLANNED_TWINS:
        return task.k
    try:
        plain = hide(replace(task, k=1), chance).rows
    except BlockedError:  # its targets are not those of cloaking, so it can fail alone
        return task.k
    survey = Survey(plain, task.thresholds, [*task.sensitive])
    best = max(odds.rule for odds in (survey.odds(), *survey.rankings.values()))
    return min(math.ceil(round(1 / best, 6)), PLANNED_TWINS) if best else task.k


def _exits(mover: Mover, rule: Rule) -> list[Ints]:
    limits, rows = mover.thresholds, mover.rows
    return exits(rows.counts(rule), lambda *both: ~limits.strong(*both), len(rows.original))


def _lower(mover: Mover, rule: Rule) -> bool:
    """Plain hiding: the fewest side effects, and then the fewest edits."""
    counts = mover.rows.counts(rule)
    targets = _exits(mover, rule) + meeting_targets(counts, counts[None], 0, mover.thresholds)
    return mover.move_to_best(rule, targets, lambda _: (mover.nearby.side_effects(), mover.edits))


def _meet(mover: Mover, task: Task, rule: Rule, pool: RuleSet) -> bool:
    """Hide the rule at the target that costs least, with the cost of bringing twins there."""
    limits, twins = task.thresholds, min(task.k - 1, PLANNED_TWINS)
    taken = pool.itemsets.find(padded([other.items for other in task.sensitive]))
    candidates = pool.counts[~np.isin(pool.whole, taken) & ~limits.strong(pool.joint, pool.given)]

    def cost(target: Ints) -> tuple[int]:
        # The other rules of this itemset that stay strong are a guide to each twin's ghost rules.
        ghosts = sum(
            mover.is_strong(Rule(given, tuple(set(rule.items) - set(given))), limits)
            for size in {1, len(rule.items) - 1}
            for given in combinations(rule.items, size)
        )
        harm = mover.nearby.side_effects() + twins * ghosts
        return (mover.price * harm + mover.edits + twins_cost(target, candidates, twins),)

    meetings = meeting_targets(mover.rows.counts(rule), candidates, twins, limits)
    return mover.move_to_best(rule, _exits(mover, rule) + meetings, cost)


def _most_edits(task: Task, made: int) -> int:
    items = int((~task.layout.locked[task.rows.items]).sum())
    if task.distortion is not None:
        return int(task.distortion * items)
    return made + max(BLINDAGE_EDITS, int(BLINDAGE_SHARE * items))


def _gather(groups: list[TwinGroup], k: int, most_edits: int) -> bool:
    while True:
        smallest = min(groups, key=lambda group: len(group.twins))
        wanted = k - 1 - len(smallest.twins)
        if not wanted or not smallest.grow(wanted, most_edits):
            return not wanted
