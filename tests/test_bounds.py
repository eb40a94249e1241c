"""No stated bound is ever broken, and each is reached where theory says so."""

import itertools

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import eigh, null_space
from scipy.optimize import linprog

from hideflow import InputError, bounds, solve_joint
from hideflow.guarantee import Leakage
from hideflow.information import entropy, mutual_information
from hideflow.mechanisms.implications import implications

ERASURE = np.array([[0.25, 0], [0, 0.25], [0.25, 0.25]])


def chains(count, seed):
    """P(X,S) and P(Y|X), from nearly deterministic to nearly flat."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        x, s, y = random.integers(2, 7, 3)
        sharpness = random.choice([0.1, 0.5, 3], 2)
        p_xs = random.dirichlet(np.full(x * s, sharpness[0])).reshape(x, s) + 1e-6
        yield p_xs / p_xs.sum(), random.dirichlet(np.full(y, sharpness[1]), x), random


def most_perfect_information(p_xs):
    """t* by brute force: the best mixture of all vertices of {q: q P(S|X) = P(S)}."""
    p_x, p_s = p_xs.sum(axis=1), p_xs.sum(axis=0)
    channel, vertices = p_xs / p_x[:, None], []
    for size in range(1, len(p_s) + 1):
        for support in map(list, itertools.combinations(range(len(p_x)), size)):
            q = np.zeros(len(p_x))
            q[support] = np.linalg.lstsq(channel[support].T, p_s)[0]
            if q.min() > -1e-12 and np.abs(q @ channel - p_s).max() < 1e-11:
                vertices.append(q.clip(0))
    mixture = linprog([entropy(q) for q in vertices], A_eq=np.transpose(vertices), b_eq=p_x)
    return entropy(p_x) - mixture.fun


def test_no_decision_gains_more_than_theorem_1_or_its_sharper_form():
    for p_xs, mapping, random in chains(1500, seed=1):
        p_ys = mapping.T @ p_xs
        scores = random.integers(0, 2, (p_xs.shape[1], 5)) * random.choice([1, random.random()])
        gain = (p_ys @ scores).max(axis=1).sum() - (p_ys.sum(axis=0) @ scores).max()
        leakage = mutual_information(p_ys)
        assert gain <= bounds.score_gain(leakage) + 1e-7
        assert 6 * gain <= bounds.cost_gain(leakage, largest_cost=3) + 1e-6  # costs in [-3, 3]


def test_a_faint_hint_at_a_fair_bit_reaches_the_sharper_form():
    leakage = mutual_information(np.array([[0.51, 0.49], [0.49, 0.51]]) / 2)
    assert bounds.score_gain(leakage) == pytest.approx(0.01, rel=1e-3)


def test_theorem_1_is_in_nats():
    assert bounds.cost_gain(1 / np.log(2), largest_cost=5) == pytest.approx(10 * np.sqrt(2))


def test_the_best_guess_is_the_best_of_all_rules_and_respects_fano():
    for p_xs, mapping, _ in chains(300, seed=2):
        p_ys = mapping.T @ p_xs
        right = bounds.best_guess(p_ys)
        assert 1 - right >= bounds.fano_error(p_ys.sum(axis=0), mutual_information(p_ys)) - 1e-7
        if len(p_ys) <= 3:
            rules = itertools.product(range(p_ys.shape[1]), repeat=len(p_ys))
            assert right == pytest.approx(max(p_ys[range(len(p_ys)), r].sum() for r in rules))


@pytest.mark.parametrize(("values", "error"), [(2, 0.11), (5, 0.3), (4, 0.75), (3, 0)])
def test_fano_is_reached_by_a_symmetric_channel(values, error):
    p_ys = np.where(np.eye(values), 1 - error, error / (values - 1)) / values
    found = bounds.fano_error(np.ones(values), mutual_information(p_ys))
    assert found == pytest.approx(error, abs=1e-6)


def test_a_faint_release_reaches_the_coefficient_bound():
    random = np.random.default_rng(3)
    for _ in range(100):
        x = random.integers(2, 5)
        p_xs = random.dirichlet(np.ones(x * (x + 1))).reshape(x, -1) + 0.1 * np.eye(x, x + 1)
        p_xs /= p_xs.sum()
        p_x, centred = p_xs.sum(axis=1), null_space(p_xs.sum(axis=1)[None])
        seen = centred.T @ (p_xs / p_xs.sum(axis=0)) @ p_xs.T @ centred
        f = centred @ eigh(seen, centred.T @ np.diag(p_x) @ centred)[1][:, 0]
        mapping = 0.5 + 1e-3 * np.outer(f, [1, -1])
        ratio = mutual_information(mapping.T @ p_xs) / mutual_information(p_x[:, None] * mapping)
        assert ratio == pytest.approx(bounds.coefficient_bound(p_xs), abs=1e-4)
        assert not bounds.perfect_privacy_is_possible(p_xs)


def test_perfect_privacy_follows_the_rank_and_not_the_shape():
    twins = [[1, 2, 3, 4], [2, 4, 6, 8], [4, 1, 1, 1]]
    assert bounds.perfect_privacy_is_possible(twins)
    assert bounds.coefficient_bound(twins) == bounds.coefficient_bound(ERASURE) == 0
    assert not bounds.perfect_privacy_is_possible([[3, 1], [1, 3], [0, 0]])
    assert bounds.coefficient_bound([[3, 1], [1, 3]]) == pytest.approx(0.25)


def test_the_erasure_example_gives_one_bit():
    assert bounds.perfect_information(ERASURE) == pytest.approx((1, 1))


def test_the_limits_on_perfect_information_hold_the_true_figure():
    for p_xs, _, _ in chains(60, seed=4):
        bit, exact = bounds.perfect_bit(p_xs), most_perfect_information(p_xs)
        lower, upper = bounds.perfect_information(p_xs)
        assert mutual_information(bit.mapping.T @ p_xs) < 1e-9
        told = mutual_information(p_xs.sum(axis=1)[:, None] * bit.mapping)
        assert bit.information == pytest.approx(told, abs=1e-6)
        assert told - 1e-6 <= lower <= exact + 1e-6 <= upper + 2e-6
        assert (told > 1e-9) == bounds.perfect_privacy_is_possible(p_xs)


def test_maximal_correlation_does_not_bound_the_share_that_leaks():
    """ρ² = 0.6 here, yet 0.611 of I(S;X) leaks. The bounds that are stated still hold."""
    p_xy = np.array([[1 / 3, 1 / 6, 0], [0, 1 / 4, 1 / 4]])
    channel = np.array([[0.9, 0.1], [0.6, 0.4]])
    p_ys, p_xs = p_xy.T @ channel, p_xy.sum(axis=1)[:, None] * channel
    leakage = mutual_information(p_ys)
    assert bounds.coefficient_bound(p_xy) == pytest.approx(0.6)  # with two inputs, δ is ρ²
    assert leakage / mutual_information(p_xs) == pytest.approx(0.611, abs=1e-3)
    assert bounds.best_guess(p_ys) <= 1 - bounds.fano_error(p_ys.sum(axis=0), leakage)


def test_hiding_a_bit_that_is_its_own_secret_costs_the_rarer_value():
    found = bounds.zero_leakage(np.diag([0.7, 0.3]), 1 - np.eye(2))
    kept = bounds.zero_leakage(np.diag([0.7, 0.3]), 1 - np.eye(2), histograms=True)
    assert (found.distortion, kept.distortion) == pytest.approx((0.3, 2 * 0.7 * 0.3))


@pytest.mark.parametrize("histograms", [False, True])
def test_the_solver_at_zero_leakage_agrees_with_the_linear_program(histograms):
    random = np.random.default_rng(5)
    for symbols, values in [(6, 2), (15, 3), (40, 2)]:
        p_xs = random.dirichlet(np.full(symbols * values, 0.7)).reshape(symbols, values)
        points = random.random((symbols, 2))
        distance = np.abs(points[:, None] - points).mean(axis=2)
        exact = bounds.zero_leakage(p_xs, distance, histograms=histograms)
        solved = solve_joint(p_xs, distance, leakage=0, histograms=histograms)
        assert mutual_information(exact.mapping.T @ p_xs) < 1e-9
        assert solved.distortion_bound - 1e-6 <= exact.distortion
        assert solved.leakage <= 1e-6 * np.log2(values)  # its zero saves a little distortion
        assert solved.distortion == pytest.approx(exact.distortion, abs=0.002)


@pytest.mark.parametrize(
    "call",
    [
        lambda: bounds.best_guess([[0.5, -0.1], [0.3, 0.3]]),
        lambda: bounds.best_guess([[np.nan, 1]]),
        lambda: bounds.fano_error([0.5, 0.5], float("nan")),
        lambda: bounds.cost_gain(-1),
        lambda: bounds.coefficient_bound([[1, 2]]),
        lambda: bounds.zero_leakage(ERASURE, np.eye(2)),
        lambda: bounds.zero_leakage(np.ones((600, 2)), np.eye(600)),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(InputError):
        call()


def claims_for(p_xs, mapping, margin=0.0, floor=0.0):
    p_x, whole = p_xs.sum(axis=1), entropy(p_xs.sum(axis=0))
    bits = mutual_information(mapping.T @ p_xs)
    leakage = Leakage(
        secret="s",
        entropy_bits=whole,
        unprotected_bits=mutual_information(p_xs),
        floor_bits=floor,
        bits=bits,
        share=bits / whole,
        share_with_margin=bits / whole + margin,
    )
    found = implications(p_x, [p_xs / p_x[:, None]], sparse.csr_array(mapping), [leakage])
    return {claim.name: claim.value for claim in found}


def test_a_release_s_claims_hold_for_its_mapping():
    for p_xs, mapping, _ in chains(40, seed=6):
        claims, wary = claims_for(p_xs, mapping), claims_for(p_xs, mapping, margin=0.05, floor=0.01)
        right = (mapping.T @ p_xs).max(axis=1).sum()
        assert claims["best_guess"] == pytest.approx(right)
        assert wary["fano_error"] <= claims["fano_error"] <= 1 - right + 1e-7
        assert wary["score_gain"] > claims["score_gain"] >= right - p_xs.sum(axis=0).max() - 1e-7
        assert ("perfect_information" in claims) == (len(p_xs) > p_xs.shape[1])
        assert "coefficient_bound" in claims and "coefficient_bound" not in wary
