"""OPT3 and OPT4 on generated distributions and distances, after a warm-up.

CVXPY's solvers may stop at the gap at which hideflow does, and their time includes building the
program. For OPT4 it adds cutting planes. Up to 512 values, OPT3's mapping is a dense matrix, and a
step multiplies two of them. OPT4 limits every pair of its rows. So both are cubic in the values.
"""

import numpy as np

from benchmarks import problems
from benchmarks.harness import Call, Comparison
from hideflow import hamming, solve_marginal, solve_prior_free
from hideflow.blind.correlation import squared_correlation
from hideflow.blind.marginal import COARSE_GAP, FINE_GAP, MAX_FINE
from hideflow.blind.worst_case import GAP

SPENT = 0.3  # of the distortion that releasing nothing costs


def one_column(timed, name, file, distortion):
    def solved(p_x, distance, limit):
        if name == "marginal":
            return solve_marginal(p_x, distance, distortion=limit)
        return solve_prior_free(distance, distortion=limit)

    solved(*problems.costs("absolute", 3), 0.05)
    with np.load(file) as arrays:
        p_x, distance = arrays["p_xs"][:, 0], arrays["distance"]
    found = timed(solved, p_x, distance, distortion, repeat=1 + 2 * (len(p_x) < 20))
    return {"leakage": found.leakage, "gap": found.gap}


def whole_tuples(timed, count):
    solve_marginal(*problems.costs("absolute", 3), distortion=0.05)
    codes, p_xs = problems.tuples(count)
    found = timed(solve_marginal, p_xs.sum(axis=1), hamming(codes), distortion=0.2)
    return {"leakage": found.leakage, "gap": found.gap}


def whole_records(timed, columns):
    tables = [1 - np.eye(2 + column % 17) for column in range(columns)]
    return {"distortion": timed(solve_prior_free, tables, leakage=0.1, repeat=3).distortion}


def correlation(timed, file):
    with np.load(file) as arrays:
        return {"ρ": timed(squared_correlation, arrays["p_xs"], repeat=3) ** 0.5}


def comparisons(bench):
    for kind in ("Euclidean", "random"):
        for size in (5, 50, 500):
            p_x, distance = problems.costs(kind, size)
            case = problems.stored(bench, p_x[:, None], distance), SPENT * (p_x @ distance).min()
            solvers = {5: ("CLARABEL", "SCS"), 50: ("SCS",), 500: ()}[size]
            gap = FINE_GAP if size <= MAX_FINE else COARSE_GAP
            peers = problems.programs("marginal", *case, gap, 10, solvers)
            ours = Call(one_column, "marginal", *case)
            yield Comparison(f"`solve_marginal`, {kind}", size, "values", ours, peers)
    for size in (5_000, 50_000):
        yield Comparison("`solve_marginal`, tuples", size, "tuples", Call(whole_tuples, size))

    for kind in ("Euclidean", "random"):
        for size in (5, 15, 50):
            p_x, distance = problems.costs(kind, size)
            case = problems.stored(bench, p_x[:, None], distance), SPENT * distance.mean()
            peers = problems.programs("prior-free", *case, GAP, 8, ["CLARABEL"])
            ours = Call(one_column, "prior-free", *case)
            yield Comparison(f"`solve_prior_free`, {kind}", size, "values", ours, peers)
    for size in (10, 100):
        yield Comparison("`solve_prior_free`, records", size, "columns", Call(whole_records, size))

    for size in (200, 2_000):
        joint = np.random.default_rng(size).dirichlet(np.ones(size * 200)).reshape(size, 200)
        file = problems.stored(bench, joint)
        peer = Call("benchmarks.peers.information:correlation", file, needs="dit")
        ours = Call(correlation, file)
        yield Comparison("maximal correlation", size, "rows of 200", ours, {"dit": peer})
