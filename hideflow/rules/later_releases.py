"""Keeping rules hidden when rows are added to those that were released, which cannot change.

A recipient can subtract the last release and study the new rows alone. So a hidden rule keeps the
same twins, their counts rise in step with its own, and it is weak in the new rows alone as well.
"""

import numpy as np

from hideflow.arrays import Flags, Ints
from hideflow.errors import BlockedError
from hideflow.mining.association import Rule, Thresholds
from hideflow.rules.moves import Mover
from hideflow.rules.proposals import Chance
from hideflow.rules.strays import Strays, push_below_zone
from hideflow.rules.targets import exits
from hideflow.rules.task import Hidden, Task, Twins

# From three counts to the rows with both sides, the antecedent alone and the consequent alone.
TO_STATES = np.array([[1, -1, -1], [0, 1, 0], [0, 0, 1]])
TO_COUNTS = np.abs(TO_STATES)


def hide_later(task: Task, earlier: Twins, chance: Chance) -> Hidden:
    mover, limits, twins = task.mover(chance), task.thresholds, Twins()
    for rule in task.shortest_first:
        number = task.sensitive[rule]
        joint, given, _ = mover.rows.counts(rule, mover.proposer.editable)
        strong = mover.is_strong(rule, limits) or limits.strong(joint, given)
        if strong and rule not in earlier:
            _refuse_late_hiding(mover, rule, number, task.k)
        if strong or rule in earlier:
            group = earlier.get(rule, [])
            edge = limits if group or task.k == 1 else limits.zone
            kept = _keep_in_step(mover, rule, group, edge)
            if kept is None:
                raise BlockedError(
                    f"Rule {number} cannot be kept hidden by changing the new rows alone, and rows "
                    "that were released cannot change. Wait for more rows, or restore any that "
                    "were removed."
                )
            twins[rule] = kept
        elif task.k > 1 and mover.is_strong(rule, limits.zone):
            push_below_zone(mover, rule)
        mover.pin(rule, parts=2)
    groups = [
        len(twins.get(rule, [])) + 1
        for rule in task.sensitive
        if earlier.get(rule) or mover.is_strong(rule, limits.zone)
    ]
    hidden = task.outcome(mover, twins, groups)
    if hidden.reached < min([task.k, *groups]):
        strays = Strays(mover, [rule for rule in twins if twins[rule]], len(task.rows.items))
        strays.clear(strays.is_telling)
        hidden = task.outcome(mover, twins, groups)
    return hidden


def _refuse_late_hiding(mover: Mover, rule: Rule, number: int, k: int) -> None:
    joint, given, _ = mover.rows.counts(rule, ~mover.proposer.editable)
    if mover.thresholds.strong(joint, given):
        raise BlockedError(
            f"Rule {number} is strong in the rows that were released before, which cannot change, "
            "so recipients have it already. Remove it from hide, or raise the thresholds."
        )
    if k > 1:
        raise BlockedError(
            f"Rule {number} turns strong with the new rows, but had no blindage in earlier "
            "releases, so a recipient who subtracts those could single it out. Only k = 1 can be "
            "reached; or raise the support."
        )


def _keep_in_step(
    mover: Mover, rule: Rule, group: list[Rule], edge: Thresholds
) -> list[Rule] | None:
    """Bring the rule and as many of its twins as can follow to one target, and return those."""
    mark, trials = mover.mark(), []
    for target in _targets(mover, [rule, *group], edge):
        if not mover.move(rule, target):
            continue
        mover.pin(rule, parts=3 if group else 2)
        kept = []
        for twin in group:
            if mover.move(twin, target):
                mover.pin(twin)
                kept.append(twin)
        cost = -len(kept), mover.price * mover.nearby.side_effects() + mover.edits
        trials.append((cost, kept, mover.pinned, mover.rewind(mark)))
    if not trials:
        return None
    _, kept, mover.pinned, steps = min(trials, key=lambda trial: trial[0])
    mover.replay(steps)
    return kept


def _targets(mover: Mover, rules: list[Rule], edge: Thresholds) -> Ints:
    """Spots near the group's middle, and near the least that the released rows allow."""
    rows = mover.rows
    released = np.array([rows.counts(rule, ~mover.proposer.editable) for rule in rules])
    least = (released @ TO_STATES).max(axis=0)
    states = np.array([rows.counts(rule) for rule in rules]) @ TO_STATES

    def hidden(joint: Ints, given: Ints) -> Flags:
        new_joint, new_given = joint - released[0, 0], given - released[0, 1]
        shown = edge.confident(new_joint, new_given) & (new_joint > 0)
        return np.asarray(~edge.strong(joint, given) & ~shown)

    targets = []
    for near in (np.median(states, axis=0), states.min(axis=0), least):
        start = np.maximum(near.astype(np.int64), least) @ TO_COUNTS
        for rule in rules:
            start = np.array([*map(mover.pinned.get, rule.parts, start)])
        targets += exits(start, hidden, len(rows.original))
    found = np.unique(np.reshape(targets, (-1, 3)), axis=0)
    return np.asarray(found[(found @ TO_STATES >= least).all(axis=1)])
