"""The mapping by groups on Diabetes, against a stronger attacker than the audit's.

The outsider's network is scikit-learn's, with two layers of 256. It practises on 60 releases of
four fifths of the people, where hideflow's own has layers of 96 and 10 releases. Both learn the
chances that a model gives the true row. The outsider's trees are XGBoost's, and learn the true
private values, in case that model has missed something. All are scored on the other people.
`--only` takes "age alone" or "three".
"""

from functools import partial

import numpy as np
import xgboost
from scipy import sparse
from sklearn.neural_network import MLPRegressor

from benchmarks.studies.diabetes import BUDGET, PRIVATE, job_of, read
from hideflow.mechanisms.reduced import MECHANISM
from hideflow.mechanisms.reduced.parts import draw_codes
from hideflow.policy.budget import Aim
from hideflow.wide.additive import joined, truths, weighed
from hideflow.wide.reading import nats_in
from hideflow.wide.student import Student

PRACTISED, SCORED, RATE = 60, 3, 0.003
TREES = {"objective": "multi:softprob", "max_depth": 5, "eta": 0.2, "lambda": 50}
ROUNDS = 60


def network(student, training, practice, releases):
    """Beside the cells it gets an additive model's scores of them, without which it learns less."""
    teacher = student.teachers[0][training]
    model = MLPRegressor(loss="poisson", hidden_layer_sizes=(256, 256), batch_size=1000)
    model.set_params(learning_rate_init=RATE, alpha=0, random_state=0)

    def features(codes):
        design = student.features.of(codes)
        scores = design @ student.weights(0)
        return sparse.hstack([design, scores / 3, np.tanh(scores)], "csr", np.float32)

    for number, codes in enumerate(practice):
        model.partial_fit(features(codes[training]), teacher)
        # `partial_fit` has no schedule of its own.
        model._optimizer.learning_rate_init = RATE * (1 - (number + 1) / PRACTISED)
    found = [model.predict(features(codes)) for codes in releases]
    return [chances / chances.sum(axis=1, keepdims=True) for chances in found]


def trees(table, training, releases):
    """A category stands as the mean of the private column's code among the training rows."""
    marginals = []
    for truth in truths(table):
        means = [
            (np.bincount(own, truth[training], own.max() + 2) + 20 * truth.mean())
            / (np.bincount(own, minlength=own.max() + 2) + 20)
            for own in releases[0][training].T
        ]
        tables = [
            np.column_stack([m.take(c, mode="clip") for m, c in zip(means, codes.T, strict=True)])
            for codes in releases
        ]
        taught = xgboost.DMatrix(tables[-1][training], truth[training])
        model = xgboost.train(TREES | {"num_class": truth.max() + 1}, taught, ROUNDS)
        marginals.append([model.inplace_predict(cells) for cells in tables])
    return [joined(table, list(own)) for own in zip(*marginals, strict=True)]


def learned(table, secret, tested, *attackers):
    """The mean share over the releases, with the attackers weighed as suits the rows best."""
    truth = secret.of_label[table.labels]
    rows = np.flatnonzero(tested & (truth >= 0))
    (values, truth), shares = np.unique(truth[rows], return_inverse=True), []
    for guesses in zip(*attackers, strict=True):
        logits = [np.log(secret.chances(own[rows])[:, values] + 1e-9) for own in guesses]
        chances = weighed(truth, [own - own.mean(axis=0) for own in logits])
        shares.append(1 + np.log(chances[np.arange(len(rows)), truth]).mean() / nats_in(truth))
    return np.mean(shares)


def attacked(job, survey, plan):
    table, folds, random = job.table, survey["folds"], np.random.default_rng(7)
    everything = np.arange(len(table.released))
    student = Student(table, everything, folds, survey["lift"], 0)
    draw = partial(draw_codes, job, plan.arrays, everything)
    drawn = (draw(lambda _: random.random(table.rows)) for _ in range(SCORED + PRACTISED))
    releases = [next(drawn) for _ in range(SCORED)]
    attackers = {
        "hideflow's network": student.attack(draw, releases),
        "the outsider's network": network(student, folds != 0, drawn, releases),
        "its trees": trees(table, folds != 0, releases),
    }
    for secret in table.all_secrets:
        score = partial(learned, table, secret, folds == 0)
        alone = {name: score(guesses) for name, guesses in attackers.items()}
        yield {"secret": secret.name} | alone | {"all together": score(*attackers.values())}


def study(bench):
    for name in filter(bench.wants, PRIVATE):
        job = job_of(read(bench), PRIVATE[name])
        survey = MECHANISM.estimate(job.cells, job.protection)
        yield from attacked(job, survey, MECHANISM.solve(job, survey, Aim(leakage=BUDGET)))
