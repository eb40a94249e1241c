"""Choosing the groups: by Algorithm 1, or by a search that starts from a better rule."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.errors import InputError
from hideflow.funnel.exchange import exchange
from hideflow.funnel.merging import Merges, Rule, merge
from hideflow.information import entropy, mutual_information
from hideflow.solve.problem import deterministic

Method = Literal["search", "greedy", "greedy-max"]
MAX_WORK = 4e9  # symbols² × (private values + 1), summed over blocks
ROUNDING = 1e-10  # bits
SMALL = 300  # symbols, up to which more rounds cost next to nothing
PRICES = (1.0, 0.0)  # in each round, as multiples of the going rate
MORE_PRICES = (2.0, 0.0, 0.5, 0.0, 4.0, 1.0, 0.0)
BISECTIONS = 5
LARGE = 2000  # symbols, past which scanning all pairs costs more than a sweep of exchanges
LEAST_ROOM = 0.005  # of the bits that may be lost


def fits(blocks: Ints, values: int) -> bool:
    return bool((np.bincount(blocks).astype(float) ** 2).sum() * (values + 1) <= MAX_WORK)


def check_work(blocks: Ints, values: int) -> None:
    if not fits(blocks, values):
        raise InputError(
            f"With {values} private values the funnel takes about "
            f"{round((MAX_WORK / (values + 1)) ** 0.5, -2):,.0f} distinct rows, and there are "
            f"{len(blocks):,}. Drop columns, or give numbers and dates fewer bins."
        )


@dataclass(frozen=True)
class Funnel:
    """Groups never cross `blocks`. `shown` joins the groups that a reader could not tell apart."""

    joint: Floats  # P(x, s), with no empty row
    blocks: Ints
    shown: Callable[[Ints], Ints] = lambda groups: groups

    @cached_property
    def unmerged(self) -> Ints:
        return np.arange(len(self.joint))

    @cached_property
    def entropy(self) -> float:
        return self.information(self.unmerged)

    def information(self, groups: Ints) -> float:
        """I(X;Y), which is H(Y) because Y is a function of X."""
        return entropy(np.bincount(groups, self.joint.sum(axis=1)).astype(float))

    def leakage(self, groups: Ints) -> float:
        return mutual_information(self._cells(groups))

    def keeping(self, bits: float, method: Method = "search") -> Ints:
        """Groups with I(X;Y) ≥ bits. The search tries Algorithm 1 too, so it never leaks more."""
        rule: Rule = "least" if method == "greedy-max" else "most"
        greedy = self._as_shown(bits, lambda aim: self._merged(self.unmerged, aim, rule))
        if method != "search":
            return greedy
        found = [greedy, self._as_shown(bits, self._searched)]
        if len(self.joint) <= SMALL:
            found.append(self._as_shown(bits, lambda aim: self._improved(greedy, aim)))
        return min(found, key=self.leakage)

    def within(self, allowed: Callable[[Ints], bool]) -> Ints | None:
        """The most informative groups found that are allowed. Merging must tend to allow them."""
        counts = range(len(self._path.pairs) + 1)
        count = bisect_left(counts, True, key=lambda n: allowed(self.shown(self._path.groups(n))))
        if count not in counts:
            return None
        best = self.shown(self._path.groups(count))
        low, high = self.information(best), self.entropy
        # The search seldom saves more than a part of what plain merging cost.
        step = (high - low) / (2 if len(self.joint) <= SMALL else 8)
        for _ in range(BISECTIONS * (1 + (len(self.joint) <= SMALL)) if count else 0):
            aim = min(low + step, (low + high) / 2)
            found = self._as_shown(aim, self._searched)
            if allowed(found):
                best, low = found, self.information(found)
            else:
                high = aim
        return best

    @cached_property
    def _path(self) -> Merges:
        """Every merge down to the blocks, by the leakage that it removes for each bit it costs."""
        return merge(self.joint, self.blocks, self.entropy + 1, "rate")

    def _affordable(self, bits: float) -> int:
        return int(np.searchsorted(np.cumsum(self._path.costs), self.entropy - bits, "right"))

    def _searched(self, bits: float) -> Ints:
        start = self._topped_up(self._path.groups(self._affordable(bits)), bits)
        return self._improved(start, bits)

    def _improved(self, groups: Ints, bits: float) -> Ints:
        count = self._affordable(bits)
        near = slice(max(count - 1 - count // 50, 0), count + 1 + count // 50)
        rate = self._path.gains[near].sum() / max(self._path.costs[near].sum(), ROUNDING)
        best = groups
        for seed, price in enumerate(PRICES + MORE_PRICES * (len(self.joint) <= SMALL)):
            room = self.information(groups) - bits + ROUNDING
            groups = exchange(self.joint, self.blocks, groups, room, price * rate, seed)
            groups = self._topped_up(groups, bits)
            best = min(best, groups, key=self.leakage)
        return best

    def _topped_up(self, groups: Ints, bits: float) -> Ints:
        """Spend the bits that are left, unless they are too few to be worth a scan of all pairs."""
        spare = self.information(groups) - bits
        if len(self.joint) > LARGE and spare < LEAST_ROOM * (self.entropy - bits):
            return groups
        return self._merged(groups, bits, "rate")

    def _merged(self, groups: Ints, bits: float, rule: Rule) -> Ints:
        blocks = self.blocks[np.unique(groups, return_index=True)[1]]
        room = self.information(groups) - bits + ROUNDING
        return merge(self._cells(groups), blocks, room, rule).groups()[groups]

    def _as_shown(self, bits: float, find: Callable[[float], Ints]) -> Ints:
        """Groups that look alike keep less than was planned, so aim higher until enough shows."""
        aim, boost = bits, 1.0
        while aim < self.entropy:
            groups = self.shown(find(aim))
            short = bits - self.information(groups)
            if short <= 2 * ROUNDING:
                return groups
            aim += boost * max(short, 0.002)
            boost *= 1.5
        return self.unmerged

    def _cells(self, groups: Ints) -> Floats:
        return np.asarray(deterministic(groups).T @ self.joint)
