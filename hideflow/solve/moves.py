"""The loops of the descent, in which each input in turn moves mass to better outputs.

Input x has a few slots, each with an output, its distance and the mass that flows there. Up to a
constant, a unit of x costs d(x, y) + μ(y) - Σ β KL(P(s|x) || P(s|y)) at y: an input is drawn to
outputs that believe something else. That last term is its *contrast*.

Each output also holds some *ballast*, a made-up mass with the belief that the output had a sweep
ago. This is the method of multipliers. Without it an empty output has no contrast and stays
empty, even where two opposite inputs would both gain by meeting there.
"""

from typing import NamedTuple

import numpy as np

from hideflow.arrays import Floats
from hideflow.compiled import kernel, prefetch
from hideflow.solve.scan import Codes, Singles

SLOTS = 16
LEAST_BELIEF = np.float32(1e-9)
LEAST_MOVE = np.float32(5e-4)  # of the input's mass
OVERSHOOT = 1.25  # moves that go a little too far settle sooner, as in over-relaxation
UNUSED = np.float32(1e30)
AHEAD = 3  # inputs, whose outputs are fetched from memory while this one moves
ROOT_HALF_BITS = 0x3F3504F3  # of the single-precision square root of a half
# An output's row in the pools: these two, log P(s|y), and then P(y, s). One row is one fetch.
MASS, OFFSET, LOGS = range(3)
ZERO, ONE, TWO = np.float32(0), np.float32(1), np.float32(2)


class Slots(NamedTuple):
    """By input and slot. The first slot is the input itself, and so is any that is unused."""

    outputs: Codes
    distances: Singles
    flows: Singles
    costs: Singles  # as last seen; the lowest there is for a slot that must stay


class Bars(NamedTuple):
    """The histograms, as an augmented Lagrangian."""

    of_output: Codes
    prices: Floats  # they rise by `stiffness` with each unit that a bar gains
    stiffness: Floats


@kernel
def _log(value: np.float32) -> np.float32:
    """Right to single precision, and unlike the library's it compiles to vector instructions."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32(np.int32(bits - ROOT_HALF_BITS) >> 23)
    near_one = np.int32(bits - (exponent << 23)).view(np.float32)
    z = (near_one - ONE) / (near_one + ONE)
    series = np.float32(2 / 5) + z * z * np.float32(2 / 7)
    series = TWO + z * z * (np.float32(2 / 3) + z * z * series)
    return np.float32(z * series + np.float32(exponent) * np.float32(np.log(2)))


@kernel
def _fading(chi_square: np.float32, contrast: float, mass: float) -> float:
    """The r for which contrast / (1 + r t)² has the true slope, as a mass t of the input joins."""
    return min(max(float(chi_square) / (2 * contrast + 1e-12), 0.5), 4.0) / mass


@kernel
def _amount(
    most: float, fixed: float, stiff: float, left: float, rise: float, met: float, fall: float
) -> float:
    """Where moving more stops paying, with contrasts `left` behind and `met` on arrival."""
    amount, most = 0.0, min(most, 0.8 / rise)
    for _ in range(2):
        behind, ahead = 1 / (1 - rise * amount), 1 / (1 + fall * amount)
        slope = fixed + stiff * amount + left * behind**2 - met * ahead**2
        bend = stiff + 2 * (left * rise * behind**3 + met * fall * ahead**3) + 1e-30
        amount = min(max(amount - slope / bend, 0.0), most)
    return amount


@kernel
def sweep(
    slots: Slots,
    pools: Singles,
    bars: Bars,
    masses: Singles,
    chances: Singles,
    beta: Singles,
    own: Singles,
) -> None:
    """`own` is Σ β P(s|x) log P(s|x)."""
    outputs, distances, flows, last_costs = slots
    of_output, prices, stiffness = bars
    size, values = chances.shape
    joint, weighted = LOGS + values, np.empty(values, np.float32)
    work = np.empty((4, SLOTS), np.float32)
    contrasts, bends, costs, gains = work[0], work[1], work[2], work[3]

    def look(x: int, k: int) -> None:
        y, contrast = np.uint32(outputs[x, k]), own[x]
        for s in range(values):
            contrast -= weighted[s] * pools[y, LOGS + s]
        contrasts[k] = contrast = max(contrast, ZERO)
        bends[k] = TWO * contrast / pools[y, MASS]
        costs[k] = distances[x, k] + pools[y, OFFSET] - contrast

    for x in range(size):
        for k in range(SLOTS):
            coming = np.uint32(outputs[min(x + AHEAD, size - 1), k])
            prefetch(pools, coming)
            prefetch(of_output, coming)
        for s in range(values):
            weighted[s] = beta[s] * chances[x, s]
        for k in range(SLOTS):
            look(x, k)
        least = LEAST_MOVE * masses[x]
        for a in range(SLOTS):
            flow, cost, bend = flows[x, a], costs[a], bends[a] + np.float32(1e-20)
            if flow == 0:
                continue
            for k in range(len(gains)):
                saving, curvature = max(cost - costs[k], ZERO), bend + bends[k]
                step = min(flow, saving / curvature)
                gains[k] = step * (TWO * saving - curvature * step)
            b, best = 0, ZERO
            for k in range(SLOTS):
                b, best = (k if gains[k] > best else b), max(best, gains[k])
            if best == 0:
                continue
            source, target = np.uint32(outputs[x, a]), np.uint32(outputs[x, b])
            fixed, stiff = float(distances[x, b] - distances[x, a]), 0.0
            for j in range(of_output.shape[1]):
                losing, gaining = np.uint32(of_output[source, j]), np.uint32(of_output[target, j])
                fixed += prices[gaining] - prices[losing]
                stiff += (stiffness[gaining] + stiffness[losing]) * (losing != gaining)
            leaving = arriving = ZERO
            for s in range(values):
                held = max(pools[source, joint + s], LEAST_BELIEF)
                leaving += weighted[s] * (chances[x, s] * pools[source, MASS] / held - ONE)
                held = max(pools[target, joint + s], LEAST_BELIEF)
                arriving += weighted[s] * (chances[x, s] * pools[target, MASS] / held - ONE)
            rise = _fading(leaving, contrasts[a], pools[source, MASS])
            fall = _fading(arriving, contrasts[b], pools[target, MASS])
            ideal = _amount(flow, fixed, stiff, contrasts[a], rise, contrasts[b], fall)
            amount = np.float32(OVERSHOOT * ideal)
            if amount > 0 and flow - amount < least:
                amount = flow
            elif amount < least:
                continue
            for side in range(2):
                k, change = (b, amount) if side else (a, -amount)
                y = np.uint32(outputs[x, k])
                flows[x, k] += change
                pools[y, MASS] += change
                scale = ONE / pools[y, MASS]
                for s in range(values):
                    pools[y, joint + s] += change * chances[x, s]
                    pools[y, LOGS + s] = _log(max(pools[y, joint + s] * scale, LEAST_BELIEF))
                look(x, k)
                for j in range(of_output.shape[1]):
                    bar = np.uint32(of_output[y, j])
                    prices[bar] += change * stiffness[bar]
        for k in range(1, SLOTS):
            last_costs[x, k] = costs[k] if flows[x, k] == 0 else -UNUSED


@kernel
def settle(pools: Singles, ballast: Singles, beliefs: Singles) -> Floats:
    """Give the ballast its output's belief. The result is Σ_y P(y, s) log P(s|y), without it."""
    size, values = beliefs.shape
    joint, totals = LOGS + values, np.zeros(values)
    for y in range(size):
        scale = ONE / pools[y, MASS]
        real_scale = ONE / max(pools[y, MASS] - ballast[y], LEAST_BELIEF)
        for s in range(values):
            real = max(pools[y, joint + s] - ballast[y] * beliefs[y, s], ZERO)
            totals[s] += real * _log(min(max(real * real_scale, LEAST_BELIEF), ONE))
            beliefs[y, s] = max(pools[y, joint + s] * scale, LEAST_BELIEF)
            pools[y, joint + s] = real + ballast[y] * beliefs[y, s]
            pools[y, LOGS + s] = _log(max(pools[y, joint + s] * scale, LEAST_BELIEF))
    return totals


@kernel
def admit(slots: Slots, proposed: Codes, apart: Singles) -> None:
    """Give each input's proposed outputs its dearest slots without a flow."""
    outputs, distances, _, costs = slots
    for x in range(len(proposed)):
        for c in range(proposed.shape[1]):
            y, held, spare, dearest = proposed[x, c], False, 0, -UNUSED
            for k in range(SLOTS):
                held |= outputs[x, k] == y
            if held:
                continue
            for k in range(1, SLOTS):
                spare, dearest = (k if costs[x, k] > dearest else spare), max(dearest, costs[x, k])
            if spare:
                outputs[x, spare], distances[x, spare], costs[x, spare] = y, apart[x, c], -UNUSED
