"""Known columns, caps, quotas and the frontier, against a plain CVXPY program."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from test_solver import information, random_problem

from hideflow import InputError
from hideflow.solve import views
from hideflow.solve.frontier import Frontier
from hideflow.solve.hubs import choose_quotas
from hideflow.solve.joint import solve
from hideflow.solve.mending import mend
from hideflow.solve.problem import Cap
from hideflow.solve.solution import Goal


def observers(problem):
    """For each, a flag for the inputs of each group that it can tell apart."""
    everyone = [np.ones((1, len(problem.p_x)), bool)]
    if problem.known is None:
        return everyone
    return [*everyone, problem.known == np.unique(problem.known)[:, None]]


def least_distortion(problem, share):
    size, distance = len(problem.p_x), problem.distance
    flow = cp.Variable((size, size), nonneg=True)  # size · P(x, y)
    allowed = distance.input_blocks[:, None] == distance.output_blocks
    constraints, p_y = [cp.sum(flow, axis=1) == size * problem.p_x], cp.sum(flow, axis=0)
    if problem.quotas is not None:
        allowed &= ~np.isnan(problem.quotas)
        constraints += [p_y >= size * np.nan_to_num(problem.quotas)]
    constraints += [cp.sum(cp.multiply(flow, ~allowed)) == 0] * (not allowed.all())
    for codes in distance.inputs.T if problem.histograms else []:
        constraints += [np.eye(4)[codes].T @ (p_y - size * problem.p_x) == 0]
    for cap in problem.caps:
        risks = problem.secrets[cap.secret][:, cap.values].sum(axis=1)
        constraints += [(risks - cap.limit) @ flow <= 0]
    for secret, bits in zip(problem.secrets, problem.entropies, strict=False):
        for groups in observers(problem):
            nats = 0
            for rows in groups:
                prior = problem.p_x[rows] @ secret[rows] / problem.p_x[rows].sum()
                joint, expected = (
                    table.T @ flow[rows] for table in (secret[rows], 0 * secret[rows] + prior)
                )
                nats += cp.sum(cp.rel_entr(joint, expected))
            constraints += [nats <= size * share * bits * np.log(2)]
    costs = distance.between(*np.indices((size, size)).reshape(2, -1)).reshape(size, size)
    program = cp.Problem(cp.Minimize(cp.sum(cp.multiply(costs, flow))), constraints)
    return program.solve(solver=cp.CLARABEL) / size


def shares(problem, mapping):
    weights = mapping.toarray()
    for groups in observers(problem):
        for secret, bits in zip(problem.secrets, problem.entropies, strict=False):
            joints = [weights[rows].T @ (problem.p_x[:, None] * secret)[rows] for rows in groups]
            yield sum(j.sum() * information(j / j.sum()) for j in joints) / bits


def limited(seed):
    known, capped, grouped = (bool(seed % 7 + 1 & bit) for bit in (1, 2, 4))
    problem = random_problem(seed, 1 + seed % 2, 1 + seed // 7, histograms=seed % 3 and not grouped)
    if known:
        problem = replace(
            problem, known=np.unique(problem.distance.inputs[:, 0], return_inverse=True)[1]
        )
    if capped:
        caps = tuple(Cap(0, np.array([value]), 1) for value in range(1 + seed % 2))
        floors = replace(problem, caps=caps).certainties(problem.by_block).max(axis=0)
        caps = [replace(cap, limit=floor + 0.1) for cap, floor in zip(caps, floors, strict=True)]
        problem = replace(problem, caps=tuple(caps))
    if grouped:
        quotas = choose_quotas(problem.p_x, problem.distance, 0.1, np.zeros(len(problem.p_x), bool))
        problem = replace(problem, quotas=quotas)
    return problem


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("seed", range(14))
def test_every_combination_of_limits_agrees_with_cvxpy(seed):
    problem = limited(seed)
    share = problem.least_share + 0.15 * (problem.unprotected_share - problem.least_share)
    found = solve(problem, Goal(share=share))
    reached = list(shares(problem, found.mapping))
    assert reached == pytest.approx(found.leakages / problem.entropies, abs=1e-9)
    assert max(reached) <= share
    assert found.distortion == pytest.approx(least_distortion(problem, share), rel=0.015)
    assert found.distortion_bound <= least_distortion(problem, max(reached)) + 1e-6
    assert found.distortion_bound > 0.98 * found.distortion

    flow = problem.p_x[:, None] * found.mapping.toarray()
    assert flow.min() >= 0 and np.allclose(flow.sum(axis=1), problem.p_x)
    assert not flow[problem.distance.input_blocks[:, None] != problem.distance.output_blocks].any()
    for cap in problem.caps:
        risks = problem.secrets[0][:, cap.values[0]]
        assert (risks @ flow <= (cap.limit + 1e-9) * flow.sum(axis=0)).all()
    if problem.quotas is not None:
        assert not flow[:, np.isnan(problem.quotas)].any()
        assert (flow.sum(axis=0) > np.nan_to_num(problem.quotas, nan=-1) - 1e-3).all()

    spent = solve(problem, Goal(distortion=1.05 * found.distortion))
    assert spent.distortion <= 1.05 * found.distortion + 1e-9 and problem.obeys_caps(spent.mapping)
    assert max(shares(problem, spent.mapping)) < max(reached)


def test_a_cap_alone_is_a_linear_program():
    problem = limited(1)
    found = solve(problem, Goal(share=1))
    assert found.distortion_bound <= least_distortion(problem, 1) <= found.distortion
    assert found.distortion - found.distortion_bound < 0.002
    with pytest.raises(InputError, match="alone need a distortion"):
        solve(problem, Goal(distortion=found.distortion / 2))


def test_mending_meets_the_cap_and_adds_no_leakage():
    problem = limited(2)
    before = solve(problem, Goal(share=0.1)).mapping
    tighter = replace(
        problem, caps=(replace(problem.caps[0], limit=problem.caps[0].limit - 0.005),)
    )
    after = mend(tighter, before)
    assert not tighter.obeys_caps(before) and tighter.obeys_caps(after)
    assert np.allclose(after.sum(axis=1), 1) and after.min() >= 0
    assert (problem.leakages(after) < problem.leakages(before)).all()
    assert mend(replace(problem, caps=(replace(problem.caps[0], limit=0.01),)), before) is None


@pytest.mark.parametrize("seed", [0, 2])
def test_each_point_of_the_frontier_brackets_the_optimum(seed):
    problem = limited(seed)
    frontier = Frontier(problem, 0.04)
    for share in problem.unprotected_share * np.array([0.02, 0.1, 0.25]):
        found = frontier.near(share)
        reached = max(shares(problem, found.mapping))
        assert reached == pytest.approx(share, rel=0.25)
        assert found.distortion_bound <= least_distortion(problem, reached) + 1e-6
        assert found.distortion < 1.06 * found.distortion_bound


def test_limits_that_cannot_be_solved_are_refused(monkeypatch):
    with pytest.raises(InputError, match="A cap must be over"):
        solve(replace(limited(1), caps=(Cap(0, np.array([0]), 0.05),)), Goal(share=0.1))
    with pytest.raises(InputError, match='need solver = "dual"'):
        solve(limited(0), Goal(share=0.05), "cvxpy")
    monkeypatch.setattr(views, "MAX_PAIR_CELLS", 100)
    with pytest.raises(InputError, match="fewer known columns"):
        solve(limited(0), Goal(share=0.05))
