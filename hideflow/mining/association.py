"""Association rules: X → Y is strong when enough rows hold both, and enough of X's rows hold Y."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hideflow.arrays import Flags, Ints
from hideflow.mining.itemsets import (
    MOST_ITEMSETS,
    ExplosionError,
    Itemsets,
    least_workable,
    mine_within,
    padded,
)
from hideflow.mining.splits import confident_splits
from hideflow.mining.transactions import Transactions

MOST_RULES = 5_000_000


class Rule(NamedTuple):
    antecedent: tuple[int, ...]
    consequent: tuple[int, ...]

    @property
    def items(self) -> tuple[int, ...]:
        return tuple(sorted(self.antecedent + self.consequent))

    @property
    def parts(self) -> tuple[tuple[int, ...], ...]:
        """The itemsets that its counts are about, in their order."""
        return self.items, self.antecedent, self.consequent

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.antecedent), len(self.consequent)


@dataclass(frozen=True)
class Thresholds:
    support: int
    confidence: Fraction

    @property
    def zone(self) -> "Thresholds":
        """The far edge of the cloak zone: s − 1 and c − 1/s."""
        confidence = self.confidence - Fraction(1, self.support)
        return Thresholds(self.support - 1, max(confidence, Fraction(0)))

    @cached_property
    def terms(self) -> tuple[int, int, int]:
        """Whole p, q and e such that joint/given ≥ c exactly when joint·q ≥ given·p + e.

        No ratio of row counts lies between c and p/q, and the products fit in 64 bits.
        """
        near = self.confidence.limit_denominator(2**31)
        return near.numerator, near.denominator, int(near < self.confidence)

    def confident(self, joint: Ints, given: Ints) -> Flags:
        numerator, denominator, excess = self.terms
        return joint * denominator >= given * numerator + excess

    def strong(self, joint: Ints, given: Ints) -> Flags:
        return (joint >= self.support) & self.confident(joint, given)

    def cloaked(self, joint: Ints, given: Ints) -> Flags:
        return self.zone.strong(joint, given) & ~self.strong(joint, given)


@dataclass(frozen=True)
class RuleSet:
    """Rules as indices into `itemsets`, which has every subset of each."""

    itemsets: Itemsets
    whole: Ints
    antecedent: Ints

    def __len__(self) -> int:
        return len(self.whole)

    @cached_property
    def consequent(self) -> Ints:
        return self.itemsets.index.remainders(self.whole, self.antecedent)

    @property
    def joint(self) -> Ints:
        return self.itemsets.counts[self.whole]

    @property
    def given(self) -> Ints:
        return self.itemsets.counts[self.antecedent]

    @property
    def counts(self) -> Ints:
        """For each rule, how many rows hold all of it, its antecedent and its consequent."""
        return np.column_stack([self.joint, self.given, self.itemsets.counts[self.consequent]])

    @property
    def looks(self) -> Ints:
        """Each rule's counts, and then the sizes of its two sides."""
        sizes = self.itemsets.lengths[np.column_stack([self.antecedent, self.consequent])]
        return np.hstack([self.counts, sizes])

    def take(self, chosen: Ints | Flags) -> "RuleSet":
        return RuleSet(self.itemsets, self.whole[chosen], self.antecedent[chosen])

    def rule(self, index: int) -> Rule:
        sides = self.itemsets.items[[self.antecedent[index], self.consequent[index]]]
        return Rule(*(tuple(side[side >= 0].tolist()) for side in sides))

    def among(self, rules: list[Rule]) -> Flags:
        found = np.zeros(len(self), bool)
        for rule in rules:
            whole, antecedent, _ = self.itemsets.find(padded(rule.parts))
            found |= (self.whole == whole) & (self.antecedent == antecedent)
        return found


def mine_rules(
    transactions: Transactions,
    thresholds: Thresholds,
    *,
    with_zone: bool = False,
    single: bool = False,
) -> RuleSet:
    """Every strong rule, and the cloak zone if asked; with `single`, for one-item consequents."""

    def attempt(support: int) -> RuleSet | None:
        wanted = Thresholds(support, thresholds.confidence)
        return rules_within(transactions, wanted.zone if with_zone else wanted, single=single)

    support = thresholds.support
    if (found := attempt(support)) is not None:
        return found
    workable = least_workable(support, lambda count: attempt(count) is not None)
    raise ExplosionError(
        f"A support of {support:,} gives more than {MOST_ITEMSETS:,} frequent itemsets or "
        f"{MOST_RULES:,} rules. At this confidence, raise it to {workable:,} or more.",
        workable / support,
    )


def rules_within(
    transactions: Transactions,
    thresholds: Thresholds,
    most_itemsets: int = MOST_ITEMSETS,
    most_rules: int = MOST_RULES,
    *,
    single: bool = False,
) -> RuleSet | None:
    itemsets = mine_within(transactions, thresholds.support, limit=most_itemsets)
    if itemsets is None:
        return None
    found, index = np.empty((2, most_rules), np.int64), itemsets.index
    table = itemsets.items, itemsets.counts, index.keys, index.digests, index.slots
    size = confident_splits(*table, *thresholds.terms, single, found)
    return None if size < 0 else RuleSet(itemsets, found[0, :size], found[1, :size])
