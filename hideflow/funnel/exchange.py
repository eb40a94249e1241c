"""Improving a grouping by moving and swapping single symbols, which merging can never undo."""

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.compiled import kernel
from hideflow.funnel.logs import group_terms, xlogx_in_place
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
    (symbols, values), most = joint.shape, 2 * CANDIDATES + 1
    targets, others = np.empty(most, np.int64), np.empty(most, np.int64)
    work = np.empty(2 * most * (values + 1))
    # The last group stays empty, and the last row of `rows` is nothing: a move is a swap with it.
    rows, cells = np.zeros((symbols + 1, joint.shape[1])), np.zeros((symbols + 1, joint.shape[1]))
    sizes, terms = np.zeros(symbols + 1, np.int64), np.zeros((symbols + 1, 2))
    for x in range(symbols):
        for s in range(values):
            rows[x, s] = joint[x, s]
            cells[groups[x], s] += joint[x, s]
        sizes[groups[x]] += 1
    for group in range(symbols):
        _, terms[group, 0], terms[group, 1] = group_terms(cells, group)

    for step in range(SWEEPS * symbols):
        x, a = step % symbols, groups[step % symbols]
        span = ends[x] - starts[x]
        first = x - starts[x] + step // symbols * CANDIDATES
        best, best_group, best_other, best_cost = -LEAST_GAIN, -1, -1, 0.0
        count = 0
        for option in range(-1, 2 * min(CANDIDATES, span)):
            near = first + option // 2
            near = starts[x] + (near if 0 <= near < span else near % span)
            targets[count] = groups[near] if option >= 0 else symbols
            others[count] = near if option >= 0 and option % 2 else symbols
            count += targets[count] != a
        # For each option, both groups' cells and masses, whose logarithms are taken together.
        for k in range(count):
            b, other, at, here, there = targets[k], others[k], 2 * k * (values + 1), 0.0, 0.0
            for s in range(values):
                gained = rows[other, s] - rows[x, s]
                left, right = max(cells[a, s] + gained, 0.0), max(cells[b, s] - gained, 0.0)
                work[at + 2 * s], work[at + 2 * s + 1] = left, right
                here, there = here + left, there + right
            work[at + 2 * values], work[at + 2 * values + 1] = here, there
        xlogx_in_place(work[: 2 * count * (values + 1)])
        for k in range(count):
            b, at, inner = targets[k], 2 * k * (values + 1), 0.0
            for place in range(at, at + 2 * values):
                inner += work[place]
            outer = work[at + 2 * values] + work[at + 2 * values + 1]
            cost = outer - terms[a, 0] - terms[b, 0]
            change = inner - outer - terms[a, 1] - terms[b, 1] + price * cost
            if change < best and cost <= room:
                best, best_group, best_other, best_cost = change, b, others[k], cost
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
        for s in range(values):
            cells[a, s] += rows[best_other, s] - rows[x, s]
            cells[b, s] += rows[x, s] - rows[best_other, s]
        for group in (a, b):
            _, terms[group, 0], terms[group, 1] = group_terms(cells, group)
