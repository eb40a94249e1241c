"""The funnel's search, against Algorithm 1 as written and against brute force."""

import numpy as np
import pytest
from funnel_reference import algorithm_1

from hideflow import InputError
from hideflow.funnel.logs import xlogx_in_place
from hideflow.funnel.matrices import solve_funnel
from hideflow.funnel.search import Funnel
from hideflow.information import entropy, mutual_information


def cases(count, most_symbols, seed):
    random = np.random.default_rng(seed)
    for _ in range(count):
        symbols, values = random.integers(2, most_symbols + 1), random.integers(2, 6)
        p_x = random.dirichlet(np.full(symbols, random.choice([0.7, 5])))
        p_xs = p_x[:, None] * random.dirichlet(np.full(values, 0.6), symbols)
        yield p_xs, random.uniform(0.3, 0.98) * entropy(p_x)


def figures(p_xs, groups):
    p_ys = np.eye(max(groups) + 1)[list(groups)].T @ p_xs
    return entropy(p_ys.sum(axis=1)), mutual_information(p_ys)


def partitions(size):
    found = [(0,)]
    for _ in range(size - 1):
        found = [(*groups, last) for groups in found for last in range(max(groups) + 2)]
    return found


@pytest.mark.parametrize("method", ["greedy", "greedy-max"])
def test_algorithm_1_gives_the_reference_s_groups(method):
    for p_xs, bits in cases(60, 70, seed=1):
        ours = solve_funnel(p_xs, information=bits, method=method).groups
        theirs = algorithm_1(p_xs, bits, maximize=method == "greedy-max")
        assert np.array_equal(ours[:, None] == ours, theirs[:, None] == theirs)


def test_the_search_keeps_t_and_never_leaks_more_than_algorithm_1():
    searched = greedy = 0
    for p_xs, bits in [*cases(50, 40, seed=2), *cases(4, 900, seed=3)]:
        found = solve_funnel(p_xs, information=bits)
        plain = solve_funnel(p_xs, information=bits, method="greedy")
        assert (found.information, found.leakage) == pytest.approx(figures(p_xs, found.groups))
        assert found.information >= bits - 1e-9
        assert found.leakage <= plain.leakage
        searched, greedy = searched + found.leakage, greedy + plain.leakage
    assert searched < 0.9 * greedy


def test_the_search_is_near_the_best_of_all_partitions():
    gaps = []
    for p_xs, bits in cases(30, 7, seed=4):
        every = [figures(p_xs, groups) for groups in partitions(len(p_xs))]
        least = min(leakage for information, leakage in every if information >= bits)
        gaps.append(solve_funnel(p_xs, information=bits).leakage - least)
    assert min(gaps) > -1e-9 and np.mean(np.array(gaps) < 1e-9) >= 0.8


def test_a_leakage_budget_is_kept_with_nearly_the_most_information():
    gaps = []
    for p_xs, _ in cases(15, 7, seed=5):
        limit = mutual_information(p_xs) / 3
        found = solve_funnel(p_xs, leakage=limit / entropy(p_xs.sum(axis=0)))
        every = [figures(p_xs, groups) for groups in partitions(len(p_xs))]
        assert figures(p_xs, found.groups)[1] <= limit + 1e-9
        gaps.append(max(bits for bits, leakage in every if leakage <= limit) - found.information)
    assert np.mean(gaps) < 0.05


def test_groups_stay_within_blocks():
    p_xs, _ = max(cases(5, 200, seed=6), key=lambda case: len(case[0]))
    blocks = np.arange(len(p_xs)) % 3
    groups = Funnel(p_xs, blocks).keeping(2.5)
    assert len(set(zip(groups, blocks, strict=True))) == len(set(groups)) < len(p_xs) / 2


def test_ties_empty_rows_and_the_ends_of_the_range():
    counts = np.array([[1, 0], [0, 0], [0, 1]] * 8)
    assert solve_funnel(counts, information=3).leakage == pytest.approx(0, abs=1e-12)
    assert solve_funnel(counts, information=4).information == pytest.approx(4)
    assert solve_funnel(counts, leakage=0).information == pytest.approx(3)
    assert solve_funnel([[1, 2]], information=0).mapping.toarray().tolist() == [[1]]


def test_the_vectorized_logarithm_is_exact_to_rounding():
    values = np.concatenate([np.geomspace(1e-200, 2, 5000), np.linspace(0.01, 1.5, 5000)])
    found = np.append(values, 0)
    xlogx_in_place(found)
    np.testing.assert_allclose(found, np.append(values * np.log(values), 0), rtol=1e-14)


@pytest.mark.parametrize(
    ("symbols", "arguments", "words"),
    [
        (4, {"information": 2.5}, "only 2.0000 bits"),
        (4, {}, "either"),
        (4, {"information": 1, "leakage": 0.1}, "either"),
        (4, {"information": float("nan")}, "at least 0"),
        (4, {"leakage": 0.1, "method": "greedy"}, "method"),
        (90_000, {"information": 1}, "distinct rows"),
    ],
)
def test_bad_input_is_refused(symbols, arguments, words):
    with pytest.raises(InputError, match=words):
        solve_funnel(np.ones((symbols, 2)), **arguments)
