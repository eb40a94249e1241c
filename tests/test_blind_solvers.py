"""OPT3 and OPT4 against closed forms, CVXPY and brute force, and the bounds that go with them."""

import itertools

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

from hideflow import InputError, hamming
from hideflow.blind import marginal
from hideflow.blind.bounds import guessing_limit, information_limit
from hideflow.blind.column import Domain
from hideflow.blind.contraction import contraction, local_epsilon
from hideflow.blind.correlation import correlation_interval, squared_correlation
from hideflow.blind.goal import Goal
from hideflow.blind.matrices import solve_marginal, solve_prior_free
from hideflow.blind.prior_free import whole_record
from hideflow.information import mutual_information

BETAS = np.linspace(0.005, 0.995, 199)


def line(size, power=1):
    places = np.linspace(0, 1, size)
    return np.abs(places[:, None] - places) ** power


def rho_squared(p_x, matrix):
    joint = p_x[:, None] * matrix[:, p_x @ matrix > 0]
    values = np.linalg.svd(joint / np.sqrt(np.outer(p_x, joint.sum(axis=0))), compute_uv=False)
    return np.append(values, 0)[1] ** 2


def eta(matrix, betas=BETAS):
    p, q, beta = matrix[:, None, None], matrix[None, :, None], betas[:, None]
    terms = beta * (1 - beta) * (p - q) ** 2 / (beta * p + (1 - beta) * q + 1e-300)
    return terms.sum(axis=3).max()


def semidefinite(p_x, distance, distortion, histograms=False):
    root, w, t = np.sqrt(p_x), cp.Variable(distance.shape, nonneg=True), cp.Variable()
    b, corner = np.diag(root) @ w, t * np.eye(len(root)) + (1 - t) * np.outer(root, root)
    constraints = [
        cp.bmat([[corner, b], [b.T, cp.diag(p_x @ w)]]) >> 0,
        cp.sum(w, axis=1) == 1,
        cp.sum(cp.multiply(p_x[:, None] * distance, w)) <= distortion,
        *([p_x @ w == p_x] if histograms else []),
    ]
    return cp.Problem(cp.Minimize(t), constraints).solve(solver=cp.CLARABEL)


def cutting_planes(distance, distortion):
    """The least η, by adding the pairs and β that the last answer breaks."""
    w, t = cp.Variable(distance.shape, nonneg=True), cp.Variable()
    constraints = [cp.sum(w, axis=1) == 1, cp.sum(cp.multiply(distance, w), axis=1) <= distortion]
    cuts = [(*pair, 0.5) for pair in itertools.combinations(range(len(distance)), 2)]
    while cuts:
        x, other, beta = map(np.array, zip(*cuts, strict=True))
        mixed = cp.multiply(beta[:, None], w[x]) + cp.multiply(1 - beta[:, None], w[other])
        terms = cp.Variable(mixed.shape)
        sides = [(2 * (w[x] - w[other])).flatten("C"), (terms - mixed).flatten("C")]
        constraints += [
            cp.SOC((terms + mixed).flatten("C"), cp.vstack(sides)),
            cp.multiply(beta * (1 - beta), cp.sum(terms, axis=1)) <= t,
        ]
        cp.Problem(cp.Minimize(t), constraints).solve(solver=cp.CLARABEL)
        rows, cuts = np.maximum(w.value, 0), []
        for pair in itertools.combinations(range(len(distance)), 2):
            p, q, b = *rows[list(pair)], BETAS[:, None]
            values = (b * (1 - b) * (p - q) ** 2 / (b * p + (1 - b) * q + 1e-12)).sum(axis=1)
            cuts += [(*pair, BETAS[values.argmax()])] * int(values.max() > t.value + 3e-5)
    return t.value


def random_problem(seed):
    rng = np.random.default_rng(seed)
    inputs = int(rng.integers(2, 9))
    shape = (inputs, int(rng.integers(2, 9)))
    distance = [1 - np.eye(inputs), line(inputs), line(inputs, 2), 7 * rng.random(shape)][seed % 4]
    return rng, rng.dirichlet(np.full(inputs, 0.7)), distance


@pytest.mark.parametrize("seed", range(12))
def test_opt3_matches_the_semidefinite_program(seed):
    rng, p_x, distance = random_problem(seed)
    limit = rng.uniform(p_x @ distance.min(axis=1), (p_x @ distance).min())
    found, optimum = (
        solve_marginal(p_x, distance, distortion=limit),
        semidefinite(p_x, distance, limit),
    )
    matrix = found.mapping.toarray()
    assert matrix.min() >= 0 and np.allclose(matrix.sum(axis=1), 1)
    assert p_x @ (matrix * distance).sum(axis=1) <= limit + 1e-12
    assert found.leakage == pytest.approx(rho_squared(p_x, matrix), abs=1e-9)
    assert optimum - 1e-6 <= found.leakage <= optimum + 1e-4
    assert found.lower_bound - 1e-6 <= semidefinite(p_x, distance, found.distortion)
    assert found.gap < 1e-4

    reverse = solve_marginal(p_x, distance, correlation=found.correlation)
    assert rho_squared(p_x, reverse.mapping.toarray()) <= found.leakage + 1e-9
    assert reverse.distortion_bound - 1e-9 <= limit
    assert reverse.distortion <= limit + 1e-4 * distance.max()


@pytest.mark.parametrize(
    ("column", "limit", "optimum"),
    [
        ("marital-status", 0.2, 0.47700),
        ("education", 0.2, 0.56294),
        ("native-country", 0.05, 0.42047),
    ],
)
def test_opt3_on_adult(shared_data, column, limit, optimum):
    counts = pd.read_csv(shared_data / "adult/adult.csv", sep=";")[column].value_counts()
    found = solve_marginal(counts, 1 - np.eye(len(counts)), distortion=limit)
    assert found.leakage == pytest.approx(optimum, abs=1e-4) and found.gap < 1e-4


@pytest.mark.parametrize("kind", ["line", "random"])
@pytest.mark.parametrize(("size", "gap"), [(40, marginal.FINE_GAP), (100, marginal.COARSE_GAP)])
def test_opt3_closes_its_gap_with_or_without_a_geometry(kind, size, gap):
    rng = np.random.default_rng(1)
    p_x = rng.dirichlet(np.ones(size))
    distance = line(size) if kind == "line" else rng.random((size, size)) * (1 - np.eye(size))
    found = solve_marginal(p_x, distance, distortion=0.08)
    matrix = found.mapping.toarray()
    assert found.leakage == pytest.approx(rho_squared(p_x, matrix), abs=1e-9)
    assert p_x @ (matrix * distance).sum(axis=1) <= 0.08 and found.gap <= 1.01 * gap


@pytest.mark.parametrize("correlation", [0.002, 0.05, 0.6, 0.995])
def test_opt3_with_very_rare_values_and_extreme_budgets(correlation):
    p_x, distance = np.geomspace(1, 1e-7, 12), line(12, 2)
    found = solve_marginal(p_x, distance, correlation=correlation)
    p_x /= p_x.sum()
    assert rho_squared(p_x, found.mapping.toarray()) <= correlation**2 + 1e-9
    assert found.distortion - found.distortion_bound <= 1e-3 * (p_x @ distance).min()


@pytest.mark.parametrize("budget", [{"distortion": 0.3}, {"correlation": 0.3}, {"correlation": 0}])
def test_whole_tuples_beat_keep_or_resample(budget):
    rng = np.random.default_rng(2)
    rows = np.column_stack([rng.geometric(p, 3000) for p in (0.3, 0.4, 0.5, 0.7)])
    tuples, counts = np.unique(rows, axis=0, return_counts=True)
    p_x, apart = counts / 3000, (tuples[:, None] != tuples).mean(axis=2)
    assert len(tuples) > marginal.MAX_EXACT
    found = solve_marginal(counts, hamming(tuples), **budget)
    matrix = found.mapping.toarray()
    assert found.leakage == pytest.approx(rho_squared(p_x, matrix), abs=1e-9)
    assert found.distortion == pytest.approx(p_x @ (matrix * apart).sum(axis=1))
    assert found.distortion <= budget.get("distortion", 1)
    assert found.leakage <= budget.get("correlation", 1) ** 2 + 1e-9
    assert found.distortion < (1 - found.correlation) * (p_x @ apart @ p_x)
    assert 0.9 * found.distortion < found.distortion_bound


def test_the_floor_from_columns_is_below_the_optimum(monkeypatch):
    tuples = np.array(list(itertools.product(range(6), range(3))))
    p_x = np.random.default_rng(3).dirichlet(np.ones(18))
    for distance in hamming(tuples), line(18), 1 - np.eye(18):
        exact = solve_marginal(p_x, distance, distortion=0.1)
        with monkeypatch.context() as patch:
            patch.setattr(marginal, "MAX_EXACT", 0)
            patch.setattr("hideflow.blind.matrices.MAX_EXACT", 0)
            patch.setattr(marginal, "MERGED_VALUES", 9)
            found = solve_marginal(p_x, distance, distortion=0.1)
        assert 0 < found.lower_bound <= exact.leakage <= found.leakage + 1e-4


@pytest.mark.parametrize("distance", [1 - np.eye(6), line(6), line(6, 2)])
def test_keep_or_resample_is_optimal_where_histograms_are_kept(distance):
    p_x = np.random.default_rng(4).dirichlet(np.ones(6))
    found = solve_marginal(p_x, distance, distortion=0.05, histograms=True)
    assert np.allclose(p_x @ found.mapping.toarray(), p_x)
    assert found.leakage == pytest.approx(rho_squared(p_x, found.mapping.toarray()))
    assert found.leakage == pytest.approx(semidefinite(p_x, distance, 0.05, True), abs=1e-5)
    assert found.gap < 1e-9


def test_opt3_at_the_ends():
    p_x, distance = [0.2, 0, 0.5, 0.3], 1 - np.eye(4)
    assert solve_marginal(p_x, distance, distortion=0).leakage == pytest.approx(1)
    assert solve_marginal(p_x, distance, distortion=0.5).leakage == pytest.approx(0)
    assert solve_marginal(p_x, distance, correlation=0).distortion == pytest.approx(0.5)
    assert solve_marginal(p_x, distance, correlation=1).distortion == 0
    assert solve_marginal([3], [[0]], correlation=0.5).leakage == 0
    matrix = solve_marginal(p_x, distance, distortion=0.1).mapping.toarray()
    assert np.allclose(matrix[1], p_x @ matrix)


def test_opt3_uses_ties_where_no_distortion_is_allowed():
    p_x, distance = np.array([0.3, 0.4, 0.3]), np.array([[0, 1], [0, 0], [1, 0]])
    found = solve_marginal(p_x, distance, distortion=0)
    assert found.distortion == 0
    assert found.leakage == pytest.approx(semidefinite(p_x, distance, 0), abs=1e-3)


def test_opt4_is_randomized_response_for_hamming():
    found = solve_prior_free(1 - np.eye(4), distortion=0.3)
    assert np.allclose(found.mapping.toarray(), 0.1 + 0.6 * np.eye(4))
    assert (found.leakage, found.epsilon) == pytest.approx((0.45, np.log(7)))
    assert found.leakage == pytest.approx(cutting_planes(1 - np.eye(4), 0.3), abs=1e-5)
    assert solve_prior_free(1 - np.eye(4), leakage=0.45).distortion == pytest.approx(0.3)
    assert solve_prior_free(1 - np.eye(4), distortion=0.9).leakage == 0


@pytest.mark.parametrize("seed", [1, 2, 3, 5, 6, 7, 11])
def test_opt4_matches_cutting_planes(seed):
    rng, _, distance = random_problem(seed)
    least, silent = distance.min(axis=1).max(), solve_prior_free(distance, leakage=0).distortion
    limit = least + rng.uniform(0.2, 0.8) * (silent - least)
    found, optimum = solve_prior_free(distance, distortion=limit), cutting_planes(distance, limit)
    matrix = found.mapping.toarray()
    assert (matrix * distance).sum(axis=1).max() <= limit + 1e-12
    assert eta(matrix) - 1e-12 <= found.leakage <= optimum + 5e-4
    assert found.lower_bound <= optimum + 1e-4 and found.gap < 5e-3

    reverse = solve_prior_free(distance, leakage=found.leakage)
    assert eta(reverse.mapping.toarray()) <= found.leakage + 1e-12
    assert reverse.distortion <= limit + 1e-3 * distance.max()


@pytest.mark.parametrize(
    "budget",
    [{"leakage": x} for x in (0, 0.02, 0.3, 0.9, 1)]
    + [{"distortion": x} for x in (0, 0.1, 0.45, 1)],
)
def test_several_columns_get_the_better_mapping(budget):
    tables, weights = (
        [1 - np.eye(2), line(4), 1 - np.eye(5), np.zeros((1, 1))],
        np.array([4, 2, 3, 1]),
    )
    found = solve_prior_free(tables, weights=weights, **budget)
    matrix, codes = found.mapping.toarray(), np.indices((2, 4, 5, 1)).reshape(4, -1)
    apart = sum(w / 10 * t[c[:, None], c] for w, t, c in zip(weights, tables, codes, strict=True))
    assert (matrix * apart).sum(axis=1).max() == pytest.approx(found.distortion)
    assert found.lower_bound - 1e-9 <= contraction(matrix) <= found.leakage + 1e-9
    assert local_epsilon(matrix) <= found.epsilon + 1e-9
    name, other = ("leakage", "distortion") if "leakage" in budget else ("distortion", "leakage")
    assert getattr(found, name) <= budget[name] + 1e-12

    whole = whole_record([Domain(len(t), t) for t in tables], weights / 10, Goal(**budget))
    assert whole.leakage == pytest.approx(contraction(whole.mapping.toarray()), abs=1e-9)
    assert getattr(found, other) <= getattr(whole, other)
    even = 1 - (1 - min(found.leakage, 1)) ** (1 / 3)
    apart = [solve_prior_free(table, leakage=even).distortion for table in tables]
    assert found.distortion <= weights @ apart / 10 + 1e-3


def test_no_bound_is_ever_broken():
    rng = np.random.default_rng(5)
    for _ in range(400):
        inputs, outputs, values = rng.integers(2, 6, 3)
        spiky = rng.choice([0.1, 1])
        p_xs = rng.dirichlet(np.full(inputs * values, spiky)).reshape(inputs, values) + 1e-12
        matrix = rng.dirichlet(np.full(outputs, spiky), inputs)
        p_x, p_s, p_ys = p_xs.sum(axis=1), p_xs.sum(axis=0), matrix.T @ p_xs
        rho, worst = squared_correlation(p_x[:, None] * matrix) ** 0.5, contraction(matrix)
        assert mutual_information(p_ys) <= information_limit(rho, values) + 1e-9
        assert p_ys.max(axis=1).sum() - p_s.max() <= guessing_limit(rho, p_s) + 1e-9
        assert mutual_information(p_ys) <= worst * mutual_information(p_xs) + 1e-9
        assert max(rho**2, eta(matrix)) <= worst + 1e-9 <= eta(matrix) + 0.011


def test_rho_squared_does_not_bound_the_ratio_of_informations():
    p_xy = np.array([[1 / 3, 1 / 6, 0], [0, 1 / 4, 1 / 4]])
    secret = np.array([[0.9, 0.1], [0.6, 0.4]])
    ratio = mutual_information(p_xy.T @ secret) / mutual_information(secret / 2)
    assert (squared_correlation(p_xy), ratio) == pytest.approx((0.6, 0.611), abs=5e-4)
    assert ratio <= contraction(2 * p_xy)


def test_the_interval_holds_the_populations_correlation_and_narrows():
    rng = np.random.default_rng(6)
    for rows, width in (300, 1), (30_000, 0.45), (3_000_000, 0.045):
        for _ in range(50):
            joint = rng.dirichlet(np.full(12, 2)).reshape(3, 4)
            low, high = correlation_interval(rng.multinomial(rows, joint.ravel()).reshape(3, 4))
            assert low <= squared_correlation(joint) ** 0.5 <= high <= low + width
    assert correlation_interval(np.eye(50)) == (0, 1)


@pytest.mark.parametrize(
    "call",
    [
        lambda: solve_marginal([1, 1], 1 - np.eye(2)),
        lambda: solve_marginal([1, -1], 1 - np.eye(2), distortion=0.1),
        lambda: solve_marginal([0, 0], 1 - np.eye(2), distortion=0.1),
        lambda: solve_marginal([1, 1, 1], 1 - np.eye(2), distortion=0.1),
        lambda: solve_marginal([1, 1], 1 - np.eye(2), correlation=float("nan")),
        lambda: solve_marginal([1, 1], 1 - np.eye(2), correlation=0.1, distortion=0.1),
        lambda: solve_marginal([1, 1], 2 - np.eye(2), distortion=0.5),
        lambda: solve_prior_free(2 - np.eye(2), distortion=0.5),
        lambda: solve_prior_free(line(3), leakage=1.5),
        lambda: solve_prior_free(line(200), leakage=0.5),
        lambda: solve_prior_free([line(3), line(4)], leakage=0.5, weights=[1]),
        lambda: solve_prior_free([line(3), np.ones((2, 3))], leakage=0.5),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(InputError):
        call()
