"""Greedy merging of groups, in about n² steps where rescoring every pair would take n³.

Each pair belongs to the later of its two groups, which remembers only its best partner. A merge
changes no other pair's score and never makes one affordable, so a remembered score stays an upper
bound, and a group is rescanned only when its outdated score comes out on top.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import rel_entr

from hideflow.arrays import Flags, Floats, Ints
from hideflow.compiled import kernel
from hideflow.funnel.logs import group_terms, xlogx, xlogx_in_place
from hideflow.information import NATS_PER_BIT

Rule = Literal["most", "least", "rate"]  # the leakage that a merge removes, or that for each bit
MOST, LEAST, RATE = range(3)
NO_PARTNER = -1e30  # the kernels are compiled for finite numbers
BATCH = 256
LEAST_COST = 1.38  # a merge costs at least 2 ln 2 nats for each unit of the lighter group's mass
RATE_SLACK = 0.02  # the rate is only a heuristic, so nearly the best will do


@dataclass(frozen=True)
class Merges:
    """In order. Bits of I(S;Y) that each gained, and of I(X;Y) that it cost."""

    symbols: int
    pairs: Ints  # a symbol from each of the two groups
    gains: Floats
    costs: Floats

    def groups(self, count: int | None = None) -> Ints:
        """Each symbol's group after this many merges."""
        first, second = self.pairs[:count].T
        links = sparse.coo_array((np.ones(len(first)), (first, second)), (self.symbols,) * 2)
        return np.asarray(connected_components(links, directed=False)[1], np.int64)


def merge(joint: Floats, blocks: Ints, room: float, rule: Rule) -> Merges:
    """Merge rows of joint[x, s] within their blocks, while the cost stays within `room` bits."""
    p_x = joint.sum(axis=1)
    # The symbol that does the most to a pair's score should own it, or many would go stale at once.
    telling = rel_entr(joint, np.outer(p_x, joint.sum(axis=0))).sum(axis=1)
    order = np.argsort(-p_x if rule == "least" else telling, kind="stable")
    code = {"most": MOST, "least": LEAST, "rate": RATE}[rule]
    pairs, gains, costs = _merge(joint[order], blocks[order], room * NATS_PER_BIT, code)
    return Merges(len(joint), order[pairs], gains / NATS_PER_BIT, costs / NATS_PER_BIT)


@kernel
def _merge(joint: Floats, blocks: Ints, room: float, rule: int) -> tuple[Ints, Floats, Floats]:
    symbols, slots = len(joint), 2 * len(joint)
    cells, block = np.zeros((slots, joint.shape[1])), np.zeros(slots, np.int64)
    cells[:symbols], block[:symbols] = joint, blocks
    terms, alive = np.zeros((slots, 3)), np.zeros(slots, np.bool_)
    score, partner = np.full(slots, NO_PARTNER), np.zeros(slots, np.int64)
    member, work = np.arange(slots), np.empty(BATCH * (joint.shape[1] + 1))
    live = np.arange(symbols)  # the groups that exist, in order
    groups = cells, terms, block, live
    for group in range(symbols):
        _open(group, cells, terms, alive)
        score[group], partner[group] = _scan(group, groups, work, room, rule)

    pairs, gains, costs = np.zeros((symbols, 2), np.int64), np.zeros(symbols), np.zeros(symbols)
    done = 0
    while True:
        new = symbols + done
        a = live[0]
        for group in live[: symbols - done]:
            if score[group] > score[a]:
                a = group
        promised = score[a]
        if promised == NO_PARTNER:
            return pairs[:done], gains[:done], costs[:done]
        if not alive[partner[a]] or _effect(a, partner[a], cells, terms)[1] > room:
            score[a], partner[a] = _scan(a, groups, work, room, rule)
            good_enough = promised - (RATE_SLACK * abs(promised) if rule == RATE else 0.0)
            if score[a] < good_enough:
                continue
        b = partner[a]
        gains[done], costs[done] = _effect(a, b, cells, terms)
        pairs[done, 0], pairs[done, 1] = member[a], member[b]
        room -= costs[done]
        done += 1
        alive[a] = alive[b] = False
        left = 0
        for group in live[: symbols - done + 1]:
            live[left] = group
            left += alive[group]
        live[left] = new
        for s in range(cells.shape[1]):
            cells[new, s] = cells[a, s] + cells[b, s]
        block[new], member[new] = block[a], member[a]
        _open(new, cells, terms, alive)
        score[new], partner[new] = _scan(new, groups, work, room, rule)


@kernel
def _open(group: int, cells: Floats, terms: Floats, alive: Flags) -> None:
    terms[group, 0], terms[group, 1], terms[group, 2] = group_terms(cells, group)
    alive[group] = True


@kernel
def _effect(a: int, b: int, cells: Floats, terms: Floats) -> tuple[float, float]:
    """The nats of I(S;Y) and of I(X;Y) that merging these two removes."""
    outer, inner = xlogx(terms[a, 0] + terms[b, 0]), 0.0
    for s in range(cells.shape[1]):
        inner += xlogx(cells[a, s] + cells[b, s])
    return terms[a, 2] + terms[b, 2] - inner + outer, outer - terms[a, 1] - terms[b, 1]


@kernel
def _scan(
    a: int, groups: tuple[Floats, Floats, Ints, Ints], work: Floats, room: float, rule: int
) -> tuple[float, int]:
    """`_effect` for all of a group's pairs, in batches whose logarithms are taken together."""
    cells, terms, block, live = groups
    values, others = cells.shape[1], np.empty(BATCH, np.int64)
    best, partner, place = NO_PARTNER, 0, 0
    heaviest = room / LEAST_COST if terms[a, 0] * LEAST_COST > room else 2.0
    while live[place] < a:
        count = 0
        while live[place] < a and count < BATCH:
            others[count] = live[place]
            count += (block[live[place]] == block[a]) & (terms[live[place], 0] <= heaviest)
            place += 1
        for s in range(values):
            for k in range(count):
                work[s * count + k] = cells[a, s] + cells[others[k], s]
        for k in range(count):
            work[values * count + k] = terms[a, 0] + terms[others[k], 0]
        xlogx_in_place(work[: (values + 1) * count])
        for k in range(count):
            outer = work[values * count + k]
            gain = terms[a, 2] + terms[others[k], 2] + outer
            for s in range(values):
                gain -= work[s * count + k]
            cost = outer - terms[a, 1] - terms[others[k], 1]
            score = gain / max(cost, 1e-15) if rule == RATE else -gain if rule == LEAST else gain
            if score > best and cost <= room:
                best, partner = score, others[k]
    return best, partner
