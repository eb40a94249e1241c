"""What a release gives away and what it costs. It shares no code with hideflow."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.stats import entropy
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from benchmarks.common import booster

MOST_CATEGORIES = 255  # that scikit-learn's trees take


@dataclass(frozen=True)
class Verdict:
    share: float  # of the secret's entropy, that the attacker learned
    cells: float
    tables: float


def crosstab(first, second, shape):
    cells = np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1])
    return cells.reshape(shape) / len(first)


def variation(first, second):
    return np.abs(first - second).sum() / 2


class Judge:
    """Tables are whole numbers from 0, with their rows in the original's order."""

    def __init__(self, codes, secret):
        self.codes, self.secret, self.sizes = codes, secret, codes.max(axis=0) + 1
        self.pairs = list(combinations(range(codes.shape[1]), 2))
        self.tables = list(self.two_way(codes, self.sizes))

    def two_way(self, codes, sizes):
        columns = codes.T.copy()
        return (crosstab(columns[j], columns[k], sizes[[j, k]]) for j, k in self.pairs)

    def error(self, tables):
        return np.mean(list(map(variation, tables, self.tables)))

    def share(self, codes):
        """By the best of boosted trees, a logistic regression and their mean, in three folds."""
        pooled = OrdinalEncoder(max_categories=MOST_CATEGORIES).fit_transform(codes)
        attacks = [
            (booster([True] * codes.shape[1], early_stopping=True), pooled),
            (LogisticRegression(C=0.1, max_iter=300), OneHotEncoder().fit_transform(codes)),
        ]
        guesses = [
            cross_val_predict(model, seen, self.secret, cv=3, method="predict_proba")
            for model, seen in attacks
        ]
        loss = min(log_loss(self.secret, guess) for guess in [*guesses, np.mean(guesses, axis=0)])
        return max(1 - loss / entropy(np.bincount(self.secret)), 0)

    def perturbed(self, codes):
        """Cells are taken at face value."""
        error = self.error(self.two_way(codes, self.sizes))
        return Verdict(self.share(codes), (codes != self.codes).mean(), error)

    def generalized(self, codes):
        """The reader is given the true histogram of the values that each label stands for.

        A cell is wrong only if the commonest of them is, and counts are shared out among them.
        """
        sizes = codes.max(axis=0) + 1
        joints = list(map(crosstab, codes.T, self.codes.T, zip(sizes, self.sizes, strict=True)))
        wrong = 1 - np.mean([joint.max(axis=1).sum() for joint in joints])
        meanings = [sparse.csr_array(joint / joint.sum(axis=1, keepdims=True)) for joint in joints]
        tables = zip(self.pairs, self.two_way(codes, sizes), strict=True)
        error = self.error(meanings[j].T @ table @ meanings[k] for (j, k), table in tables)
        return Verdict(self.share(codes), wrong, error)


def cost_at(share, verdicts, cost):
    """Interpolated between the settings that no other beats in both share and cost."""
    shares, costs = np.array(sorted((v.share, getattr(v, cost)) for v in verdicts)).T
    unbeaten = costs == np.minimum.accumulate(costs)
    return np.interp(share, shares[unbeaten], costs[unbeaten])
