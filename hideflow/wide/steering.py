"""Mapping groups of columns one by one, each in the light of all that the row gives away.

A row's lean t is its P(S | all columns), centred. For each group this minimizes

    distortion + strength · Σ_y P(y) ‖E[t | y]‖²        with the histogram kept in each stratum z,

smoothed by entropy. The dual's answer is

    W(y | x, t, z) ∝ ([y = x] + ease[x, y] · P(y | z)) · exp(−t·θ[y] − μ[z, y]).

A stratum is a combination of kept values, so each column stays as related to those as it was.
The time is linear in the rows. That no one group tells much proves nothing of all together,
so the strength is set by attacking trial releases.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from hideflow.arrays import Floats, Ints
from hideflow.compiled import kernel
from hideflow.estimate.pairs import Singles
from hideflow.table.tally import count_pairs, distinct_rows

IDLE_CHANGES = 0.0001  # the odds of a change that gains nothing
MAX_STEPS = 150
TOLERANCE = 1e-7


@dataclass(frozen=True)
class Moves:
    """One group's mapping. A row that does not stay picks y ∝ appeal · offers · ease."""

    stays: Singles  # each row's chance
    appeal: Floats  # by kind and symbol
    offers: Floats  # by stratum and symbol
    ease: Floats  # by symbol and symbol, or one row for all

    def draw(self, symbols: Ints, kinds: Ints, strata: Ints, uniforms: Floats) -> Ints:
        outputs, moved = symbols.astype(np.int64), np.flatnonzero(uniforms > self.stays)
        alike = kinds[moved] * len(self.offers) + strata[moved]
        moved = moved[np.argsort(alike.astype(np.uint16), kind="stable")]
        stays = self.stays[moved].astype(float)  # or rounding could take a level past 1
        levels = (uniforms[moved] - stays) / (1 - stays)
        places = np.column_stack([kinds[moved], strata[moved], outputs[moved] % len(self.ease)])
        outputs[moved] = _pick(places, levels, self.appeal, self.offers, self.ease)
        return outputs


class Steering:
    """For one group. Rows of one kind lean alike.

    `distances` between symbols are about 1, and None where all are equally far apart.
    """

    def __init__(self, symbols: Ints, kinds: Ints, strata: Ints, distances: Floats | None) -> None:
        self.symbols = symbols
        counts = count_pairs(strata, symbols, (strata.max() + 1, symbols.max() + 1))
        self._kinds, self._joint = np.bincount(kinds) / len(kinds), counts / len(kinds)
        self._suited = counts / counts.sum(axis=1, keepdims=True)
        apart = np.ones((1, counts.shape[1])) if distances is None else distances
        self._ease = IDLE_CHANGES ** ((1 + apart) / 2)
        # Rows of one cell are mapped alike, and the cells of one run have the same ways to move.
        cells, self._cell_of = distinct_rows(np.column_stack([kinds, strata, symbols]))
        runs, run_of = distinct_rows(np.column_stack([cells[:, :2], cells[:, 2] % len(apart)]))
        self._layout = (
            runs.astype(np.int64),
            np.append(0, np.cumsum(np.bincount(run_of))),
            cells[:, 2].astype(np.int64),
            np.bincount(self._cell_of) / len(kinds),
        )

    def solve(self, leans: Floats, strength: float) -> Moves:
        """`leans` has a row for each kind."""
        shares, spread = self._joint.sum(axis=0), np.sqrt(self._kinds @ leans**2).max()
        leans, width = leans / spread, leans.shape[1]
        wanted = self._joint
        stiffness = np.repeat([1 / (2 * strength * spread**2), 1e-5], [width, len(wanted)])
        stiffness = stiffness[:, None] * shares
        used = np.vstack([np.outer(self._kinds @ leans**2, shares), wanted])
        scale = 1 / np.sqrt(0.05 * used + stiffness)

        def weights(prices: Floats) -> tuple[Floats, Floats, float]:
            appeal, peaks = _exp_below_peak(-leans @ prices[:width])
            room, tops = _exp_below_peak(-prices[width:])
            return appeal, room, self._kinds @ peaks + self._joint.sum(axis=1) @ tops

        def loss(flat: Floats) -> tuple[float, Floats]:
            prices = flat.reshape(scale.shape) * scale
            appeal, room, peak = weights(prices)
            value, by_kind, by_stratum, _ = self._flows(appeal, room)
            strain = stiffness * prices
            value += peak + np.vdot(strain, prices) / 2 + np.vdot(prices[width:], wanted)
            slope = strain + np.vstack([-leans.T @ by_kind, wanted - by_stratum])
            return float(value), (slope * scale).ravel()

        best = minimize(
            loss,
            np.zeros(scale.size),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": MAX_STEPS, "ftol": TOLERANCE},
        )
        appeal, room, _ = weights(best.x.reshape(scale.shape) * scale)
        stays = self._flows(appeal, room)[-1].astype(np.float32)[self._cell_of]
        return Moves(stays, appeal, room * self._suited, self._ease)

    def _flows(self, appeal: Floats, room: Floats) -> tuple[float, Floats, Floats, Floats]:
        return _flows(*self._layout, appeal, room, room * self._suited, self._ease)


def _exp_below_peak(logits: Floats) -> tuple[Floats, Floats]:
    peaks = logits.max(axis=1)
    return np.exp(np.maximum(logits - peaks[:, None], -200)), peaks


@kernel
def _flows(
    runs: Ints,
    starts: Ints,
    symbols: Ints,
    masses: Floats,
    appeal: Floats,
    room: Floats,
    offers: Floats,
    ease: Floats,
) -> tuple[float, Floats, Floats, Floats]:
    """The mean log of W's denominator, P(kind, y), P(stratum, y), and who stays."""
    value, by_kind, by_stratum = 0.0, np.zeros(appeal.shape), np.zeros(offers.shape)
    stays, ways = np.empty(len(symbols)), np.empty(appeal.shape[1])
    for run in range(len(runs)):
        kind, stratum, origin = runs[run, 0], runs[run, 1], runs[run, 2]
        moving = pull = 0.0
        for y in range(len(ways)):
            ways[y] = appeal[kind, y] * offers[stratum, y] * ease[origin, y]
            moving += ways[y]
        for cell in range(starts[run], starts[run + 1]):
            x = symbols[cell]
            total = moving + appeal[kind, x] * room[stratum, x]
            stays[cell] = 1 - moving / total
            value += masses[cell] * np.log(total)
            pull += masses[cell] / total
            by_kind[kind, x] += masses[cell] * stays[cell]
            by_stratum[stratum, x] += masses[cell] * stays[cell]
        for y in range(len(ways)):
            by_kind[kind, y] += pull * ways[y]
        for y in range(len(ways)):
            by_stratum[stratum, y] += pull * ways[y]
    return value, by_kind, by_stratum, stays


@kernel
def _pick(places: Ints, levels: Floats, appeal: Floats, offers: Floats, ease: Floats) -> Ints:
    """Rows that come one after another with the same `places` share their running sums."""
    outputs, below = np.empty(len(places), np.int64), np.empty(appeal.shape[1])
    kind = stratum = origin = -1
    for row in range(len(places)):
        if (kind, stratum, origin) != (places[row, 0], places[row, 1], places[row, 2]):
            kind, stratum, origin, total = places[row, 0], places[row, 1], places[row, 2], 0.0
            for y in range(len(below)):
                total += appeal[kind, y] * offers[stratum, y] * ease[origin, y]
                below[y] = total
        outputs[row] = np.searchsorted(below, levels[row] * below[-1])
    return outputs
