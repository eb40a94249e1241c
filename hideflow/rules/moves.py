"""Moving a rule to chosen counts with the fewest edits, and the least harm to other rules.

A row holds both sides of a rule, one, or neither, and an edit switches one side. So a move is a
flow around a cycle of four states, and the cheapest one has a closed form.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hideflow.arrays import Ints
from hideflow.mining.association import Rule, Thresholds
from hideflow.mining.itemsets import padded
from hideflow.mining.transactions import Transactions
from hideflow.rules.proposals import Chance, Layout, Proposer
from hideflow.rules.rows import Edits, Rows
from hideflow.rules.side_effects import NearbyRules, effects, involved

OFFERED_ROWS = 1500


def distance(counts: Ints, target: Ints) -> Ints:
    """The fewest edits from each of `counts` to `target`, if rows for them exist."""
    points = np.sort(_turning_points(target - counts), axis=0)
    return np.asarray(points[3] + points[2] - points[1] - points[0])


def _turning_points(change: Ints) -> Ints:
    """The values of the first flow at which each of the four flows is zero."""
    joint, given, outcome = change.T
    return np.array([0 * joint, -outcome, -joint, given - joint])


@dataclass(frozen=True)
class Mark:
    steps: int
    counts: Ints
    pinned: dict[tuple[int, ...], int]


class Mover:
    """Edits rows. The count of a pinned itemset never changes."""

    def __init__(
        self,
        transactions: Transactions,
        layout: Layout,
        thresholds: Thresholds,
        sensitive: list[Rule],
        chance: Chance,
        *,
        disguise: bool,
    ) -> None:
        self.thresholds, self.chance = thresholds, chance
        self.rows = Rows(transactions)
        self.nearby = NearbyRules(self.rows, thresholds, sensitive)
        self.proposer = Proposer(self.rows, layout, chance, disguise=disguise)
        self.pinned: dict[tuple[int, ...], int] = {}
        self.edits = 0
        self.price = thresholds.support  # the edits that a lost or ghost rule is worth
        self._steps: list[Edits] = []

    def is_strong(self, rule: Rule, thresholds: Thresholds) -> bool:
        joint, given, _ = self.rows.counts(rule)
        return bool(thresholds.strong(joint, given))

    def pin(self, rule: Rule, parts: int = 3) -> None:
        counts = self.rows.counts(rule).tolist()
        self.pinned = self.pinned | dict(zip(rule.parts[:parts], counts, strict=False))

    def mark(self) -> Mark:
        return Mark(len(self._steps), self.nearby.counts.copy(), self.pinned)

    def rewind(self, mark: Mark) -> list[Edits]:
        """Undo all since the mark, and return it for `replay`."""
        self._steps, undone = self._steps[: mark.steps], self._steps[mark.steps :]
        for edits in reversed(undone):
            self.rows.apply(edits.inverse)
            self.edits -= len(edits.rows)
        self.nearby.counts, self.pinned = mark.counts.copy(), mark.pinned
        return undone

    def replay(self, steps: list[Edits]) -> None:
        for edits in steps:
            self.nearby.foresee(edits)
            self.rows.apply(edits)
            self._steps.append(edits)
            self.edits += len(edits.rows)

    def move(self, rule: Rule, target: Ints) -> bool:
        """Give the rule exactly these counts, or else change nothing."""
        wanted = zip(rule.parts, target.tolist(), strict=True)
        if any(self.pinned.get(part, count) != count for part, count in wanted):
            return False
        points = _turning_points(target - self.rows.counts(rule))
        mark, ordered = self.mark(), np.sort(points)
        # The two middle points are the cheapest. The others spare a side that cannot be edited.
        for first in dict.fromkeys(ordered[[1, 2, 0, 3]].tolist()):
            if self._flow(rule, (first - points) * [1, -1, -1, 1]):
                return True
            self.rewind(mark)
        return False

    def move_to_best(
        self, rule: Rule, targets: list[Ints], cost: Callable[[Ints], tuple[int, ...]]
    ) -> bool:
        """Try each target, ask its cost while there, and stay at the cheapest."""
        mark, trials = self.mark(), []
        for target in np.unique(np.reshape(targets, (-1, 3)), axis=0):
            if self.move(rule, target):
                trials.append((cost(target), self.rewind(mark)))
        if trials:
            self.replay(min(trials, key=lambda trial: trial[0])[1])
        return bool(trials)

    def _flow(self, rule: Rule, losses: Ints) -> bool:
        """`losses` counts the rows that lose the consequent, with and without the antecedent, and
        then those that lose the antecedent, with and without the consequent. Negative is a gain.
        """
        sides = rule.consequent, rule.antecedent
        while losses.any():
            before = losses.copy()
            for index in np.flatnonzero(losses):
                side, other = sides[index // 2], sides[1 - index // 2]
                losses[index] -= self._switch(side, other, index % 2 == 0, int(losses[index]))
            if (losses == before).all():
                return False
        return True

    def _switch(
        self, side: tuple[int, ...], other: tuple[int, ...], with_other: bool, losses: int
    ) -> int:
        """Make some of the edits, and return the losses made. Harm is weighed again after that."""
        among = self.rows.holders(other) if with_other else ~self.rows.holders(other)
        wanted = abs(losses)
        offered = max(OFFERED_ROWS, 3 * wanted)
        edits, oddness = self.proposer.propose(side, losses < 0, among, side + other, offered)
        pinned = padded(list(self.pinned))
        allowed = ~effects(self.rows, pinned[involved(self.rows, pinned, edits)], edits)[1]
        edits, oddness = edits.take(allowed), oddness[allowed]
        harm, touches = self.nearby.harm(edits, wanted)
        ranked = np.lexsort((self.chance(len(harm)), harm + oddness))
        best_of_row = np.unique(edits.rows[ranked], return_index=True)[1]
        chosen = ranked[np.sort(best_of_row)][:wanted]
        if touches[chosen].any():
            chosen = chosen[: -(-wanted // 3)]
        self.replay([edits.take(chosen)])
        return len(chosen) if losses > 0 else -len(chosen)
