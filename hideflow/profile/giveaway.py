"""A quick measure of what columns give away, by models that learn from half of the people."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from hideflow.arrays import Flags, Floats, Ints
from hideflow.compiled import one_blas_thread
from hideflow.estimate.counts import blend, model_strength
from hideflow.estimate.features import design_matrix
from hideflow.estimate.linear import logistic
from hideflow.table.column import Column
from hideflow.table.encoded import count_pairs

MAX_CELLS = 60_000  # rows times private values that the model of all columns is given


@dataclass(frozen=True)
class Giveaway:
    share: float  # of H(S), as a leakage budget counts it
    right: float  # how often the guess is right
    blind: float  # how often the commonest value is


def halves(persons: Ints) -> Flags:
    return np.asarray(np.random.default_rng(0).random(persons.max() + 1)[persons] < 0.5)


def alone(column: Column, secret: Column, first: Flags) -> Giveaway:
    chances = np.empty((len(first), secret.size))
    for half in (first, ~first):
        counts = count_pairs(column.codes[half], secret.codes[half], (column.size, secret.size))
        prior = np.broadcast_to(_prior(secret.codes[half], secret.size), counts.shape)
        chances[~half] = blend(counts, prior, model_strength(counts, prior))[column.codes[~half]]
    return _scored(chances, secret.codes)


def together(columns: list[Column], secret: Column, first: Flags) -> Giveaway:
    """By a linear model, so a run's attackers usually find somewhat more."""
    rows = np.random.default_rng(0).permutation(len(first))[: max(MAX_CELLS // secret.size, 5000)]
    design = design_matrix(columns, np.column_stack([c.codes[rows] for c in columns]), secret.codes)
    labels, fitted = secret.codes[rows], first[rows]
    base = np.log(_prior(labels[fitted], secret.size))
    with one_blas_thread():
        weights = logistic(design, np.eye(secret.size)[labels] * fitted[:, None], base)
    return _scored(softmax(base + design[~fitted] @ weights, axis=1), labels[~fitted])


def _prior(labels: Ints, values: int) -> Floats:
    return (np.bincount(labels, minlength=values) + 0.5) / (len(labels) + values / 2)


def _scored(chances: Floats, labels: Ints) -> Giveaway:
    prior = _prior(labels, chances.shape[1])
    left = np.log(chances[np.arange(len(labels)), labels]).mean() / np.log(prior[labels]).mean()
    right = (chances.argmax(axis=1) == labels).mean()
    return Giveaway(max(1 - float(left), 0), float(right), float((labels == prior.argmax()).mean()))
