"""What is to be hidden, and what comes of it."""

from dataclasses import dataclass

from hideflow.mining.association import Rule, Thresholds
from hideflow.mining.transactions import Transactions
from hideflow.rules.moves import Mover
from hideflow.rules.proposals import Chance, Layout
from hideflow.rules.zone import Survey

Twins = dict[Rule, list[Rule]]


@dataclass(frozen=True)
class Hidden:
    rows: Transactions
    twins: Twins  # has every rule that was ever strong or in the zone
    reached: int  # the K that holds for every rule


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

    def outcome(self, mover: Mover, twins: Twins, group_sizes: list[int]) -> Hidden:
        """Twins need not tie in the ranking by supersets, so the zone has the last word."""
        rows, reached = mover.rows.current(), min([self.k, *group_sizes])
        if reached > 1:
            reached = Survey(rows, self.thresholds, [*self.sensitive]).cover(reached)
        return Hidden(rows, twins, reached)
