"""Clearing the cloak zone of strays: the rules that are neither hidden nor twins.

A ranking would discard them, so they make the zone look safer than it is. Worse, those that were
dragged there by a hidden rule point to it. A zone that is full by nature is left alone.
"""

import numpy as np

from hideflow.mining.association import Rule, mine_rules
from hideflow.rules.moves import Mover
from hideflow.rules.spots import exits

MOST_STRAYS, MOST_RULES, SWEEPS = 40, 400, 8


def sweep(mover: Mover, exposed: list[Rule], most_edits: int) -> None:
    """Only a stray that shares two items with a hidden rule is worth a lost or ghost rule."""
    limits, rows = mover.thresholds, mover.rows
    spots = np.array([[*rows.counts(rule), *rule.shape] for rule in exposed])
    for _ in range(SWEEPS):
        rules, edits = mine_rules(rows.current(), limits, with_zone=True), mover.edits
        zone = rules.take(limits.cloaked(rules.joint, rules.given))
        alike = (zone.looks[:, None] == spots).all(axis=2).any(axis=1)
        strays = zone.take(~np.isin(zone.whole, zone.whole[alike]))
        if len(np.unique(strays.whole)) > MOST_STRAYS:
            return
        for stray in map(strays.rule, range(min(len(strays), MOST_RULES))):
            mark, before = mover.mark(), mover.watch.side_effects()
            push_below_zone(mover, stray)
            telling = any(len({*stray.items} & {*rule.items}) > 1 for rule in exposed)
            needless = mover.watch.side_effects() > before and not telling
            if needless or mover.edits > most_edits:
                mover.rewind(mark)
        if mover.edits == edits:
            return


def push_below_zone(mover: Mover, rule: Rule) -> None:
    """Where that can be done."""
    edge, rows = mover.thresholds.zone, mover.rows
    ways = exits(rows.counts(rule), lambda *both: ~edge.strong(*both), len(rows.original))
    mover.move_to_best(rule, ways, lambda _: (mover.watch.side_effects(), mover.edits))
