"""The solver on Adult's raw counts: optima, certified gaps, and time beside CVXPY with Clarabel."""

import multiprocessing
import resource

import numpy as np
import pandas as pd
from common import SECRET, options, read_adult, timed

from hideflow import hamming
from hideflow.solve.convex import interior_point
from hideflow.solve.joint import solve
from hideflow.solve.problem import Distance, Problem
from hideflow.solve.solution import Goal

SMALL = ["education", "marital-status"]
SEVEN = ["sex", "race", "marital-status", "workclass", "education", "occupation", "native-country"]
# Name, public columns, private column, distortion, and whether CVXPY tries it too.
CASES = [
    ("2 columns", SMALL, SECRET, 0.05, True),
    ("3, with sex", [*SMALL, "sex"], SECRET, 0.05, True),
    ("3, with occupation", [*SMALL, "occupation"], SECRET, 0.05, True),
    ("8, age in decades", [*SEVEN, "decade"], SECRET, 0.03, False),
    ("8", [*SEVEN, "age"], SECRET, 0.03, False),
    ("8, near zero leakage", [*SEVEN, "decade"], SECRET, 0.08, False),
    ("8, zero leakage", [*SEVEN, "decade"], SECRET, 0.2, False),
    ("7, 20 private values", SEVEN, "age group", 0.05, False),
    ("3, 20 values, near zero", [*SMALL, "occupation"], "age group", 0.3, False),
]


def problem_for(adult, public, private):
    counts = pd.crosstab([adult[name] for name in public], adult[private])
    rows = counts.sum(axis=1).to_numpy()
    secret = counts.to_numpy() / rows[:, None]
    return Problem(rows / rows.sum(), (secret,), hamming(list(counts.index)))


def time_peer(problem, goal):
    interior_point(problem_for_warming(), goal)
    return timed(interior_point, problem, goal, max_pairs=10**7)[1]


def problem_for_warming():
    return Problem(np.full(2, 0.5), (np.eye(2),), Distance.from_matrix(1 - np.eye(2)))


def against_peer(problem, goal, seconds, limit):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(problem_for_warming)
        try:
            peer = pool.apply_async(time_peer, (problem, goal)).get(limit + 5)
        except multiprocessing.TimeoutError:
            return f"unfinished at {limit} s: over {limit / seconds:,.0f}x"
    return f"{peer:.2f} s: {peer / seconds:,.0f}x"


if __name__ == "__main__":
    chosen = options(__doc__, peer_seconds=60)
    adult = read_adult(chosen.adult)
    adult["decade"], adult["age group"] = adult.age // 10, pd.qcut(adult.age, 20, labels=False)
    solve(problem_for_warming(), Goal(distortion=0.1))  # compile, or load what was compiled
    print(f"{'columns':<25}symbols  D     bits     gap      seconds  peak MB  CVXPY")
    for name, public, private, distortion, compared in CASES:
        problem, goal = problem_for(adult, public, private), Goal(distortion=distortion)
        solution, seconds = timed(solve, problem, goal)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        peer = against_peer(problem, goal, seconds, chosen.peer_seconds) if compared else ""
        print(
            f"{name:<25}{len(problem.p_x):<9}{distortion:<6}{solution.leakage:<9.5f}"
            f"{solution.gap:<9.5f}{seconds:<9.3f}{peak:<9.0f}{peer}",
            flush=True,
        )
