"""Hiding sensitive rules in rows that were never released, each among K − 1 twins."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from hideflow.arrays import Flags, Ints
from hideflow.errors import BlockedError
from hideflow.mining.association import Rule, RuleSet, Thresholds, mine_rules
from hideflow.mining.itemsets import padded
from hideflow.mining.transactions import Transactions
from hideflow.rules.blindage import Crowd, candidate_rules
from hideflow.rules.edits import Chance, Layout
from hideflow.rules.moves import Mover
from hideflow.rules.spots import crowd_cost, exits, meeting_spots

# With no distortion budget, blindage may change this share of the items, or this many if more.
BLINDAGE_SHARE, BLINDAGE_EDITS = 0.1, 2000
MOST_STRAYS, SWEEPS = 40, 4
PLANNED_TWINS = 30  # a spot that suits so many suits more
Twins = dict[Rule, list[Rule]]


@dataclass(frozen=True)
class Task:
    rows: Transactions
    layout: Layout
    sensitive: dict[Rule, int]  # each with its number in the policy
    thresholds: Thresholds
    k: int
    distortion: float | None = None  # the most that may change, as a share of the items

    def mover(self, chance: Chance) -> Mover:
        rules = list(self.sensitive)
        return Mover(self.rows, self.layout, self.thresholds, rules, chance, disguise=self.k > 1)

    @property
    def shortest_first(self) -> list[Rule]:
        """Hiding a rule often hides the longer ones that contain it."""
        return sorted(self.sensitive, key=lambda rule: len(rule.items))


@dataclass(frozen=True)
class Hidden:
    rows: Transactions
    twins: Twins  # has every rule that was ever strong or in the zone
    reached: int  # the K that holds for every rule


def hide(task: Task, chance: Chance) -> Hidden:
    """Come as near to K as the data and the limit on edits allow."""
    mover, limits = task.mover(chance), task.thresholds
    strong = [rule for rule in task.sensitive if is_strong(mover, rule, limits)]
    pool = cache(lambda shape: candidate_rules(mover.rows.current(), shape, limits.support, task.k))
    for rule in task.shortest_first:
        if is_strong(mover, rule, limits):
            _lower(mover, task, rule, pool(rule.shape) if task.k > 1 else None)
        mover.pin(rule, parts=2)
    exposed = [rule for rule in task.sensitive if is_strong(mover, rule, limits.zone)]
    twins: Twins = {rule: [] for rule in (*strong, *exposed)}
    if task.k > 1 and exposed:
        for rule in exposed:
            mover.pin(rule)
        pool.cache_clear()
        crowds = [Crowd(mover, rule, pool(rule.shape)) for rule in exposed]
        _gather(crowds, task.k, most_edits := _most_edits(task, mover.edits))
        twins |= {crowd.rule: crowd.twins for crowd in crowds}
        if all(len(crowd.twins) + 1 >= task.k for crowd in crowds):
            _sweep(mover, exposed, most_edits)
    reached = min((len(twins[rule]) + 1 for rule in exposed), default=task.k)
    return Hidden(mover.rows.current(), twins, reached)


def is_strong(mover: Mover, rule: Rule, limits: Thresholds) -> bool:
    joint, given, _ = mover.rows.counts(rule)
    return bool(limits.strong(joint, given))


def leave(
    mover: Mover, rule: Rule, spots: list[Ints], later_costs: list[int] | None = None
) -> bool:
    """Try each spot, and keep the one with the fewest side effects and edits."""
    mark, trials = mover.mark(), []
    for spot, later in zip(spots, later_costs or [0] * len(spots), strict=True):
        if mover.move(rule, spot):
            harm, edits = mover.watch.side_effects(), mover.edits
            score = (mover.price * harm + edits + later, 0) if later_costs else (harm, edits)
            trials.append((score, mover.rewind(mark)))
    if trials:
        mover.replay(min(trials, key=lambda trial: trial[0])[1])
    return bool(trials)


def _lower(mover: Mover, task: Task, rule: Rule, pool: RuleSet | None) -> None:
    limits, counts = task.thresholds, mover.rows.counts(rule)
    spots = exits(counts, lambda joint, given: ~limits.strong(joint, given), len(task.rows))
    later = None
    if pool is not None:
        taken = [other.items for other in task.sensitive]
        free = ~np.isin(pool.whole, pool.itemsets.find(padded(taken)))
        candidates = pool.counts[free & ~limits.strong(pool.joint, pool.given)]
        twins = min(task.k - 1, PLANNED_TWINS)
        spots += meeting_spots(counts, candidates, twins, limits)
        # Where the reverse rule is strong at the spot, it is a ghost rule for every twin.
        later = [
            crowd_cost(spot, candidates, twins)
            + twins * mover.price * int(limits.strong(spot[0], spot[2]))
            for spot in spots
        ]
    if not leave(mover, rule, spots, later):
        raise BlockedError(
            f"Rule {task.sensitive[rule]} cannot be hidden: its items are in kept columns, have no "
            "substitutes, or cannot change without uncovering another rule. Make one of its "
            "columns public, or hide a shorter rule that covers both."
        )


def _most_edits(task: Task, made: int) -> int:
    items = len(task.rows.items)
    if task.distortion is not None:
        return int(task.distortion * items)
    return made + max(BLINDAGE_EDITS, int(BLINDAGE_SHARE * items))


def _gather(crowds: list[Crowd], k: int, most_edits: int) -> None:
    while True:
        smallest = min(crowds, key=lambda crowd: len(crowd.twins))
        wanted = k - 1 - len(smallest.twins)
        if not wanted or not smallest.grow(wanted, most_edits):
            return


def _sweep(mover: Mover, exposed: list[Rule], most_edits: int) -> None:
    """Nudge a few other rules out of the zone, so that its size is the size of the crowds.

    A ranking would discard them, so they hide nothing. A zone that is full by nature is left alone.
    """
    limits, rows = mover.thresholds, mover.rows
    spots = np.array([rows.counts(rule) for rule in exposed])
    for _ in range(SWEEPS):
        rules = mine_rules(rows.current(), limits, with_zone=True)
        zone = rules.take(limits.cloaked(rules.joint, rules.given))
        alike = (zone.counts[:, None] == spots).all(axis=2).any(axis=1)
        strays = zone.take(~np.isin(zone.whole, zone.whole[alike]))
        if not 0 < len(np.unique(strays.whole)) <= MOST_STRAYS:
            return
        for stray in map(strays.rule, range(len(strays))):
            mark, before = mover.mark(), mover.watch.side_effects()
            leave(mover, stray, exits(rows.counts(stray), outside(limits), len(rows.original)))
            if mover.watch.side_effects() > before or mover.edits > most_edits:
                mover.rewind(mark)


def outside(limits: Thresholds) -> Callable[[Ints, Ints], Flags]:
    return lambda joint, given: ~limits.zone.strong(joint, given)


def largest_k(task: Task, reached: int, chances: Callable[[], Chance]) -> int:
    """A K near `reached` that a run with the same key does reach."""
    k = reached
    while k > 1 and (reached := hide(replace(task, k=k), chances()).reached) < k:
        k = min(reached, int(0.95 * k))
    return k
