"""A quick measure of what columns give away, by models that learn from half of the people."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax, xlogy

from hideflow.arrays import Flags, Floats, Ints
from hideflow.compiled import one_blas_thread
from hideflow.estimate.counts import blend, model_strength
from hideflow.estimate.features import design_matrix
from hideflow.estimate.linear import logistic
from hideflow.table.column import Column
from hideflow.table.tally import count_pairs

MAX_CELLS = 60_000  # rows times private values that the model of all columns is given


@dataclass(frozen=True)
class Giveaway:
    share: float  # of H(S), as a leakage budget counts it
    right: float  # how often the guess is right
    blind: float  # how often the commonest value is


def halves(persons: Ints) -> Flags:
    return np.asarray(np.random.default_rng(0).random(persons.max() + 1)[persons] < 0.5)


def alone(column: Column, secret: Column, first: Flags) -> Giveaway:
    shape = (column.size, secret.size)
    both = count_pairs(column.codes + column.size * first, secret.codes, (2 * shape[0], shape[1]))
    one, other = np.split(both, 2)
    chances = []
    for counts in (other, one):
        prior = np.broadcast_to(_prior(counts.sum(axis=0)), shape)
        chances.append(blend(counts, prior, model_strength(counts, prior)))
    return _scored(np.vstack(chances), both)


def together(columns: list[Column], secret: Column, first: Flags) -> Giveaway:
    """By a linear model, so a run's attackers usually find somewhat more."""
    rows = np.random.default_rng(0).permutation(len(first))[: max(MAX_CELLS // secret.size, 5000)]
    design = design_matrix(columns, np.column_stack([c.codes[rows] for c in columns]), secret.codes)
    labels, fitted = secret.codes[rows], first[rows]
    base = np.log(_prior(np.bincount(labels[fitted], minlength=secret.size)))
    truths = np.eye(secret.size)[labels]
    with one_blas_thread():
        weights = logistic(design, truths * fitted[:, None], base)
    return _scored(softmax(base + design[~fitted] @ weights, axis=1), truths[~fitted])


def _prior(counts: Floats | Ints) -> Floats:
    return np.asarray((counts + 0.5) / (counts.sum() + len(counts) / 2))


def _scored(chances: Floats, counts: Floats) -> Giveaway:
    """Both have a row for each kind of record, and a column for each private value."""
    totals = counts.sum(axis=0)
    left = xlogy(counts, chances).sum() / (totals @ np.log(_prior(totals)))
    right = counts[np.arange(len(counts)), chances.argmax(axis=1)].sum() / totals.sum()
    return Giveaway(max(1 - float(left), 0), float(right), float(totals.max() / totals.sum()))
