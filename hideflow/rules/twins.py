"""Choosing blindage rules, and cloaking them as twins of a hidden rule: same size, same counts."""

from itertools import combinations
from math import comb

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from hideflow.arrays import Floats, Ints
from hideflow.mining.association import Rule, RuleSet
from hideflow.mining.bitsets import Sets
from hideflow.mining.itemsets import Itemsets, mine, mine_within, padded
from hideflow.mining.transactions import Transactions
from hideflow.rules.moves import Mover, distance
from hideflow.rules.strays import Strays

POOL_ITEMSETS, POOL_RULES = 150_000, 400_000
PER_ROUND = 16
PATIENCE = 16
# Two rules that share more of their rows than this would tell the same thing.
MOST_SHARED = 0.9
STUCK_STRAY = 10  # the lost and ghost rules that are as bad as a stray that cannot be cleared


def candidate_rules(rows: Transactions, shape: tuple[int, int], support: int, k: int) -> RuleSet:
    """Rules of this shape at any confidence, from as far below the support as is affordable."""
    length = sum(shape)
    itemsets = _pool(rows, length, support, 100 * k)
    wholes = np.flatnonzero(itemsets.lengths == length)
    nearest = np.argsort(np.abs(itemsets.counts[wholes] - support), kind="stable")
    wholes = wholes[nearest[: max(1, POOL_RULES // comb(length, shape[0]))]]
    if not len(wholes):
        return RuleSet(itemsets, wholes, wholes)
    antecedents = [
        itemsets.find(itemsets.items[wholes][:, places])
        for places in combinations(range(length), shape[0])
    ]
    return RuleSet(itemsets, np.tile(wholes, len(antecedents)), np.concatenate(antecedents))


def _pool(rows: Transactions, length: int, support: int, wanted: int) -> Itemsets:
    """Down to an eighth of the support, and then by halves until there are enough."""
    for share in (8, 4, 2):
        floor = max((support - 1) // share, 1)
        if (itemsets := mine_within(rows, floor, longest=length, limit=POOL_ITEMSETS)) is not None:
            break
    else:
        return mine(rows, support - 1, longest=length)
    while floor > 1 and (itemsets.lengths == length).sum() < wanted:
        floor //= 2
        if (more := mine_within(rows, floor, longest=length, limit=POOL_ITEMSETS)) is None:
            break
        itemsets = more
    return itemsets


def disjoint(sets: Sets, costs: Floats, most: int) -> Ints:
    """The paper's integer program: as many itemsets as share no item. Cost breaks the ties."""
    columns, places = np.nonzero(sets >= 0)
    buckets = np.unique(sets[columns, places], return_inverse=True)[1]
    members = sparse.csr_array((np.ones(len(columns)), (buckets, columns)))
    everyone = np.ones(len(sets), np.int64)
    solution = milp(
        costs / (costs.sum() + 1) - 1,
        integrality=everyone,
        bounds=Bounds(0, 1),
        constraints=[LinearConstraint(members, ub=1), LinearConstraint(everyone, ub=most)],
    )
    return np.flatnonzero(np.asarray(solution.x) > 0.5)


class TwinGroup:
    """A hidden rule, which is pinned, and the twins found for it so far."""

    def __init__(self, mover: Mover, rule: Rule, pool: RuleSet, strays: Strays) -> None:
        self.rule, self.twins = rule, list[Rule]()
        self._mover, self._pool, self._strays = mover, pool, strays
        self._target = mover.rows.counts(rule)
        counts = pool.counts
        self._roles = np.column_stack([pool.whole, pool.antecedent, pool.consequent])
        # The secret factor keeps an attacker from replaying the choice.
        self._costs = distance(counts, self._target) * (1 + mover.chance(len(pool)) / 2)
        self._costs += mover.price * mover.thresholds.strong(counts[:, 0], counts[:, 1])
        self._tried = np.zeros(len(pool), bool)
        self._left_strays = np.zeros(len(pool), bool)
        self._penalties: list[int] = []
        self._expected = 0.0
        self._setbacks = 0

    def grow(self, wanted: int, most_edits: int) -> bool:
        """Add up to `wanted` disjoint twins. Return whether another round could add any."""
        mover, costs = self._mover, self._costs
        self._exclude_pinned()
        listed = np.argsort(costs, kind="stable")[: 2 * min(wanted, PER_ROUND)]
        listed = listed[np.isfinite(costs[listed])]
        if not len(listed) or self._setbacks > 200 + 10 * len(self.twins):
            return False
        sets = self._pool.itemsets.items[self._pool.whole[listed]]
        for index in listed[disjoint(sets, costs[listed], wanted)]:
            twin = self._pool.rule(index)
            if mover.edits + distance(mover.rows.counts(twin), self._target) > most_edits:
                costs[index] = np.inf
                self._setbacks += 20
            elif not self._cloak(index, twin, most_edits):
                self._setbacks += 1
        return True

    def _cloak(self, index: int, twin: Rule, most_edits: int) -> bool:
        mover, costs = self._mover, self._costs
        mark, before = mover.mark(), mover.nearby.side_effects()
        if not mover.move(twin, self._target) or mover.edits > most_edits or self._is_copy(twin):
            costs[index] = np.inf
        else:
            mover.pin(twin)
            harm = mover.nearby.side_effects() - before
            clean = (harm <= 0 or self._tried[index]) and self._strays.clear_new()
            if harm > 0 and not self._tried[index]:
                self._postpone(index, mover.price * harm)
            elif not clean and not self._left_strays[index]:
                self._left_strays[index] = True
                costs[index] += mover.price * STUCK_STRAY
            else:
                self.twins.append(twin)
                if not clean:
                    self._strays.accept()
                return True
        mover.rewind(mark)
        return False

    def _postpone(self, index: int, penalty: int) -> None:
        """After several harmful candidates, the untried ones are expected to do as much harm."""
        self._costs[index] += penalty - self._expected
        self._tried[index] = True
        self._penalties.append(penalty)
        if len(self._penalties) >= PATIENCE:
            expected = float(np.median(self._penalties))
            self._costs[~self._tried] += expected - self._expected
            self._expected = expected

    def _is_copy(self, twin: Rule) -> bool:
        rows = self._mover.rows
        others = np.array([rows.holders(rule.items) for rule in (self.rule, *self.twins)])
        shared = np.bitwise_count(others & rows.holders(twin.items)).sum(axis=1)
        return bool(shared.max() > MOST_SHARED * self._target[0])

    def _exclude_pinned(self) -> None:
        """A pinned itemset is taken as a whole, and serves as a side only at its own count."""
        pinned, itemsets = self._mover.pinned, self._pool.itemsets
        fixed = np.full(len(itemsets) + 1, -1)
        fixed[itemsets.find(padded(list(pinned)))] = list(pinned.values())
        counts = fixed[self._roles]
        clash = ((counts >= 0) & (counts != self._target)).any(axis=1) | (counts[:, 0] >= 0)
        self._costs[clash] = np.inf
