"""Clearing the cloak zone of strays: the rules that are neither hidden nor twins.

A ranking would discard them, so they make the zone look safer than it is. Worse, those that were
dragged there by a hidden rule point to it. A zone that is full by nature is left alone, but for the
supersets of hidden rules.
"""

from collections.abc import Callable

import numpy as np

from hideflow.arrays import Flags, Ints
from hideflow.mining.association import Rule, mine_rules
from hideflow.rules.moves import Mover
from hideflow.rules.targets import exits

MOST_ITEMSETS, MOST_RULES, PASSES = 40, 400, 8
STRAY_HARM = 2  # the lost and ghost rules that one stray is worth


class Strays:
    def __init__(self, mover: Mover, exposed: list[Rule], most_edits: int) -> None:
        """`exposed` are the hidden rules that lie in the zone. Their counts are pinned."""
        self._mover, self._exposed, self._most_edits = mover, exposed, most_edits
        self._looks = np.array([[*mover.rows.counts(rule), *rule.shape] for rule in exposed])
        self._left: list[Rule] = []
        self._moved: set[Rule] = set()
        self._stuck: set[Rule] = set()

    def is_telling(self, stray: Rule) -> bool:
        """One that shares two items with a hidden rule is worth any side effects."""
        return any(len({*stray.items} & {*rule.items}) > 1 for rule in self._exposed)

    def clear(self, wanted: Callable[[Rule], bool] = lambda _: True) -> None:
        for _ in range(PASSES):
            self.accept()
            if not (strays := [r for r in self._left if wanted(r) and r not in self._stuck]):
                return
            self._stuck |= {rule for rule in strays if not self._remove(rule)}
        self.accept()

    def accept(self) -> None:
        """Those that are left do not count as new."""
        self._left = self._find()

    def clear_new(self) -> bool:
        """Return whether all could be cleared. Once some are stuck for good, that is not tried."""
        if self._stuck:
            return True
        known = {rule.items for rule in self._left}
        for _ in range(PASSES):
            if not (strays := [rule for rule in self._find() if rule.items not in known]):
                return True
            if not all(map(self._remove, strays)):
                break
        return False

    def _find(self) -> list[Rule]:
        limits = self._mover.thresholds
        rules = mine_rules(self._mover.rows.current(), limits, with_zone=True)
        zone = rules.take(limits.cloaked(rules.joint, rules.given))
        alike = (zone.looks[:, None] == self._looks).all(axis=2).any(axis=1)
        strays = zone.take(~np.isin(zone.whole, zone.whole[alike]))
        if len(np.unique(strays.whole)) > MOST_ITEMSETS:
            sets = strays.itemsets.items[strays.whole]
            supersets = [np.isin(sets, r.items).sum(axis=1) == len(r.items) for r in self._exposed]
            strays = strays.take(np.any(supersets, axis=0))
        return [strays.rule(index) for index in range(min(len(strays), MOST_RULES))]

    def _remove(self, stray: Rule) -> bool:
        mover = self._mover
        if not mover.thresholds.cloaked(*mover.rows.counts(stray)[:2]):
            return True
        mark, before = mover.mark(), mover.nearby.side_effects()
        # Clearing one stray can bring back another, again and again.
        moved = stray in self._moved and self._make_rare(stray)
        moved = moved or push_below_zone(mover, stray) or _lift_above_zone(mover, stray)
        needless = mover.nearby.side_effects() > before + STRAY_HARM and not self.is_telling(stray)
        if needless or mover.edits > self._most_edits:
            mover.rewind(mark)
            return False
        self._moved.add(stray)
        return moved

    def _make_rare(self, stray: Rule) -> bool:
        """Take all rules of its itemset out of the zone, and keep them out."""
        mover = self._mover
        if moved := _move_until(
            mover, stray, lambda joint, _: joint < mover.thresholds.zone.support
        ):
            mover.pin(stray, parts=1)
        return moved


def push_below_zone(mover: Mover, rule: Rule) -> bool:
    """Return whether that could be done."""
    return _move_until(mover, rule, lambda *both: ~mover.thresholds.zone.strong(*both))


def _move_until(mover: Mover, rule: Rule, arrived: Callable[[Ints, Ints], Flags]) -> bool:
    ways = exits(mover.rows.counts(rule), arrived, len(mover.rows.original))
    return mover.move_to_best(rule, ways, lambda _: (mover.nearby.side_effects(), mover.edits))


def _lift_above_zone(mover: Mover, rule: Rule) -> bool:
    """A part of a twin cannot be rarer than the twin, but more rows can gain its consequent."""
    counts = mover.rows.counts(rule)
    path = counts + np.arange(counts[1] - counts[0] + 1)[:, None] * [1, 0, 1]
    strong = path[mover.thresholds.strong(path[:, 0], path[:, 1])]
    return len(strong) > 0 and mover.move(rule, strong[0])
