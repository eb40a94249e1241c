"""OPT3 among the mappings that keep a row or else draw it from one pool, at any size.

With the chance a[x] of keeping x, the matrix behind ρ is diagonal plus rank one. So its second
singular value is at most the diagonal's largest, and ρ² ≤ t if P(Y = x) ≥ P(x) a[x]² / t.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import brentq

from hideflow.arrays import Floats, Ints
from hideflow.blind.channel import Channel
from hideflow.blind.goal import Goal
from hideflow.solve.problem import Distance

ROUNDS = 16
LEAST_CORRELATION = 1e-7


def by_column(
    distance: Distance, weights: Floats
) -> Iterator[tuple[float, Floats | None, Ints, Floats]]:
    """Each column's weight, table and codes, and the sum of these weights for each value."""
    columns = zip(distance.weights, distance.tables, distance.inputs.T, strict=True)
    for weight, table, codes in columns:
        mass = np.bincount(codes, weights, 0 if table is None else len(table))
        yield weight, table, codes, np.asarray(mass, float)


def mean_distances(distance: Distance, weights: Floats, *, arriving: bool = False) -> Floats:
    """Σ_y weights[y] d(x, y) for each x; if `arriving`, Σ_x weights[x] d(x, y) for each y."""
    total = np.zeros(len(weights))
    for weight, table, codes, mass in by_column(distance, weights):
        if table is None:
            total += weight * (mass.sum() - mass)[codes]
        else:
            total += weight * (mass @ table if arriving else table @ mass)[codes]
    return total


def resample(p_x: Floats, distance: Distance, goal: Goal) -> tuple[float, float]:
    """ρ and the distortion of keeping a row with the chance ρ, and else drawing from P(X)."""
    apart = float(p_x @ mean_distances(distance, p_x))
    if goal.distortion is None:
        keep = (goal.leakage or 0) ** 0.5
    else:
        keep = 1 - goal.distortion / apart if goal.distortion < apart else 0.0
    return keep, (1 - keep) * apart


def best_redraw(p_x: Floats, distance: Distance, goal: Goal) -> tuple[Channel, float]:
    """A mapping that meets the goal no worse than `resample`, and its distortion."""
    to_each = mean_distances(distance, p_x, arriving=True)
    limit, (upper, plain) = goal.distortion, resample(p_x, distance, goal)
    if upper <= LEAST_CORRELATION or (limit is not None and limit >= to_each.min()):
        centre = 1.0 * (np.arange(len(p_x)) == to_each.argmin())
        return Channel.keeping(0, centre), float(to_each.min())
    if limit is None or upper == 1:
        return _at(p_x, distance, upper)
    within = {upper: (Channel.keeping(upper, p_x), plain)}

    def excess(correlation: float) -> float:
        found = _at(p_x, distance, correlation)
        if found[1] <= limit:
            within[correlation] = found
        return found[1] - limit

    if excess(upper) < 0 < excess(LEAST_CORRELATION):
        brentq(excess, LEAST_CORRELATION, upper, xtol=1e-6)
    return within[min(within)]


def _at(p_x: Floats, distance: Distance, correlation: float) -> tuple[Channel, float]:
    """Frank-Wolfe steps on the chances of keeping, from those of `resample`."""
    if correlation >= 1:
        return Channel.keeping(1, p_x), 0.0
    limit, keep = correlation**2, np.full(len(p_x), correlation)
    least, best = np.inf, (keep, p_x)
    for step in range(ROUNDS):
        leaving = p_x * (1 - keep)
        to_each = mean_distances(distance, leaving / leaving.sum(), arriving=True)
        pool = np.maximum(p_x * (keep**2 / limit - keep), 0)
        pool[to_each.argmin()] += max(leaving.sum() - pool.sum(), 0)
        pool /= pool.sum()
        from_each = mean_distances(distance, pool)
        if (distortion := leaving @ from_each) < least:
            least, best = distortion, (keep, pool)
        aim = _cheapest_keeps(p_x, from_each - to_each @ pool, to_each, limit)
        keep = keep + (aim - keep) * min(0.7, 2 / (step + 2))
    return Channel.keeping(*best), float(least)


def _cheapest_keeps(p_x: Floats, leaving: Floats, arriving: Floats, limit: float) -> Floats:
    """For fixed prices of leaving and of arriving, among those that the leavers can cover."""

    def keeps(log_room: float) -> Floats:
        rebate = arriving.min() - np.exp(log_room) * arriving.max()
        wanted = limit / 2 * (1 + (leaving + rebate) / (arriving - rebate))
        return np.asarray(np.clip(wanted, limit, 1))

    def uncovered(log_room: float) -> float:
        return float(p_x @ keeps(log_room) ** 2 / limit - 1 + (1 - limit) * 1e-9)

    if not arriving.any():
        return np.full(len(p_x), limit**0.5)
    low, high = -30.0, 30.0
    return keeps(low if uncovered(low) <= 0 else brentq(uncovered, low, high, xtol=1e-11))
