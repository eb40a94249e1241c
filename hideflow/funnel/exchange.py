"""Improving a grouping by moving and swapping single symbols, which merging can never undo."""

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.compiled import kernel
from hideflow.funnel.logs import xlogx
from hideflow.information import NATS_PER_BIT

CANDIDATES = 128  # that each symbol tries in a sweep
SWEEPS = 2
LEAST_GAIN = 1e-13


def exchange(
    joint: Floats, blocks: Ints, groups: Ints, room: float, price: float, seed: int
) -> Ints:
    """Lower I(S;Y) − price · I(X;Y), while I(X;Y) falls by at most `room` bits."""
    order = np.lexsort((np.random.default_rng(seed).random(len(joint)), blocks))
    starts, ends = (np.searchsorted(blocks[order], blocks[order], s) for s in ("left", "right"))
    moved = groups[order]
    _sweep(joint[order], starts, ends, moved, room * NATS_PER_BIT, price)
    return np.unique(moved[np.argsort(order)], return_inverse=True)[1]


@kernel
def _sweep(
    joint: Floats, starts: Ints, ends: Ints, groups: Ints, room: float, price: float
) -> None:
    symbols = len(joint)
    # The last group stays empty, and the last row of `rows` is nothing: a move is a swap with it.
    rows, cells = np.zeros((symbols + 1, joint.shape[1])), np.zeros((symbols + 1, joint.shape[1]))
    sizes, terms = np.zeros(symbols + 1, np.int64), np.zeros((symbols + 1, 2))
    rows[:symbols] = joint
    for x in range(symbols):
        cells[groups[x]] += rows[x]
        sizes[groups[x]] += 1
    for group in range(symbols):
        terms[group, 0], terms[group, 1] = _terms(cells, group, rows, symbols, symbols)

    for step in range(SWEEPS * symbols):
        x, a = step % symbols, groups[step % symbols]
        span = ends[x] - starts[x]
        first = x - starts[x] + step // symbols * CANDIDATES
        best, best_group, best_other, best_cost = -LEAST_GAIN, -1, -1, 0.0
        without = _terms(cells, a, rows, symbols, x)
        for option in range(-1, 2 * min(CANDIDATES, span)):
            near = starts[x] + (first + option // 2) % span
            b = groups[near] if option >= 0 else symbols
            other = near if option >= 0 and option % 2 else symbols
            if b == a:
                continue
            here = without if other == symbols else _terms(cells, a, rows, other, x)
            there = _terms(cells, b, rows, x, other)
            cost = here[0] + there[0] - terms[a, 0] - terms[b, 0]
            change = here[1] + there[1] - terms[a, 1] - terms[b, 1] + price * cost
            if change < best and cost <= room:
                best, best_group, best_other, best_cost = change, b, other, cost
        if best_group < 0:
            continue
        b = int(np.argmin(sizes)) if best_group == symbols else best_group
        room -= best_cost
        groups[x] = b
        if best_other < symbols:
            groups[best_other] = a
        else:
            sizes[a] -= 1
            sizes[b] += 1
        cells[a] += rows[best_other] - rows[x]
        cells[b] += rows[x] - rows[best_other]
        for group in (a, b):
            terms[group, 0], terms[group, 1] = _terms(cells, group, rows, symbols, symbols)


@kernel
def _terms(cells: Floats, group: int, rows: Floats, joins: int, leaves: int) -> tuple[float, float]:
    """m log m and Σ_s P(y,s) log P(s|y) of a group, if one symbol joined it and another left."""
    mass = inner = 0.0
    for s in range(cells.shape[1]):
        cell = cells[group, s] + rows[joins, s] - rows[leaves, s]
        mass += cell
        inner += xlogx(cell)
    outer = xlogx(mass)
    return outer, inner - outer
