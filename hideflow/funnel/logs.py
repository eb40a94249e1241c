"""p log p, where the funnel spends its time."""

import numpy as np

from hideflow.arrays import Floats
from hideflow.compiled import kernel
from hideflow.information import NATS_PER_BIT

FRACTION_BITS = 52
ROOT_HALF = int(np.array(0.5**0.5).view(np.int64))
SERIES = tuple(2 / odd for odd in range(19, 0, -2))


@kernel
def xlogx(p: float) -> float:
    return p * np.log(p) if p > 0 else 0.0


@kernel
def xlogx_in_place(values: Floats) -> None:
    """For values of 0 or more. Numba's log is a call for each value, and this loop vectorizes.

    With p = 2^e m and m between √½ and √2, log p = e log 2 + 2 artanh((m − 1) / (m + 1)).
    """
    for k in range(len(values)):
        bits = np.float64(values[k]).view(np.int64)
        exponent = (bits - ROOT_HALF) >> FRACTION_BITS
        m = np.int64(bits - (exponent << FRACTION_BITS)).view(np.float64)
        z, total = (m - 1) / (m + 1), 0.0
        for coefficient in SERIES:
            total = total * z * z + coefficient
        values[k] *= np.int32(exponent) * NATS_PER_BIT + z * total


@kernel
def group_terms(cells: Floats, group: int) -> tuple[float, float, float]:
    """A group's mass m, then m log m, then Σ_s P(y,s) log P(s|y)."""
    mass = inner = 0.0
    for s in range(cells.shape[1]):
        mass += cells[group, s]
        inner += xlogx(cells[group, s])
    outer = xlogx(mass)
    return mass, outer, inner - outer
