"""The funnel and the bounds on generated distributions with three private values, after a warm-up.

The funnel keeps 70% of H(X). "Algorithm 1" is the paper's, in NumPy, and scores every pair at every
step. dit merges down to as many groups as hideflow's answer has, by the information bottleneck's
score. Any pair of values may be the best merge, so the funnel is quadratic. So is the linear
program, which has a variable for each pair.
"""

import runpy

import numpy as np

from benchmarks import problems
from benchmarks.harness import Call, Comparison
from benchmarks.harness.measure import ROOT
from hideflow import bounds, solve_funnel
from hideflow.information import entropy

KEPT = 0.7


def drawn(size):
    random = np.random.default_rng([33, size])
    p_x = random.dirichlet(np.full(size, 2))
    return p_x[:, None] * random.dirichlet(np.ones(3), size), KEPT * entropy(p_x)


def merged(timed, size, method):
    solve_funnel(drawn(9)[0], information=2)
    p_xs, bits = drawn(size)
    repeat = 3 if size < 1000 else 1
    found = timed(solve_funnel, p_xs, information=bits, method=method, repeat=repeat)
    return {"bits leaked": found.leakage}


def as_written(timed, size):
    algorithm_1 = runpy.run_path(ROOT / "tests/funnel_reference.py")["algorithm_1"]
    timed(algorithm_1, *drawn(size), repeat=2)


def zero_leakage(timed, file):
    with np.load(file) as arrays:
        found = timed(bounds.zero_leakage, arrays["p_xs"], arrays["distance"], repeat=2)
    return {"distortion": found.distortion}


def theorem(timed, name, size):
    timed(getattr(bounds, name), drawn(size)[0], repeat=2)


def comparisons(bench):
    for method in ("greedy", "search"):
        for size in (40, 400, 4_000):
            peers = {"Algorithm 1": Call(as_written, size)} if size < 1000 else {}
            if size < 100:
                p_xs, bits = drawn(size)
                groups = solve_funnel(p_xs, information=bits, method=method).groups.max() + 1
                merging = "benchmarks.peers.information:merging"
                peers["dit"] = Call(merging, problems.stored(bench, p_xs), int(groups), needs="dit")
            ours = Call(merged, size, method)
            # The search runs Algorithm 1 too, and then does more.
            goal = 2 if method == "greedy" else None
            yield Comparison(f"`solve_funnel`, {method}", size, "values", ours, peers, goal)

    for size in (20, 200):
        file = problems.stored(bench, drawn(size)[0], problems.costs("Euclidean", size)[1])
        program = "benchmarks.peers.programs:zero_leakage"
        peers = {f"CVXPY, {name}": Call(program, file, name) for name in ("CLARABEL", "HIGHS")}
        yield Comparison("`zero_leakage`", size, "values", Call(zero_leakage, file), peers)
    for name in ("perfect_bit", "perfect_information"):
        for size in (2_000, 20_000):
            yield Comparison(f"`{name}`", size, "values", Call(theorem, name, size))
