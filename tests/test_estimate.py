"""The steward's estimate of P(S|X), against known ones, and its models against libraries'."""

import numpy as np
import pyarrow as pa
import pytest
import xgboost
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from hideflow.estimate import trees
from hideflow.estimate.conditional import estimate
from hideflow.estimate.linear import RIDGE, UNTURNED, Axes, logistic, plausible_errors
from hideflow.estimate.sample import FOLDS, Sample
from hideflow.information import mutual_information
from hideflow.policy.parsing import parse
from hideflow.policy.protection import Protection
from hideflow.table.encoded import encode


def test_a_secret_that_nothing_predicts_does_not_water_down_another():
    random = np.random.default_rng(0)
    codes = random.integers(0, 10, (3000, 6))
    risks = expit(random.normal(0, 0.9, (6, 10))[np.arange(6), codes].sum(axis=1))
    columns = {f"x{j}": np.take(list("abcdefghij"), own) for j, own in enumerate(codes.T)}
    cells = pa.table(columns | {"told": random.random(3000) < risks})
    cells = cells.append_column("untold", pa.array(random.integers(0, 8, 3000)))

    def computed(private):
        settings = {"public": list(columns), "private": private, "budget": {"leakage": 0.1}}
        table = encode(cells, parse(Protection, settings))
        return mutual_information(
            table.p_x[:, None] * table.secrets[0].chances(estimate(table).chances)
        )

    truth = mutual_information(np.column_stack([risks, 1 - risks]) / 3000)
    assert computed(["told", "untold"]) == pytest.approx(truth, rel=0.15)


def interacting(labels):
    """Sparse features of up to 20 values, of which three decide the label."""
    random = np.random.default_rng(labels)
    features = random.integers(-9, 11, (2000, 6)) * (random.random((2000, 6)) < 0.7)
    score = features[:, 0] * features[:, 1] / 20 + (features[:, 2] == 0) + random.normal(size=2000)
    return sparse.csr_array(features / 5), np.argsort(np.argsort(score)) * labels // 2000


@pytest.mark.parametrize("labels", [2, 3])
def test_the_trees_are_xgboosts(labels, monkeypatch):
    monkeypatch.setattr(trees, "MAX_CHECKS", 2)
    (design, truth), rows = interacting(labels), np.arange(2000)
    sample = Sample(design, rows, truth, rows % FOLDS)
    ours = softmax(trees.boost(sample, np.zeros((FOLDS, 2000, labels)), 4)[0], axis=1)
    settings = {"max_depth": 4, "eta": 0.2, "lambda": 10, "min_child_weight": 2, "nthread": 1}
    settings |= {"objective": "multi:softprob", "num_class": labels} if labels > 2 else {}
    settings = {"objective": "binary:logistic", "base_score": 0.5} | settings
    taught = sample.folds != 0
    model = xgboost.train(settings, xgboost.DMatrix(design[taught], truth[taught]), 8)
    theirs = model.predict(xgboost.DMatrix(design)).reshape(2000, -1)
    assert labels > 2 or ours[taught, 1] == pytest.approx(theirs[taught, 0], abs=1e-4)
    losses = [log_loss(truth[~taught], chances[~taught]) for chances in (ours, theirs)]
    assert losses[0] < 1.005 * losses[1] < 0.95 * np.log(labels)


def test_a_feature_that_most_rows_have_splits_as_its_opposite():
    rows, rare = np.arange(2000), np.random.default_rng(0).random((2000, 4)) < 0.3
    truth = 1 * (rare[:, 0] & ~rare[:, 1] | rare[:, 2] & rare[:, 3])
    for features in rare, ~rare:
        sample = Sample(sparse.csr_array(0.6 * features), rows, truth, rows % FOLDS)
        logits = sample.held_out(trees.boost(sample, np.zeros((FOLDS, 2000, 2)), 4))
        assert (logits.argmax(axis=1) == truth).all()


@pytest.mark.parametrize(("labels", "turned"), [(2, False), (2, True), (3, True), (7, True)])
def test_the_linear_model_is_scikit_learns(labels, turned):
    design, truth = interacting(labels)
    features = np.column_stack([np.ones(2000), design.toarray(), design[:, [2]].toarray() == 0])
    design = sparse.csr_array(features)
    axes = Axes.of(design, np.ones(2000)) if turned else UNTURNED
    weights = logistic(design, np.eye(labels)[truth], np.zeros(labels), 0, 1e-12, axes)
    # For two labels it has one logit, where hideflow has two of half the size.
    model = LogisticRegression(C=(2 if labels == 2 else 1) / RIDGE, fit_intercept=False, tol=1e-8)
    theirs = model.fit(features, truth).predict_proba(features)
    assert softmax(features @ weights, axis=1) == pytest.approx(theirs, abs=2e-3)


def test_simulated_errors_have_the_posteriors_spread():
    random = np.random.default_rng(0)
    features = np.column_stack(
        [np.ones(300), random.random((300, 12)) < np.geomspace(0.01, 0.5, 12)]
    )
    risks, totals = expit(features @ random.normal(0, 0.7, 13) - 1), np.full(300, 3.0)
    chances = np.column_stack([1 - risks, risks])
    drawn = np.array([*plausible_errors(sparse.csr_array(features), totals, chances, range(150))])
    # Laplace's approximation. The logit is the difference of two, so its prior is twice as wide.
    precision = features.T * (totals * risks * (1 - risks)) @ features + RIDGE / 2 * np.eye(13)
    variances = np.einsum("ni,ij,nj->n", features, np.linalg.inv(precision), features)
    assert np.mean(np.diff(drawn) ** 2) == pytest.approx(variances.mean(), rel=0.15)
