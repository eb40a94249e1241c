"""OPT1 on generated tuples under the Hamming distance, after a warm-up.

Clarabel may stop at the gap at which hideflow does, and its time includes building the program. SCS
is slower, and often fails at that gap.

In OPT2 the secret is X itself, which is the problem that dit solves. AIF360 does less: it makes one
column independent of the secret, where hideflow does so for the whole tuple. A certificate needs
every pair of tuples, so its time is quadratic, and large tables take the descent.
"""

import numpy as np
import pandas as pd

from benchmarks import problems
from benchmarks.harness import Call, Comparison
from hideflow import hamming, solve_joint
from hideflow.solve.choice import Solver
from hideflow.solve.solution import Goal

DISTORTION, SHARE, GAP = 0.04, 0.04, Goal.tolerance
COLUMNS = {10: 2, 100: 3, 1000: 5}  # for each number of tuples


def warm_up():
    solve_joint([[4, 1], [1, 4]], 1 - np.eye(2), distortion=0.1)
    solve_joint(np.eye(2), 1 - np.eye(2), distortion=0.1)


def matrices(timed, file, distortion):
    warm_up()
    with np.load(file) as arrays:
        p_xs, distance = arrays["p_xs"], arrays["distance"]
    found = timed(solve_joint, p_xs, distance, distortion=distortion, repeat=3)
    return {"bits": found.leakage, "gap": found.gap}


def independent(timed, table):
    warm_up()
    frame = pd.read_csv(table)

    def fit():
        counts = frame.value_counts().unstack(fill_value=0)
        return solve_joint(counts, hamming(list(counts.index)), leakage=0, histograms=True)

    return {"distortion": timed(fit, repeat=3).distortion}


def planned(timed, method, count):
    Solver(problems.problem(*problems.tuples(300)), method).solve(Goal(share=SHARE))
    problem = problems.problem(*problems.tuples(count))
    found = timed(lambda: Solver(problem, method).solve(Goal(share=SHARE)))
    return {"distortion": found.distortion}


def comparisons(bench):
    for values, sizes in {2: (10, 100, 1000), 6: (10, 100)}.items():
        for size in sizes:
            codes, p_xs = problems.tuples(size, values, COLUMNS[size])
            file = problems.stored(bench, p_xs, (codes[:, None] != codes).mean(axis=2))
            peers = problems.programs("joint", file, DISTORTION, GAP, 8, ["CLARABEL"])
            ours = Call(matrices, file, DISTORTION)
            yield Comparison(f"`solve_joint`, {values} private values", size, "tuples", ours, peers)

    for kind in ("Hamming", "Euclidean"):
        for size in (20, 200):
            p_x, distance = problems.costs(kind, size)
            file = problems.stored(bench, np.diag(p_x), distance)
            peer = Call("benchmarks.peers.information:rate", file, 0.15, needs="dit")
            ours = Call(matrices, file, 0.15)
            yield Comparison(f"OPT2, {kind}", size, "values", ours, {"dit": peer})

    for columns, size in (2, 30), (4, 300):
        codes, p_xs = problems.tuples(size, 2, columns)
        cells = np.random.default_rng(0).choice(p_xs.size, 20_000, p=p_xs.ravel())
        table = bench.scratch / f"{size}.csv"
        frame = pd.DataFrame(codes[cells // 2]).add_prefix("x").assign(secret=cells % 2)
        frame.to_csv(table, index=False)
        peer = Call("benchmarks.peers.preprocessing:balance", table, needs="aif360", seconds=10)
        yield Comparison("no leakage", size, "tuples", Call(independent, table), {"AIF360": peer})

    for method, sizes in {"dual": (3_000, 30_000), "descent": (50_000, 500_000)}.items():
        for size in sizes:
            yield Comparison(f"the {method}", size, "tuples", Call(planned, method, size))
