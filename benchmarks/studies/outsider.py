"""The mapping by groups on Diabetes, with age private, against a far longer practised network.

The outsider is scikit-learn's, with two layers of 256. It practises on 90 releases of four fifths
of the people, where hideflow's own has layers of 96 and 10 releases. Both learn the chances that a
model gives the true row, and are scored on the ages of the other people.
"""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn.neural_network import MLPRegressor

from benchmarks.studies.diabetes import BUDGET, job_of, read
from hideflow.mechanisms.reduced import MECHANISM
from hideflow.mechanisms.reduced.parts import draw_codes
from hideflow.policy.budget import Aim
from hideflow.wide.additive import weighed
from hideflow.wide.reading import gains
from hideflow.wide.student import Student

PRACTISED, SCORED, RATE = 90, 3, 0.003


def outsider(student, training, practice, releases):
    """Beside the cells it gets an additive model's scores of them, without which it learns less."""
    teacher = student.teachers[0][training]
    network = MLPRegressor(loss="poisson", hidden_layer_sizes=(256, 256), batch_size=2000)
    network.set_params(learning_rate_init=RATE, alpha=0, random_state=0)

    def features(codes):
        design = student.features.of(codes)
        scores = design @ student.weights(0)
        return sparse.hstack([design, scores / 3, np.tanh(scores)], "csr", np.float32)

    for number, codes in enumerate(practice):
        network.partial_fit(features(codes[training]), teacher)
        # `partial_fit` has no schedule of its own.
        network._optimizer.learning_rate_init = RATE * (1 - (number + 1) / PRACTISED)
    found = [network.predict(features(codes)) for codes in releases]
    return [chances / chances.sum(axis=1, keepdims=True) for chances in found]


def learned(table, tested, guesses):
    """The mean share, after the tempering that suits the tested rows best."""
    shares = []
    for chances in guesses:
        logits, tempered = np.log(chances[tested] + 1e-9), chances.copy()
        tempered[tested] = weighed(table.labels[tested], [logits - logits.mean(axis=0)])
        shares.append(gains(table, table.secrets[0], tempered)[tested].mean())
    return np.mean(shares)


def study(bench):
    job = job_of(read(bench), ["age"])
    survey = MECHANISM.estimate(job.cells, job.protection)
    plan = MECHANISM.solve(job, survey, Aim(leakage=BUDGET))
    table, folds, random = job.table, survey["folds"], np.random.default_rng(7)
    seen = np.union1d(np.flatnonzero(survey["mapped"]), survey["telling"])
    student = Student(table, seen, folds, survey["lift"], 0)
    draw = partial(draw_codes, job, plan.arrays, seen)
    drawn = (draw(lambda _: random.random(table.rows)) for _ in range(SCORED + PRACTISED))
    releases = [next(drawn) for _ in range(SCORED)]
    yield {
        "hideflow's network": learned(table, folds == 0, student.attack(draw, releases)),
        "the outsider": learned(table, folds == 0, outsider(student, folds != 0, drawn, releases)),
        "planned, with its margin": plan.projected,
    }
