"""OPT1 against closed forms, CVXPY and published optima."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from hideflow import InputError, hamming, solve_joint
from hideflow.solve import scan
from hideflow.solve.anneal import anneal
from hideflow.solve.interior import follow_path
from hideflow.solve.joint import MAX_DUAL_SYMBOLS, solve
from hideflow.solve.problem import Distance, Problem
from hideflow.solve.rate import is_rate_problem
from hideflow.solve.solution import Goal

FLIP = [[0, 1], [1, 0]]


def binary_entropy(p):
    return -p * np.log2(p) - (1 - p) * np.log2(1 - p)


def information(joint):
    expected = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return sum(p * np.log2(p / q) for p, q in zip(joint.flat, expected.flat, strict=True) if p > 0)


def random_problem(seed, secrets=1, blocks=1, histograms=False, values=3):
    random = np.random.default_rng(seed)
    rows = np.unique(random.integers(0, [blocks, 3, 4, 3], (30, 4)), axis=0)
    line = np.abs(np.subtract.outer(np.arange(4), np.arange(4))) / 3
    distance = Distance.among(
        rows[:, 1:], random.dirichlet([4, 4, 4]), (None, line ** (1 + seed % 2), None), rows[:, 0]
    )
    conditionals = [random.dirichlet(np.full(values, 0.7), len(rows)) for _ in range(secrets)]
    return Problem(
        random.dirichlet(np.full(len(rows), 2)), tuple(conditionals), distance, histograms
    )


@pytest.mark.parametrize("solver", ["dual", "cvxpy"])
@pytest.mark.parametrize(("p", "distortion"), [(0.5, 0.11), (0.3, 0.05), (0.1, 0.08), (0.2, 0.001)])
def test_opt2_is_the_rate_distortion_function_of_a_bernoulli_source(p, distortion, solver):
    solution = solve_joint(np.diag([p, 1 - p]), FLIP, distortion=distortion, solver=solver)
    rate = binary_entropy(p) - binary_entropy(distortion)
    assert solution.lower_bound - 1e-3 < rate <= solution.leakage + 1e-9 < rate + 5e-4
    assert solution.lower_bound <= binary_entropy(p) - binary_entropy(solution.distortion) + 1e-9


@pytest.mark.parametrize("seed", range(9))
def test_opt2_agrees_with_the_dual_and_with_cvxpy(seed):
    random = np.random.default_rng(seed)
    p_xs = np.hstack([np.diag(random.dirichlet(np.ones(7))) for _ in range(2)]) / 2
    p_x = p_xs.sum(axis=1)
    costs = random.integers(1, 6, (7, random.integers(3, 10))) / 2  # with ties
    problem = Problem(p_x, (p_xs / p_x[:, None],), Distance.from_matrix(costs))
    least, most = p_x @ costs.min(axis=1), (p_x @ costs).min()
    goal = [Goal(distortion=(least + most) / 2), Goal(share=0.05), Goal(distortion=least)][seed % 3]
    ours = solve(problem, goal)
    assert is_rate_problem(problem) and -1e-12 <= ours.gap <= goal.tolerance * problem.entropies[0]
    assert ours.leakage == pytest.approx(information(ours.mapping.toarray().T @ p_xs))
    roomy = Goal(distortion=least + 1e-5) if goal.distortion == least else goal  # for CVXPY
    for other in solve(problem, roomy, "cvxpy"), anneal(problem, roomy):
        assert ours.leakage == pytest.approx(other.leakage, abs=0.004)
        assert ours.distortion == pytest.approx(other.distortion, rel=0.006)


@pytest.mark.parametrize("seed", range(8))
def test_the_interior_point_method_agrees_with_the_dual_and_with_cvxpy(seed):
    problem = random_problem(seed, values=2 + seed)
    goal = Goal(share=0.3 * problem.unprotected_share) if seed % 2 else Goal(distortion=0.04)
    ours = follow_path(problem, goal)
    assert -1e-12 <= ours.gap <= goal.tolerance * problem.entropies[0]
    assert np.allclose(ours.mapping.sum(axis=1), 1) and ours.mapping.min() >= 0
    for other in solve(problem, goal, "cvxpy"), anneal(problem, goal):
        assert ours.leakage == pytest.approx(other.leakage, abs=0.002)
        assert ours.distortion == pytest.approx(other.distortion, rel=0.006)


def test_distortion_that_buys_no_more_privacy_is_not_spent():
    p_xs, distance = [[4, 1], [1, 4], [2, 2]], 1 - np.eye(3)
    needed = solve_joint(p_xs, distance, leakage=0).distortion
    assert solve_joint(p_xs, distance, distortion=0.9).distortion == pytest.approx(needed, rel=0.01)


def test_a_leakage_budget_inverts_the_rate_distortion_function():
    solution = solve_joint(np.eye(2), FLIP, leakage=1 - binary_entropy(0.2))
    assert solution.distortion_bound - 1e-3 < 0.2 <= solution.distortion < 0.201


@pytest.mark.parametrize("seed", range(24))
def test_the_dual_agrees_with_cvxpy(seed):
    problem = random_problem(seed, 1 + seed % 3, blocks=1 + seed // 12, histograms=seed % 4 < 2)
    share = problem.least_share + 0.3 * (problem.unprotected_share - problem.least_share)
    goal = Goal(share=share) if seed % 2 else Goal(distortion=0.04)
    ours, oracle = anneal(problem, goal), solve(problem, goal, "cvxpy")
    shares = [(s.leakages / problem.entropies).max() for s in (ours, oracle)]
    assert -1e-12 <= ours.gap <= goal.tolerance * problem.entropies.max()
    assert -1e-6 <= oracle.gap <= 0.005  # its multipliers can be rougher than its mapping
    if seed % 2:
        assert shares[0] <= share
        assert ours.distortion == pytest.approx(oracle.distortion, rel=0.01)
    else:
        assert ours.distortion <= 0.04 + 1e-9
        assert shares[0] == pytest.approx(shares[1], abs=1e-3)

    mapping, distance = ours.mapping.toarray(), problem.distance
    assert mapping.min() >= 0 and np.allclose(mapping.sum(axis=1), 1)
    assert not mapping[distance.input_blocks[:, None] != distance.output_blocks].any()
    for secret, bits in zip(problem.secrets, ours.leakages, strict=True):
        assert bits == pytest.approx(information(mapping.T @ (problem.p_x[:, None] * secret)))
    for codes in distance.inputs.T if problem.histograms else []:
        shift = np.bincount(codes, problem.p_x @ mapping - problem.p_x)
        assert np.abs(shift).sum() / 2 < 1e-3


@pytest.mark.parametrize("seed", range(6))
def test_no_mapping_beats_the_lower_bound(seed):
    random = np.random.default_rng(seed)
    joint, distance = random.dirichlet(np.ones(18)).reshape(6, 3), random.random((6, 4))
    budget = joint.sum(axis=1) @ distance.min(axis=1) + 0.02
    solution = solve_joint(joint, distance, distortion=budget)
    oracle = solve_joint(joint, distance, distortion=solution.distortion, solver="cvxpy")
    assert solution.mapping.shape == (6, 4)
    assert solution.lower_bound <= oracle.leakage + 1e-9 <= solution.leakage + 1e-4


@pytest.mark.parametrize("seed", range(4))
def test_zero_leakage_costs_what_the_linear_program_says(seed):
    random = np.random.default_rng(seed)
    joint, size = random.dirichlet(np.ones(24)).reshape(12, 2), 12
    distance = random.uniform(0.2, 1, (size, size)) * (1 - np.eye(size))
    p_x = joint.sum(axis=1)
    independent = np.kron(joint[:, 0] - p_x * joint[:, 0].sum(), np.eye(size))
    equalities = np.vstack([np.kron(np.eye(size), np.ones(size)), independent])
    exact = linprog(
        (p_x[:, None] * distance).ravel(), A_eq=equalities, b_eq=[1] * size + [0] * size
    )
    for budget in ({"leakage": 0}, {"distortion": 0.9}):
        solution = solve_joint(joint, distance, **budget)
        assert solution.leakage <= 1e-5
        assert solution.distortion == pytest.approx(exact.fun, rel=0.03)


def test_twenty_private_values():
    problem = random_problem(0, values=20, histograms=True)
    ours, oracle = (solve(problem, Goal(distortion=0.1), method) for method in ("dual", "cvxpy"))
    assert 0 <= ours.gap <= 0.002
    assert ours.leakage == pytest.approx(oracle.leakage, abs=0.002)


def test_the_certificate_holds_when_edges_are_rationed(monkeypatch):
    random = np.random.default_rng(0)
    joint, distance = random.dirichlet(np.ones(160)).reshape(80, 2), 1 - np.eye(80)
    exact = solve_joint(joint, distance, distortion=0.1, solver="cvxpy")
    monkeypatch.setattr(scan, "MAX_EDGES", 80 * 30)
    monkeypatch.setattr("hideflow.solve.interior.MAX_CELLS", 0)
    rationed = solve_joint(joint, distance, distortion=0.1)
    assert np.diff(rationed.mapping.indptr).max() <= 30
    assert 0 <= rationed.gap <= 0.002
    assert rationed.leakage == pytest.approx(exact.leakage, abs=0.002)


def test_symbols_and_values_that_never_occur():
    joint = [[0.5, 0, 0], [0, 0, 0], [0, 0, 0.5]]
    for histograms in (False, True):
        solution = solve_joint(joint, 1 - np.eye(3), distortion=0.11, histograms=histograms)
        assert np.allclose(solution.mapping.sum(axis=1), 1)
        assert solution.leakage == pytest.approx(1 - binary_entropy(0.11), abs=5e-4)


def test_no_distortion_and_no_need():
    assert solve_joint(np.eye(2), FLIP, distortion=0).lower_bound == pytest.approx(1)
    assert solve_joint(np.ones((2, 2)), FLIP, leakage=0).distortion == 0


@pytest.mark.parametrize(
    ("joint", "distance", "budget", "message"),
    [
        (np.eye(2), FLIP, {}, "Give distortion"),
        (np.eye(2), FLIP, {"distortion": np.nan}, "at least 0"),
        (np.eye(3), FLIP, {"distortion": 0.1}, "a row for each x"),
        ([[1, 0], [0, 0], [0, 1]], hamming([["a"], ["b"], ["c"]]), {"leakage": 0}, "must occur"),
        (-np.eye(2), FLIP, {"distortion": 0.1}, "not negative"),
        ([[1, 0], [1, 0]], FLIP, {"distortion": 0.1}, "constant"),
        (np.eye(2), [[1, 2], [2, 1]], {"distortion": 0.5}, "below 1"),
        (np.eye(2), FLIP, {"leakage": 0.5, "distortion": 0.01}, "needs a distortion of 0.11"),
        (
            np.ones((MAX_DUAL_SYMBOLS + 1, 2)),
            np.ones((MAX_DUAL_SYMBOLS + 1, 1)),
            {"leakage": 0},
            "limit",
        ),
        (np.eye(400), 1 - np.eye(400), {"leakage": 0.1, "solver": "cvxpy"}, "at most 300"),
    ],
)
def test_bad_problems_are_refused(joint, distance, budget, message):
    with pytest.raises(InputError, match=message):
        solve_joint(joint, distance, **budget)


@pytest.mark.parametrize(
    ("columns", "low", "high"),
    [
        (["education", "marital-status"], 0.116005, 0.116015),
        (["education", "marital-status", "sex"], 0.088255, 0.088265),
        (["education", "marital-status", "occupation"], 0.11666, 0.11685),
    ],
)
def test_reference_optima_on_adult(shared_data, columns, low, high):
    adult = pd.read_csv(shared_data / "adult" / "adult.csv", sep=";")
    counts = pd.crosstab([adult[name] for name in columns], adult["salary-class"])
    codes = np.array(counts.index.codes).T
    for distance in (hamming(list(counts.index)), (codes[:, None] != codes).mean(axis=2)):
        solution = solve_joint(counts, distance, distortion=0.05)
        assert low <= solution.leakage <= high + 5e-4
        assert 0 <= solution.gap <= 5e-4
