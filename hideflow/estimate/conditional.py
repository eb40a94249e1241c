"""The steward's estimate of P(S|X), and how wrong it may be."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from hideflow.arrays import Floats
from hideflow.compiled import one_blas_thread
from hideflow.estimate.calibration import calibrate
from hideflow.estimate.counts import blend, greatest_strength, model_strength
from hideflow.estimate.features import design_matrix
from hideflow.estimate.linear import plausible_errors
from hideflow.estimate.models import cross_fit
from hideflow.estimate.sample import FOLDS, Sample, folds_by_tuple
from hideflow.table.encoded import Encoded
from hideflow.table.tally import count_pairs, first_rows, number_rows

COMMON_PEOPLE = 20
TREE_DEPTH = 4
LEAST_CHANCE = 1e-9


@dataclass(frozen=True)
class Estimate:
    chances: Floats  # P(label | symbol)
    errors: Floats  # draws of how far the true logits may be from these
    reliance: Floats  # for each symbol, the part of the linear model's error that reaches it

    def alternatives(self) -> Iterator[Floats]:
        """Distributions that the data cannot tell from the estimate."""
        for error in self.errors:
            yield self._shifted(error)
            yield self._shifted(-error)

    def scenarios(self, table: Encoded, count: int) -> list[Floats]:
        """More of them, drawn apart from `alternatives`, and safe for a mapping to depend on."""
        design, totals = (
            design_matrix(table.released, table.tuples, table.labels),
            table.counts.sum(axis=1),
        )
        with one_blas_thread():
            errors = plausible_errors(design, totals, self.chances, range(FOLDS, FOLDS + count))
            return [self._shifted(self.reliance * error) for error in errors]

    def _shifted(self, error: Floats) -> Floats:
        return softmax(np.log(self.chances) + error, axis=1)


def estimate(table: Encoded) -> Estimate:
    """Cross-fit with folds grouped by tuple, so that no row's own secret decides its fate."""
    design, symbols = (
        design_matrix(table.released, table.tuples, table.labels),
        np.arange(len(table.tuples)),
    )
    folds = folds_by_tuple(table, seed=0)
    sample = Sample(design, table.symbols, table.labels, folds[table.symbols])
    fit = cross_fit(sample, TREE_DEPTH)
    weighing = sample.weighing([fit.linear, fit.trees])
    modelled = weighing.chances([fit.linear[folds, symbols], fit.trees[folds, symbols]])
    if len(table.all_secrets) > 1:
        modelled = _by_secret(table, modelled)

    # One person among many has little say, so a common tuple may speak for itself.
    counts = table.counts
    if table.person_ids is not None:
        votes = first_rows(number_rows([table.symbols, table.labels, table.persons], table.rows))
        counts = count_pairs(table.symbols[votes], table.labels[votes], counts.shape)
    totals = counts.sum(axis=1, keepdims=True)
    common = totals >= COMMON_PEOPLE
    strength = model_strength(counts, modelled)
    chances = np.maximum(blend(counts * common, modelled, strength), LEAST_CHANCE)
    chances /= chances.sum(axis=1, keepdims=True)

    evidence = totals * common + strength
    # Shrinking a noisy model by w leaves w of its variance as error.
    reliance = strength / evidence * np.sqrt(min(weighing.weights[0], 1))
    reliance *= np.sqrt(table.rows / (table.persons.max() + 1))  # a person's rows are alike
    jackknife = np.sqrt(FOLDS - 1) * weighing.weights[1] * (fit.trees - fit.trees.mean(axis=0))
    errors = strength / evidence * jackknife
    errors += common * np.random.default_rng(0).normal(
        0, (chances * evidence + 1) ** -0.5, errors.shape
    )
    with one_blas_thread():
        drawn = plausible_errors(design, table.counts.sum(axis=1), chances, range(FOLDS))
        for error, linear in zip(errors, drawn, strict=True):
            error += reliance * linear
    errors += ~common * _unexplained(counts * ~common, chances, errors)
    return Estimate(chances, errors, reliance)


def _by_secret(table: Encoded, modelled: Floats) -> Floats:
    """Calibrated again with a weight for each secret.

    Under one weight for all labels, a secret that the columns do not predict would water down the
    confidence in one that they do, and so understate its leakage.
    """
    parts = [np.log(np.maximum(modelled, LEAST_CHANCE))]
    for secret in table.all_secrets:
        chances = np.maximum(secret.chances(modelled), LEAST_CHANCE)
        logs = np.log(chances)
        # A label that does not tell the value has the mean, so that sharpening leaves it be.
        parts.append(np.column_stack([logs, (chances * logs).sum(axis=1)])[:, secret.of_label])
    parts = [part - table.p_x @ part for part in parts]
    symbols, labels = cells = np.nonzero(table.counts)
    return calibrate([part[symbols] for part in parts], labels, table.counts[cells]).chances(parts)


def _unexplained(counts: Floats, chances: Floats, errors: Floats) -> Floats:
    """More error, where repeated tuples depart from the estimate by more than `errors` explain."""
    pairs = counts.sum(axis=1) * np.maximum(counts.sum(axis=1) - 1, 0)
    shifts = softmax(np.log(chances) + errors, axis=2) - chances
    simulated = pairs @ (shifts**2).mean(axis=0).sum(axis=1)
    strength = greatest_strength(counts, chances)
    observed = pairs @ (chances * (1 - chances)).sum(axis=1) / (strength + 1)
    missed = 1 - simulated / observed if observed > simulated else 0
    spread = np.sqrt(missed / (np.maximum(chances, 0.02) * strength + 0.25))
    return np.random.default_rng(1).normal(0, spread, errors.shape)
