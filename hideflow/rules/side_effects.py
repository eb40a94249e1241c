"""The rules that edits could lose or create, with counts that follow each edit."""

from fractions import Fraction

import numpy as np

from hideflow.arrays import Flags, Floats, Ints
from hideflow.compiled import kernel
from hideflow.mining.association import Rule, RuleSet, Thresholds, mine_rules, rules_within
from hideflow.mining.bitsets import Sets, Words, with_any
from hideflow.rules.rows import Edits, Rows

# How far below the thresholds to watch: the first of these that stays within the sizes.
REACHES = (Fraction(1, 2), Fraction(3, 4), Fraction(9, 10))
WATCHED_ITEMSETS, WATCHED_RULES = 30_000, 300_000
MOST_FRAGILE = 400
WEAK, STRONG, SENSITIVE = 0, 1, 2


class NearbyRules:
    def __init__(self, rows: Rows, thresholds: Thresholds, sensitive: list[Rule]) -> None:
        self._rows, self._thresholds = rows, thresholds
        self._rules = rules = _nearby_rules(rows, thresholds)
        self.counts = rules.itemsets.counts.copy()
        strong = thresholds.strong(rules.joint, rules.given)
        self._wanted = np.where(rules.among(sensitive), SENSITIVE, strong)
        rows.track(rules.itemsets.items[rules.itemsets.lengths == 1, 0].astype(np.int64))

    def side_effects(self) -> int:
        """Rules lost, plus ghost rules."""
        rules = self._rules
        strong = self._thresholds.strong(self.counts[rules.whole], self.counts[rules.antecedent])
        return int(((self._wanted != SENSITIVE) & (self._wanted != strong)).sum())

    def harm(self, edits: Edits, horizon: int) -> tuple[Floats, Flags]:
        """How far each edit pushes the rules that `horizon` edits could take over a threshold,
        and whether it touches any of them.
        """
        rules, limits = self._rules, self._thresholds
        state = rules.whole, rules.antecedent, self._wanted, self.counts
        slopes = _slopes(*state, limits.support, float(limits.confidence), horizon)
        fragile = np.flatnonzero(slopes)
        fragile = fragile[involved(self._rows, rules.itemsets.items[fragile], edits)]
        fragile = fragile[np.argsort(-np.abs(slopes[fragile]), kind="stable")[:MOST_FRAGILE]]
        harm, touches, _ = effects(
            self._rows, rules.itemsets.items[fragile], edits, slopes[fragile]
        )
        return harm, touches

    def foresee(self, edits: Edits) -> None:
        """Update the counts for edits that are about to be applied."""
        sets = self._rules.itemsets.items
        near = involved(self._rows, sets, edits)
        self.counts[near] += effects(self._rows, sets[near], edits)[2]


def involved(rows: Rows, sets: Sets, edits: Edits) -> Ints:
    """The itemsets that have an edited item."""
    edited = np.zeros(len(rows.slots) + 1, bool)
    edited[edits.removed] = edited[edits.added] = True
    return with_any(sets, edited)


def effects(
    rows: Rows, sets: Sets, edits: Edits, slopes: Floats | None = None
) -> tuple[Floats, Flags, Ints]:
    """For each edit, its changes of count weighed by `slopes` and whether it has any; and for each
    itemset, the change from all the edits.
    """
    weights = np.zeros(len(sets)) if slopes is None else slopes
    return _effects(rows.bits, rows.slots, sets, weights, *edits)


def _nearby_rules(rows: Rows, thresholds: Thresholds) -> RuleSet:
    for reach in REACHES:
        lower = Thresholds(max(1, int(thresholds.support * reach)), thresholds.confidence * reach)
        if (
            rules := rules_within(rows.original, lower, WATCHED_ITEMSETS, WATCHED_RULES)
        ) is not None:
            return rules
    return mine_rules(rows.original, thresholds, with_zone=True)


@kernel
def _slopes(
    whole: Ints,
    antecedent: Ints,
    wanted: Ints,
    counts: Ints,
    support: int,
    confidence: float,
    horizon: int,
) -> Floats:
    """The harm of one more row for each itemset. It only ranks edits, so floats will do."""
    slopes = np.zeros(len(counts))
    for rule in range(len(whole)):
        joint, given = whole[rule], antecedent[rule]
        spare_rows = float(counts[joint] - support)
        spare_confidence = counts[joint] - confidence * counts[given] + 1e-6
        spare = min(spare_rows, spare_confidence)
        if wanted[rule] == SENSITIVE:
            slopes[joint] += 0.1 * (spare >= 0)
        elif wanted[rule] == STRONG and spare >= 0:
            if spare_rows < horizon:
                slopes[joint] -= 1 / (1 + spare_rows)
            if spare_confidence < horizon:
                slopes[joint] -= 1 / (1 + spare_confidence)
                slopes[given] += confidence / (1 + spare_confidence)
        elif wanted[rule] == WEAK and -horizon <= spare < 0:
            slopes[joint] += 1 / max(1.0, -spare)
            if spare_confidence < spare_rows:
                slopes[given] -= confidence / max(1.0, -spare)
    return slopes


@kernel
def _effects(
    bits: Words, slots: Ints, sets: Sets, slopes: Floats, rows: Ints, removed: Ints, added: Ints
) -> tuple[Floats, Flags, Ints]:
    harm, touches = np.zeros(len(rows)), np.zeros(len(rows), np.bool_)
    changes = np.zeros(len(sets), np.int64)
    for index in range(len(sets)):
        for edit in range(len(rows)):
            word, shift = rows[edit] >> 6, np.uint64(rows[edit] & 63)
            change = 0
            for place in range(sets.shape[1]):
                item = sets[index, place]
                if item < 0:
                    break
                if item == removed[edit]:
                    change -= 1
                elif item == added[edit]:
                    change += 1
                elif not bits[slots[item], word] >> shift & np.uint64(1):
                    change = 0
                    break
            if change:
                harm[edit] += change * slopes[index]
                touches[edit] = True
                changes[index] += change
    return harm, touches, changes
