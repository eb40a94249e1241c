"""The descent against the certified dual, and figures recomputed from its dense mapping."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import rel_entr, softmax

from hideflow import protect
from hideflow.census import census
from hideflow.errors import InputError
from hideflow.solve import shards
from hideflow.solve.choice import Solver, descends
from hideflow.solve.joint import solve
from hideflow.solve.moves import _log
from hideflow.solve.problem import Distance, Problem
from hideflow.solve.solution import ZERO_SHARE, Goal


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(shards, "SHARD_TUPLES", 200)


def drawn(values=(3,), blocks=1, ordered=False, histograms=True):
    random = np.random.default_rng(5)
    rows = np.column_stack([random.integers(blocks, size=900), random.integers(5, size=(900, 5))])
    tuples = np.unique(rows, axis=0)
    effects = [
        random.normal(0, 0.6, (6, 5, size)) * (np.arange(6) > 0)[:, None, None] for size in values
    ]
    secrets = tuple(softmax(e[np.arange(6), tuples].sum(axis=1), axis=1) for e in effects)
    table = np.abs(np.subtract.outer(np.arange(5), np.arange(5))) / 4 if ordered else None
    weights, tables = np.array([0.3, 0.1, 0.2, 0.2, 0.2]), (table, None, None, table, None)
    distance = Distance.among(tuples[:, 1:], weights, tables, tuples[:, 0])
    return Problem(random.dirichlet(np.full(len(tuples), 2)), secrets, distance, histograms)


def share_of(problem, mapping):
    shares = []
    for secret in problem.secrets:
        joint = mapping.T @ (problem.p_x[:, None] * secret)
        prior = joint.sum(axis=0)
        nats = rel_entr(joint, np.outer(joint.sum(axis=1), prior)).sum()
        shares.append(nats / -(prior @ np.log(prior)))
    return max(shares)


@pytest.mark.parametrize(
    "shape",
    [{}, {"values": (2, 4)}, {"blocks": 3}, {"ordered": True}, {"histograms": False}],
    ids=str,
)
def test_it_is_within_budget_and_near_the_certified_optimum(shape):
    problem = drawn(**shape)
    found = Solver(problem, "descent").solve(Goal(share=0.04))
    mapping, distance = found.mapping.toarray(), problem.distance
    least = solve(problem, Goal(share=0.04, tolerance=0.002)).distortion_bound

    assert mapping.min() >= 0
    assert np.allclose(mapping.sum(axis=1), 1)
    assert 0.037 < share_of(problem, mapping) <= 0.04
    assert 0.99 * least < found.distortion < 1.05 * least
    assert (found.by_descent, found.distortion_bound) == (True, 0)
    assert not mapping[distance.input_blocks[:, None] != distance.output_blocks].any()
    gained = problem.p_x @ mapping - problem.p_x
    shift = np.mean([np.abs(np.bincount(codes, gained)).sum() / 2 for codes in distance.inputs.T])
    assert (shift < 6e-4) == problem.histograms


def test_a_distortion_budget_is_used_and_not_passed():
    problem = drawn()
    found = Solver(problem, "descent").solve(Goal(distortion=0.05))
    assert 0.048 < found.distortion <= 0.05
    assert found.leakage < 1.2 * solve(problem, Goal(distortion=0.05)).lower_bound


def test_a_binary_secret_can_be_hidden_entirely():
    problem = drawn(values=(2,))
    found = Solver(problem, "descent").solve(Goal(share=0))
    assert share_of(problem, found.mapping.toarray()) <= ZERO_SHARE


def test_secrets_that_are_certain_are_hidden_too():
    problem = drawn()
    problem = replace(problem, secrets=(np.eye(3)[problem.secrets[0].argmax(axis=1)],))
    found = Solver(problem, "descent").solve(Goal(share=0.1))
    assert share_of(problem, found.mapping.toarray()) <= 0.1
    assert found.distortion < 1.15 * solve(problem, Goal(share=0.1)).distortion_bound


def test_one_warm_descent_traces_a_curve():
    problem = drawn()
    near = Solver(problem, "descent").frontier(quick=False)
    found = [near(share) for share in (0.01, 0.05, 0.15)]
    shares = [share_of(problem, solution.mapping.toarray()) for solution in found]
    assert shares == pytest.approx([0.01, 0.05, 0.15], rel=0.08)
    assert found[0].distortion > found[1].distortion > found[2].distortion


def test_a_quick_curve_is_sketched_near_the_optimum(monkeypatch):
    monkeypatch.setattr("hideflow.solve.choice.SKETCHED_SYMBOLS", 10)
    problem = drawn()
    near = Solver(problem, "auto").frontier(quick=True)
    for wanted in (0.02, 0.08):
        found = near(wanted)
        share = share_of(problem, found.mapping.toarray())
        best = solve(problem, Goal(share=share, tolerance=0.002)).distortion
        assert found.by_descent and share == pytest.approx(wanted, rel=0.3)
        assert found.distortion == pytest.approx(best, rel=0.1)


def test_a_goal_out_of_reach_goes_to_the_dual_or_is_refused(monkeypatch):
    monkeypatch.setattr("hideflow.solve.descent.MAX_ROUNDS", 1)
    monkeypatch.setattr("hideflow.solve.choice.QUICK_SYMBOLS", 10)
    assert Solver(drawn(), "auto").solve(Goal(share=0.04)).distortion_bound > 0
    with pytest.raises(InputError, match="Loosen the budget"):
        Solver(drawn(), "descent").solve(Goal(share=0.04))


def test_the_choice_of_method():
    assert not descends("auto", 20_000, 2, limited=False)
    assert descends("auto", 20_000, 8, limited=False)
    assert descends("auto", 500_000, 2, limited=False)
    assert not descends("auto", 90_000, 2, limited=True)
    with pytest.raises(InputError, match="with caps, known columns or group sizes is 100,000"):
        descends("auto", 100_001, 2, limited=True)
    with pytest.raises(InputError, match='with solver = "dual" is 4,000,000'):
        descends("dual", 50_000, 100, limited=False)
    with pytest.raises(InputError, match='need solver = "dual"'):
        descends("descent", 100, 2, limited=True)


def test_the_logarithm_is_right_to_single_precision():
    values = np.geomspace(1e-9, 2, 3000).astype(np.float32)
    assert [_log(value) for value in values] == pytest.approx(np.log(values), rel=4e-7, abs=2e-7)


def test_the_guarantee_says_that_the_bound_is_lost():
    frame = census(6000).drop(columns=["record", "hours"])
    result = protect(frame, private=["income"], leakage=0.1, mapping={"solver": "descent"})
    assert result.guarantee.leakage <= 0.1
    assert result.guarantee.lower_bound_bits == pytest.approx(0, abs=1e-9)
    assert any("no bound" in claim.text for claim in result.guarantee.claims)
