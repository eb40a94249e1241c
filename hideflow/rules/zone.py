"""What mining a release shows: which rules it lost and gained, and what lies in its cloak zone."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hideflow.arrays import Flags, Floats, Ints
from hideflow.mining.association import Rule, Thresholds, mine_rules
from hideflow.mining.itemsets import padded
from hideflow.mining.transactions import Transactions


@dataclass(frozen=True)
class Odds:
    """An attacker picks one of some rules at random, counting each itemset once."""

    itemsets: int
    rule: float  # the chance of naming a sensitive rule
    itemset: float  # or any rule that has the same items as one


@dataclass(frozen=True)
class SideEffects:
    strong: int  # rules of the original, without the sensitive ones
    lost: int
    ghosts: int


class Survey:
    def __init__(
        self, released: Transactions, thresholds: Thresholds, sensitive: list[Rule]
    ) -> None:
        self.thresholds, self._sensitive = thresholds, sensitive
        rules = mine_rules(released, thresholds, with_zone=True)
        strong = thresholds.strong(rules.joint, rules.given)
        self.strong, self.zone = rules.take(strong), rules.take(~strong)
        self._hidden = self.zone.among(sensitive)
        wholes = rules.itemsets.find(padded([rule.items for rule in sensitive]))
        self._related = np.isin(self.zone.whole, wholes)

    def odds(self, chosen: Flags | None = None) -> Odds:
        chosen = np.ones(len(self.zone), bool) if chosen is None else chosen
        total, hidden, related = (
            len(np.unique(self.zone.whole[chosen & flags]))
            for flags in (chosen, self._hidden, self._related)
        )
        return Odds(total, hidden / max(total, 1), related / max(total, 1))

    def twins(self, rule: Rule) -> Odds | None:
        """For one who knows the rule's size and counts, where it is in the zone."""
        own = self._looks[self.zone.among([rule])]
        return self.odds(self._looks == own[0]) if len(own) else None

    @cached_property
    def rankings(self) -> dict[str, Odds]:
        """For each ranking of the zone, the odds among the rules that tie for first place."""
        if not len(self.zone):
            return {}
        joint, given, outcome = self.zone.counts.T
        limits, confidence = self.thresholds, joint / given
        short = np.maximum(
            limits.support - joint, np.ceil(float(limits.confidence) * given) - joint
        )
        scores: dict[str, Floats | Ints] = {"Fewest rows short of strong": -short}
        for name, figure in (
            ("support", joint),
            ("confidence", confidence),
            ("lift", confidence / outcome),
            ("number of items", self.zone.itemsets.lengths[self.zone.whole]),
        ):
            scores |= {f"Lowest {name}": -figure, f"Highest {name}": figure}
        scores["Largest group with the same counts"] = np.bincount(self._looks)[self._looks]
        scores["Most supersets in the zone"] = self._supersets()
        return {name: self.odds(score == score.max()) for name, score in scores.items()}

    @property
    def best_chance(self) -> float:
        """Of naming a sensitive rule: at random, by any ranking, or knowing its counts."""
        odds = [self.odds(), *self.rankings.values(), *map(self.twins, self._sensitive)]
        return max(each.rule for each in odds if each)

    def cover(self, k: int) -> int:
        """`k`, or the largest below it for which the best chance is at most 1/k."""
        chance = self.best_chance
        return k if chance <= 1 / k else math.floor(round(1 / chance, 6))

    def _supersets(self) -> Ints:
        """For each rule, how many itemsets in the zone extend its own by one item."""
        itemsets, wholes = self.zone.itemsets, np.unique(self.zone.whole)
        sets, extended = itemsets.items[wholes], np.zeros(len(itemsets), np.int64)
        for place in range(itemsets.lengths[wholes].max(initial=0)):
            np.add.at(extended, itemsets.find(np.delete(sets[sets[:, place] >= 0], place, 1)), 1)
        return extended[self.zone.whole]

    def side_effects(self, original: Transactions) -> SideEffects:
        before = mine_rules(original, self.thresholds)
        before = before.take(~before.among(self._sensitive))
        counts = self.strong.itemsets.count_of(before.itemsets.items)
        kept = int(self.thresholds.strong(counts[before.whole], counts[before.antecedent]).sum())
        now = int((~self.strong.among(self._sensitive)).sum())
        return SideEffects(len(before), len(before) - kept, now - kept)

    @cached_property
    def _looks(self) -> Ints:
        """Rules share a number when their sides have the same sizes and counts."""
        return np.unique(self.zone.looks, axis=0, return_inverse=True)[1]
