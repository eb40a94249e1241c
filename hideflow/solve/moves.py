"""The loops of the descent, in which each input in turn moves mass to better outputs.

Input x has a few slots, each with an output, its distance and the mass that flows there. Up to a
constant, a unit of x costs d(x, y) + μ(y) - Σ β KL(P(s|x) || P(s|y)) at y: an input is drawn to
outputs that believe something else. That last term is its *contrast*.
"""

from typing import NamedTuple

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.compiled import kernel
from hideflow.solve.scan import Codes, Singles

EMPTY = 1e-7  # of the mean input's mass
LEAST_BELIEF = 1e-9
LEAST_MOVE = 5e-4  # of the input's mass
UNUSED = 1e30
ROOT_HALF_BITS = 0x3F3504F3  # of the single-precision square root of a half


class Slots(NamedTuple):
    """By input and slot. The first slot is the input itself, and so is any that is unused."""

    outputs: Codes
    distances: Singles
    flows: Floats
    costs: Singles  # as last seen


class Pools(NamedTuple):
    """What each output has received."""

    mass: Floats
    joint: Floats
    log_beliefs: Singles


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
    z = (near_one - np.float32(1)) / (near_one + np.float32(1))
    series = np.float32(2 / 5) + z * z * np.float32(2 / 7)
    series = np.float32(2) + z * z * (np.float32(2 / 3) + z * z * series)
    return np.float32(z * series + np.float32(exponent) * np.float32(np.log(2)))


@kernel
def _receive(pools: Pools, y: int, chances: Singles, amount: float) -> None:
    pools.mass[y] += amount
    joint, logs = pools.joint, pools.log_beliefs
    scale = 1 / max(pools.mass[y], EMPTY)
    for s in range(len(chances)):
        joint[y, s] += amount * chances[s]
    for s in range(len(chances)):
        logs[y, s] = _log(max(np.float32(joint[y, s] * scale), np.float32(LEAST_BELIEF)))


@kernel
def _contrast(pools: Pools, y: int, weighted: Singles, own: float) -> float:
    total = np.float32(0)
    for s in range(len(weighted)):
        total += weighted[s] * pools.log_beliefs[y, s]
    return max(own - float(total), 0.0) if pools.mass[y] >= EMPTY else 0.0


@kernel
def _fading(pools: Pools, y: int, weighted: Singles, chances: Singles, contrast: float) -> float:
    """The r for which contrast / (1 + r t)² has the true slope, as a mass t of the input joins."""
    mass, chi_square = np.float32(max(pools.mass[y], EMPTY)), np.float32(0)
    for s in range(len(weighted)):
        held = max(np.float32(pools.joint[y, s]), np.float32(EMPTY * LEAST_BELIEF))
        chi_square += weighted[s] * (chances[s] * mass / held - np.float32(1))
    return min(max(float(chi_square) / (2 * contrast + 1e-12), 0.5), 4.0) / float(mass)


@kernel
def _amount(
    most: float, fixed: float, stiff: float, left: float, rise: float, met: float, fall: float
) -> float:
    """Where moving more stops paying, with contrasts `left` behind and `met` on arrival."""
    low, high, amount = 0.0, most, most
    for _ in range(11):
        slope = fixed + stiff * amount + left / max(1 - rise * amount, 0.05) ** 2
        if slope > met / (1 + fall * amount) ** 2:
            high = amount
        elif amount == most:
            return most
        else:
            low = amount
        amount = (low + high) / 2
    return low


@kernel
def sweep(
    slots: Slots,
    pools: Pools,
    bars: Bars,
    offsets: Singles,
    masses: Floats,
    chances: Singles,
    beta: Singles,
    own: Floats,
) -> None:
    """`offsets` are the outputs' μ as the sweep begins, and `own` is Σ β P(s|x) log P(s|x)."""
    width = slots.outputs.shape[1]
    weighted, contrasts, room = np.empty_like(beta), np.empty(width), np.empty(width)
    for x in range(len(masses)):
        outputs, flows, costs = slots.outputs[x], slots.flows[x], slots.costs[x]
        mine, least = chances[x], LEAST_MOVE * masses[x]
        for s in range(len(beta)):
            weighted[s] = beta[s] * mine[s]
        for k in range(width):
            y = outputs[k]
            contrasts[k], room[k] = _contrast(pools, y, weighted, own[x]), pools.mass[y] + EMPTY
            costs[k] = slots.distances[x, k] + offsets[y] - contrasts[k]
        for a in range(width):
            if flows[a] == 0:
                continue
            b, best = a, 0.0
            for k in range(width):
                saving = costs[a] - costs[k]
                if saving > 0:
                    curvature = 2 * (contrasts[a] / room[a] + contrasts[k] / room[k]) + 1e-30
                    amount = min(flows[a], saving / curvature)
                    gain = amount * (saving - curvature * amount / 2)
                    if gain > best:
                        b, best = k, gain
            if b == a:
                continue
            source, target = outputs[a], outputs[b]
            fixed, stiff = float(slots.distances[x, b] - slots.distances[x, a]), 0.0
            for j in range(bars.of_output.shape[1]):
                losing, gaining = bars.of_output[source, j], bars.of_output[target, j]
                if losing != gaining:
                    fixed += bars.prices[gaining] - bars.prices[losing]
                    stiff += bars.stiffness[gaining] + bars.stiffness[losing]
            rise = _fading(pools, source, weighted, mine, contrasts[a])
            fall = _fading(pools, target, weighted, mine, contrasts[b])
            amount = _amount(flows[a], fixed, stiff, contrasts[a], rise, contrasts[b], fall)
            if amount > 0 and flows[a] - amount < least:
                amount = flows[a]
            elif amount < least:
                continue
            for side in range(2):
                k, change = (b, amount) if side else (a, -amount)
                y = outputs[k]
                flows[k] += change
                _receive(pools, y, mine, change)
                contrasts[k], room[k] = _contrast(pools, y, weighted, own[x]), pools.mass[y] + EMPTY
                costs[k] = slots.distances[x, k] + offsets[y] - contrasts[k]
                for bar in bars.of_output[y]:
                    bars.prices[bar] += change * bars.stiffness[bar]


@kernel
def admit(slots: Slots, inputs: Ints, outputs: Codes, distances: Singles) -> None:
    """Give each proposed output, numbered as `inputs` are, the dearest slot without a flow."""
    for i, x in enumerate(inputs):
        for c in range(outputs.shape[1]):
            y, spare, dearest = inputs[outputs[i, c]], 0, -UNUSED
            for k in range(slots.outputs.shape[1]):
                if slots.outputs[x, k] == y:
                    spare = 0
                    break
                if k > 0 and slots.flows[x, k] == 0 and slots.costs[x, k] > dearest:
                    spare, dearest = k, slots.costs[x, k]
            if spare:
                slots.outputs[x, spare], slots.distances[x, spare] = y, distances[i, c]
                slots.costs[x, spare] = -2 * UNUSED
