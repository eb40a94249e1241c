"""The values that a released number may take: a range, and a number of decimal places."""

from dataclasses import dataclass

import numpy as np

from hideflow.arrays import Floats, Ints

CROWD = 5  # a value that this many people have, or pass, is no one person's
FINEST = 1e-6  # of the spread; the digits of a float beyond that can show how it was computed
FLOAT_DIGITS = 15


@dataclass(frozen=True)
class Domain:
    low: float
    high: float
    decimals: int
    heaping: float  # the distance between favoured values, where that is more than a last digit

    @classmethod
    def of(
        cls, values: Floats, persons: Ints, low: float | None = None, high: float | None = None
    ) -> "Domain":
        """`values` are all present. A limit that is not given comes from them."""
        decimals = _decimals(values)
        if low is None:
            low = -_ceiling(-values, persons, decimals)
        if high is None:
            high = _ceiling(values, persons, decimals)
        low, high = -_round_down(-low, -decimals), _round_down(high, -decimals)
        heaping = max(_heaping(values), _lattice(values, decimals))
        return cls(min(low, high), high, decimals, heaping * (heaping > 1.5 * 10.0**-decimals))

    def snap(self, values: Floats, uniforms: Floats) -> Floats:
        """Rounds up or down at random, so that a shift of less than a last digit is not undone."""
        scale = 10.0**self.decimals
        steps = np.floor((values.clip(self.low, self.high) * scale).round(6) + uniforms)
        return np.asarray((steps / scale).clip(self.low, self.high) + 0.0)


def _decimals(values: Floats) -> int:
    size = np.abs(values).max()
    if size == 0:
        return 0
    most = FLOAT_DIGITS - 1 - np.floor(np.log10(size))
    if spread := (values / size).std() * size:
        most = min(most, np.ceil(-np.log10(spread * FINEST)))
    most = int(np.clip(most, 0, 300))
    slack = size * 10.0**-FLOAT_DIGITS  # a sum such as 0.1 + 0.2 has no more places than its terms
    return next((k for k in range(most) if np.abs(values.round(k) - values).max() <= slack), most)


def _ceiling(values: Floats, persons: Ints, decimals: int) -> float:
    """The largest value if a crowd has it, and else the roundest number that only a few pass."""
    tops = np.full(persons.max() + 1, -np.inf)
    np.maximum.at(tops, persons, values)
    tops = np.sort(tops[np.isfinite(tops)])[::-1]
    extreme, common = tops[0], tops[min(CROWD - 1, (len(tops) - 1) // 2)]
    # A wild value would set the scale of everyone's noise, and its size would show in the limit.
    extreme = min(extreme, 2 * common - np.median(values))
    if extreme > common:
        for power in range(int(np.log10(max(abs(extreme), abs(common)))), -decimals - 1, -1):
            below = _round_down(extreme, power)
            below = below if below < extreme else _round_down(below - 10.0**power / 2, power)
            if below >= common:
                return below
    return float(common)


def _round_down(value: float, power: int) -> float:
    """To a multiple of 10 ** power."""
    steps = int(np.floor(round(value / 10.0**power, 6)))
    return float(f"{steps}e{power}")


def _lattice(values: Floats, decimals: int) -> float:
    """The largest round step that most distinct values are multiples of, even if none repeats."""
    units = np.unique((values * 10.0**decimals).round())
    steps = np.outer(10.0 ** np.arange(FLOAT_DIGITS), [5, 10]).ravel()
    found = 0.0
    for step in steps if len(units) >= CROWD else ():
        if (units % step == 0).mean() <= 0.5:
            break
        found = step
    return found / 10.0**decimals


def _heaping(values: Floats) -> float:
    """The median gap among the values that hold the commonest quarter, half or most of the rows."""
    distinct, counts = np.unique(values, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    held = np.cumsum(counts[order]) / len(values)
    gaps = [0.0]
    for share in (0.25, 0.5, 0.9):
        count = np.searchsorted(held, share) + 1
        favoured = np.sort(distinct[order[:count]])
        rest = len(values) - counts[order[:count]].sum()
        between = (distinct >= favoured[0]) & (distinct <= favoured[-1])
        between[order[:count]] = False
        # They must stand well above the values between them, or chance alone has favoured them.
        typical = np.median(counts[between]) if rest and between.any() else 0
        if count > 1 and counts[order[count - 1]] >= max(CROWD, 4 * typical):
            gaps.append(float(np.median(np.diff(favoured))))
    return max(gaps)
