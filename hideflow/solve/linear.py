"""The constraints that are linear in what the outputs receive: histograms, caps and quotas.

Their multipliers are one vector: μ for each histogram bar, then κ[y, rule] ≥ 0. A rule is a cap,
P(y, s*) - limit · P(y) ≤ 0, or the quota, -P(y) ≤ -quota[y].
"""

import numpy as np
from scipy import sparse

from hideflow.arrays import Floats, Ints
from hideflow.solve.problem import Problem

# Beside quotas, the most changes of a column that are spent to put one cell of its histogram right.
HISTOGRAM_PRICE = 2.0


class Linear:
    def __init__(self, problem: Problem, outputs: Ints) -> None:
        self.categories = problem.categories[outputs]
        self.bars = int(problem.categories.max(initial=-1)) + 1
        rows, columns = self.categories.shape
        self._bars_of = sparse.csr_array(
            (np.ones(rows * columns), self.categories.ravel(), np.arange(rows + 1) * columns),
            (rows, self.bars),
        )
        self.histogram_of = self._bars_of.T.tocsr()
        histogram, reach = np.zeros(self.bars), np.full(self.bars, np.inf)
        for bars, weight in zip(problem.categories.T, problem.distance.weights, strict=False):
            histogram += np.bincount(bars, problem.p_x, self.bars)
            if problem.quotas is not None:
                reach[bars] = HISTOGRAM_PRICE * weight / 2

        firsts = np.cumsum([0, *(secret.shape[1] for secret in problem.secrets)])
        self.rules = np.zeros((len(problem.caps) + (problem.quotas is not None), firsts[-1] + 1))
        limits = np.zeros((rows, len(self.rules)))
        for rule, cap in zip(self.rules, problem.caps, strict=False):
            rule[firsts[cap.secret] + cap.values], rule[-1] = 1, -cap.limit
        if problem.quotas is not None:
            self.rules[-1, -1], limits[:, -1] = -1, -problem.quotas[outputs]
        self.limits = np.concatenate([histogram, limits.ravel()])
        self.lowest = np.concatenate([-reach, np.zeros(limits.size)])
        self.highest = np.concatenate([reach, np.full(limits.size, np.inf)])

    def charge(self, prices: Floats, multipliers: Floats) -> None:
        """Add the multipliers' part to `prices`, whose first rows are the outputs."""
        outputs = len(self.categories)
        if self.bars:
            prices[:outputs, -1] += self._bars_of @ multipliers[: self.bars]
        if len(self.rules):
            prices[:outputs] += multipliers[self.bars :].reshape(outputs, -1) @ self.rules

    def reached(self, received: Floats) -> Floats:
        """The left side of each constraint."""
        by_output = received[: len(self.categories)]
        bars = self.histogram_of @ by_output[:, -1] if self.bars else np.zeros(0)
        return np.append(bars, by_output @ self.rules.T) if len(self.rules) else np.asarray(bars)

    def allowance(self, multipliers: Floats, reached: Floats) -> float:
        """What a bound gives up to hold for both the limits wanted and those reached."""
        over = multipliers * (reached - self.limits)
        return float(max(over[: self.bars].sum(), 0) + np.maximum(over[self.bars :], 0).sum())

    def imbalance(self, multipliers: Floats, reached: Floats) -> float:
        """The histograms' mean shift, apart from the bars that gave way at their highest price."""
        over = reached - self.limits
        given_way = np.where(over > 0, self.highest, -self.lowest) * 0.99 < np.abs(multipliers)
        shifts = np.abs(over * ~given_way)[: self.bars].sum() / 2
        return float(shifts / max(self.categories.shape[1], 1))

    def overflow(self, reached: Floats) -> float:
        """The mass by which the caps and quotas are missed, in all."""
        return float(np.maximum(reached - self.limits, 0)[self.bars :].sum())
