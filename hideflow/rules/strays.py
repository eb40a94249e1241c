"""Clearing the cloak zone of strays: the rules that are neither hidden nor twins.

A ranking would discard them, so they make the zone look safer than it is. Worse, those that were
dragged there by a hidden rule point to it. A zone that is full by nature is left alone.
"""

import numpy as np

from hideflow.mining.association import Rule, mine_rules
from hideflow.rules.moves import Mover
from hideflow.rules.targets import exits

MOST_STRAYS, MOST_RULES, PASSES = 40, 400, 8
STRAY_HARM = 2  # the lost and ghost rules that one stray is worth


def clear_strays(
    mover: Mover, exposed: list[Rule], most_edits: int, *, only_telling: bool = False
) -> None:
    """A telling stray shares two items with a hidden rule, and is worth any side effects."""
    limits, rows = mover.thresholds, mover.rows
    targets = np.array([[*rows.counts(rule), *rule.shape] for rule in exposed])
    for _ in range(PASSES):
        rules, edits = mine_rules(rows.current(), limits, with_zone=True), mover.edits
        zone = rules.take(limits.cloaked(rules.joint, rules.given))
        alike = (zone.looks[:, None] == targets).all(axis=2).any(axis=1)
        strays = zone.take(~np.isin(zone.whole, zone.whole[alike]))
        if len(np.unique(strays.whole)) > MOST_STRAYS:
            return
        for stray in map(strays.rule, range(min(len(strays), MOST_RULES))):
            telling = any(len({*stray.items} & {*rule.items}) > 1 for rule in exposed)
            if (only_telling and not telling) or not limits.cloaked(*rows.counts(stray)[:2]):
                continue
            mark, before = mover.mark(), mover.nearby.side_effects()
            if not push_below_zone(mover, stray):
                _lift_above_zone(mover, stray)
            needless = mover.nearby.side_effects() > before + STRAY_HARM and not telling
            if needless or mover.edits > most_edits:
                mover.rewind(mark)
        if mover.edits == edits:
            return


def push_below_zone(mover: Mover, rule: Rule) -> bool:
    """Return whether that could be done."""
    edge, rows = mover.thresholds.zone, mover.rows
    ways = exits(rows.counts(rule), lambda *both: ~edge.strong(*both), len(rows.original))
    return mover.move_to_best(rule, ways, lambda _: (mover.nearby.side_effects(), mover.edits))


def _lift_above_zone(mover: Mover, rule: Rule) -> None:
    """A part of a twin cannot be rarer than the twin, but more rows can gain its consequent."""
    counts = mover.rows.counts(rule)
    path = counts + np.arange(counts[1] - counts[0] + 1)[:, None] * [1, 0, 1]
    for target in path[mover.thresholds.strong(path[:, 0], path[:, 1])][:1]:
        mover.move(rule, target)
