"""What can be read of the secrets from any number of columns, by models that never saw the row.

Columns and pairs are screened with all rows' labels, but only those beyond chance are taken. A
false one could only make the reader seem stronger.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.compiled import one_blas_thread
from hideflow.estimate.features import step_features
from hideflow.estimate.pairs import Singles
from hideflow.information import NATS_PER_BIT, entropy
from hideflow.table.encoded import Encoded, Secret
from hideflow.wide.additive import Additive, Features, joined, truths, weighed
from hideflow.wide.forest import boosted, leading_axes
from hideflow.wide.screen import Screen, whitened

SCREENINGS = 3
WORTH_REFITTING = 0.002  # as a share of a secret
SCORES = 3
SCORE_STEPS = 8
TARGETS_PER_COLUMN = 3


@dataclass(frozen=True)
class Reading:
    modelled: Ints  # the columns that the models see one by one
    told: Floats  # for each column that a screening found, the share that it then told
    pairs: Ints  # of columns that tell something only together
    paired: Floats  # the share that each of those tells
    faint: float  # the share that all other columns add together
    model: Additive
    additive: Floats  # chances by row and label, without the trees
    chances: Floats
    lift: Singles  # what the faint columns and the trees add to the model's log chances


def read(
    table: Encoded,
    screen: Screen,
    folds: Ints,
    start: Sequence[int] | Ints = (),
    context: Sequence[SparseMatrix] = (),
) -> Reading:
    """The models begin with the columns in `start`, and take in whichever explain their errors."""
    with one_blas_thread():
        count, answers = len(screen.columns), truths(table)
        prior = np.bincount(table.labels) / table.rows
        told = np.zeros(count)
        if not len(start):
            told = _told(table, screen, np.broadcast_to(prior, (table.rows, len(prior))))
        for _ in range(SCREENINGS):
            modelled = np.union1d(np.asarray(start, np.int64), np.flatnonzero(told))
            parts = [_design(table, screen, modelled), *context]
            design = sparse.csr_array(sparse.hstack(parts, format="csr"))
            model = Additive.fit(table, design, folds)
            logits = model.logits(design)
            marginals = [weighed(t, [own]) for t, own in zip(answers, logits, strict=True)]
            additive, rest = joined(table, marginals), np.setdiff1d(np.arange(count), modelled)
            if len(rest):
                told[rest] = _told(table, screen, additive)[rest]
            if told[rest].sum() < WORTH_REFITTING:
                break
        faint, plain = 0.0, additive
        if len(rest):
            before = shares(table, additive)
            for k, truth in enumerate(answers):
                errors = np.eye(truth.max() + 1)[truth] - marginals[k]
                errors /= np.maximum(marginals[k].mean(axis=0), 0.01)
                marginals[k] = weighed(truth, [logits[k], *screen.votes(errors, folds, rest)])
            additive = joined(table, marginals)
            faint = max(float((shares(table, additive) - before).max()), 0)

        questions = [design, score_steps(additive)]
        found, paired = _pairs(table, screen, marginals)
        pairs = screen.splits.owners[found]
        late = np.setdiff1d(np.append(np.flatnonzero(told), pairs), modelled)
        questions += [_both_answers(screen, found), _design(table, screen, late)]
        asked = sparse.csr_array(sparse.hstack(questions, format="csr"))
        chances = boosted(asked, additive, table.labels, folds)
    lift = np.log((chances + 1e-9) / (plain + 1e-9)).astype(np.float32)
    return Reading(modelled, told, pairs, paired, faint, model, additive, chances, lift)


def gains(table: Encoded, secret: Secret, chances: Floats) -> Floats:
    """For each row that has the secret on record, the share of it that these chances tell."""
    truth = secret.of_label[table.labels]
    rows = np.flatnonzero(truth >= 0)
    prior = np.bincount(truth[rows]) / len(rows)
    ratios = np.maximum(secret.chances(chances)[rows, truth[rows]], 1e-12) / prior[truth[rows]]
    return np.asarray(np.log2(ratios) / entropy(prior))


def shares(table: Encoded, chances: Floats) -> Floats:
    return np.array([gains(table, secret, chances).mean() for secret in table.all_secrets])


def nats_in(truth: Ints) -> float:
    return entropy(np.bincount(truth) / len(truth)) * NATS_PER_BIT


def score_steps(chances: Floats) -> SparseMatrix:
    """Thresholds on a model's main conclusions, which let trees see what many columns add up to."""
    scaled = chances / np.sqrt(np.maximum(chances.mean(axis=0), 1e-3))
    scores = scaled @ leading_axes(scaled, min(SCORES, chances.shape[1] - 1))
    steps = [step_features(score, score, SCORE_STEPS) for score in scores.T]
    return sparse.csr_array(sparse.hstack(steps, format="csr"))


def _design(table: Encoded, screen: Screen, chosen: Ints) -> SparseMatrix:
    return Features([screen.columns[j] for j in chosen], table.labels).of(screen.codes[:, chosen])


def _told(table: Encoded, screen: Screen, chances: Floats) -> Floats:
    found = []
    for secret in table.secrets:
        truth = secret.of_label[table.labels]
        errors = whitened(truth, secret.chances(chances))
        found.append(screen.telling(errors, table.persons) / nats_in(truth))
    return np.asarray(np.max(found, axis=0))


def _pairs(table: Encoded, screen: Screen, marginals: list[Floats]) -> tuple[Ints, Floats]:
    targets, scales = [], []
    for truth, chances in zip(truths(table), marginals, strict=True):
        commonest = np.argsort(-np.bincount(truth), kind="stable")
        for value in commonest[: min(TARGETS_PER_COLUMN, len(commonest) - 1)]:
            targets.append((truth == value) - chances[:, value])
            scales.append(2 * np.var(truth == value) * nats_in(truth))
    errors = np.column_stack(targets)
    found = screen.pairs(errors)
    products = screen.products(found)
    explained = (products.T @ errors) ** 2 / (products**2).sum(axis=0)[:, None] / table.rows
    return found, (explained / scales).max(axis=1)


def _both_answers(screen: Screen, pairs: Ints) -> SparseMatrix:
    first, second = (screen.splits.values[:, side] > 0 for side in pairs.T)
    return sparse.csr_array(np.hstack([first != second, first & second]).astype(float))
