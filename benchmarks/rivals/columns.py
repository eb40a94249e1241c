"""PRAM and dropping columns, each tuned to hide one secret at the least cost.

Both give column j a chance k[j] of being kept. Trying each choice on the real attacker would take
hours, so they are tuned on the R² of the best linear guess, which has a closed form: redrawing
scales a column's covariance with everything else by k[j], and leaves its own as it was.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, TargetEncoder

from benchmarks.rivals.judge import variation

PARTS_LEFT = (0.03, 0.08, 0.14, 0.22, 0.32, 0.45, 0.6, 0.78)  # of the unprotected R²
STARTS = 4


class LinearGuess:
    """A column counts by two scores, which are learned from half the rows: alone and among all."""

    def __init__(self, codes, secret):
        half, count = len(codes) // 2, codes.shape[1]
        alone = TargetEncoder().fit(codes[:half], secret[:half]).transform(codes[half:])
        cells = OneHotEncoder().fit_transform(codes)
        weights = LogisticRegression(C=0.1, max_iter=300).fit(cells[:half], secret[:half]).coef_[0]
        among = weights[cells[half:].indices].reshape(-1, count)
        scores = np.column_stack([alone, among, secret[half:]])
        covariance = np.cov(scores.T) / secret[half:].var()
        self.column = np.tile(np.arange(count), 2)
        own = self.column[:, None] == self.column
        self.within = covariance[:-1, :-1] * own + 1e-6 * np.eye(2 * count)
        self.across, self.telling = covariance[:-1, :-1] * ~own, covariance[:-1, -1]

    def explained(self, kept):
        """R², and its gradient."""
        k = kept[self.column]
        weights = np.linalg.solve(self.within + self.across * np.outer(k, k), k * self.telling)
        slopes = 2 * weights * (self.telling - self.across @ (k * weights))
        return weights @ (k * self.telling), np.bincount(self.column, slopes)


class Tuner:
    def __init__(self, judge):
        self.judge, self.guess = judge, LinearGuess(judge.codes, judge.secret)
        self.random, self.count = np.random.default_rng(0), judge.codes.shape[1]
        self.histograms = [np.bincount(column) / len(column) for column in judge.codes.T]
        self.dependence = np.zeros((self.count, self.count))
        for (j, k), table in zip(judge.pairs, judge.tables, strict=True):
            self.dependence[j, k] = self.dependence[k, j] = variation(table, self.apart(j, k))
        self.dependence /= self.dependence.sum()
        self.whole = self.guess.explained(np.ones(self.count))[0]

    def apart(self, j, k):
        return np.outer(self.histograms[j], self.histograms[k])

    def costs(self, wrong):
        """Cells changed, and the bias of two-way tables, each with its gradient."""
        wrong = np.array([wrong(histogram) for histogram in self.histograms])
        wrong /= wrong.sum()
        return (
            lambda kept: (wrong @ (1 - kept), -wrong),
            lambda kept: (1 - kept @ self.dependence @ kept, -2 * self.dependence @ kept),
        )

    def even_rates(self):
        return [np.full(self.count, np.sqrt(part)) for part in PARTS_LEFT]

    def tuned_rates(self):
        costs = self.costs(lambda histogram: 1 - histogram @ histogram)
        return [self.best_rates(cost, part) for cost in costs for part in PARTS_LEFT]

    def best_rates(self, cost, part):
        limit = {
            "type": "ineq",
            "fun": lambda kept: part - self.guess.explained(kept)[0] / self.whole,
            "jac": lambda kept: -self.guess.explained(kept)[1] / self.whole,
        }
        tries = [
            minimize(cost, start, jac=True, bounds=[(0, 1)] * self.count, constraints=limit)
            for start in self.random.random((STARTS, self.count))
        ]
        return min((found for found in tries if found.success), key=lambda found: found.fun).x

    def kept_columns(self):
        costs = self.costs(lambda histogram: 1 - histogram.max())
        chosen = [self.best_columns(cost, part) for cost in costs for part in PARTS_LEFT]
        return np.unique(chosen, axis=0)

    def best_columns(self, cost, part):
        """From none, adds the column that saves the most for what it tells, while any fits."""
        kept = np.zeros(self.count)
        while True:
            told, options = self.guess.explained(kept)[0], []
            for more in kept + np.eye(self.count)[kept == 0]:
                if (tells := self.guess.explained(more)[0]) <= part * self.whole:
                    saved = cost(kept)[0] - cost(more)[0] + 1e-9
                    options.append((saved / max(tells - told, 1e-6), more))
            if not options:
                return kept.astype(int)
            kept = max(options, key=lambda option: option[0])[1]

    def pram(self, kept):
        """The verdict, and the same for a reader who knows the rates and undoes their bias."""
        judge = self.judge
        fresh = self.random.permuted(judge.codes, axis=0)
        codes = np.where(self.random.random(fresh.shape) < kept, judge.codes, fresh)
        errors, seen = [], judge.two_way(codes, judge.sizes)
        for (j, k), table, truth in zip(judge.pairs, seen, judge.tables, strict=True):
            apart = self.apart(j, k)
            undone = (apart + (table - apart) / max(kept[j] * kept[k], 1e-3)).clip(0)
            # Undoing can add more noise than it removes bias, so the reader gets the best reading.
            readings = table, undone / undone.sum(), apart
            errors.append(min(variation(reading, truth) for reading in readings))
        verdict = judge.perturbed(codes)
        return verdict, replace(verdict, tables=np.mean(errors))
