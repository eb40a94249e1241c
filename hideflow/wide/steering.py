"""Mapping groups of columns one by one, each in the light of all that the row gives away.

A row's lean t is its P(S | all columns), centred. For each group this minimizes

    distortion + strength · Σ_y P(y) ‖E[t | y]‖²        with the histogram kept,

smoothed by entropy. The dual's answer is W(y | x, t) ∝ ease[x, y] · exp(−t·θ[y] − μ[y]).
The time is linear in the rows. That no one group tells much proves nothing of all together,
so the strength is set by attacking trial releases.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from hideflow.arrays import Floats, Ints
from hideflow.compiled import kernel
from hideflow.table.encoded import count_pairs

IDLE_CHANGES = 0.001  # the odds of a change that gains nothing
MAX_STEPS = 150


@dataclass(frozen=True)
class Steering:
    """For one group. Rows with the same `kinds` lean alike, by leans[kind]."""

    symbols: Ints
    kinds: Ints
    distances: Floats  # between symbols, about 1; empty if all are equally far apart

    @cached_property
    def shares(self) -> Floats:
        return np.bincount(self.symbols) / len(self.symbols)

    @cached_property
    def ease(self) -> Floats:
        """The weight of moving from x to y, apart from y's share. Staying adds 1."""
        return np.asarray(IDLE_CHANGES ** ((1 + self.distances) / 2))

    def solve(self, leans: Floats, strength: float) -> Floats:
        """The log of each symbol's appeal to each kind of row."""
        shares, rows = self.shares, len(self.symbols)
        joint = count_pairs(self.kinds, self.symbols, (len(leans), len(shares))) / rows
        spread = np.sqrt(joint.sum(axis=1) @ leans**2)
        features = np.column_stack([leans / spread.max(), np.ones(len(leans))])
        stiffness = np.append(np.full(len(spread), 1 / (2 * strength * spread.max() ** 2)), 1e-5)
        scale = 1 / np.sqrt(np.outer(0.05 * joint.sum(axis=1) @ features**2 + stiffness, shares))

        def loss(flat: Floats) -> tuple[float, Floats]:
            prices = flat.reshape(scale.shape) * scale
            logits = -features @ prices
            peak = logits.max(axis=1, keepdims=True)
            appeal = np.exp(np.maximum(logits - peak, -200))
            totals = appeal + self._through(appeal * shares)
            arrivals = appeal * ((weights := joint / totals) + shares * self._through(weights))
            strain = stiffness[:, None] * prices * shares
            value = np.vdot(joint, np.log(totals) + peak) + np.vdot(strain, prices) / 2
            slope = strain - features.T @ arrivals
            slope[-1] += shares
            return float(value + prices[-1] @ shares), (slope * scale).ravel()

        best = minimize(
            loss,
            np.zeros(scale.size),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": MAX_STEPS, "ftol": 1e-8},
        )
        return np.asarray(-features @ (best.x.reshape(scale.shape) * scale))

    def draw(self, logits: Floats, uniforms: Floats) -> Ints:
        appeal = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -200))
        offered = appeal * self.shares
        moving = np.broadcast_to(self._through(offered), appeal.shape)[self.kinds, self.symbols]
        staying = appeal[self.kinds, self.symbols]
        levels = uniforms * (moving + staying) - staying
        return _draw(self.symbols, self.kinds, levels, offered, self.ease)

    def _through(self, weights: Floats) -> Floats:
        if self.distances.size:
            return weights @ self.ease
        return np.asarray(IDLE_CHANGES * weights.sum(axis=1, keepdims=True))


@kernel
def _draw(symbols: Ints, kinds: Ints, levels: Floats, offered: Floats, ease: Floats) -> Ints:
    outputs = symbols.copy()
    for row in range(len(symbols)):
        level, y = levels[row], 0
        while level >= 0 and y < offered.shape[1]:
            level -= offered[kinds[row], y] * (ease[symbols[row], y] if len(ease) else IDLE_CHANGES)
            outputs[row], y = y, y + 1
    return outputs
