"""The descent: what it costs in distortion on Adult, and how its time grows with the tuples."""

import resource
import time
from functools import partial

import numpy as np
import pyarrow as pa
from common import SECRET, options, read_adult, timed
from scipy.special import softmax

from hideflow.estimate.conditional import estimate
from hideflow.mechanisms.margin import by_secret
from hideflow.policy.protection import Protection
from hideflow.solve.choice import Solver
from hideflow.solve.problem import Distance, Problem
from hideflow.solve.solution import Goal
from hideflow.table.encoded import distinct_rows, encode

SIZES = [10, 2, 7, 16, 14, 5, 8, 12, 6, 9]


def adult_problem(adult, private):
    public = [name for name in adult if name not in private]
    protection = Protection(private=private, public=public, budget={"leakage": 0.05})
    table = encode(pa.Table.from_pandas(adult), protection)
    return Problem(table.p_x, by_secret(table, [estimate(table).chances]), table.distance, True)


def generated(tuples, values):
    """Ten skewed columns that share two causes, and a secret that depends on all of them."""
    random = np.random.default_rng(1)
    effects = [random.normal(0, 0.45, (size, values)) for size in SIZES]
    loads = random.normal(0, 0.6, (2, len(SIZES)))
    scores = random.normal(size=(2 * tuples, 2)) @ loads
    scores += random.normal(size=scores.shape)
    rows = (np.array(SIZES) / (1 + np.exp(0.5 - scores))).astype(np.int64)
    firsts = np.unique(distinct_rows(rows)[1], return_index=True)[1]
    codes, symbols = distinct_rows(rows[: np.sort(firsts)[tuples]])
    secret = softmax(sum(effect[c] for effect, c in zip(effects, codes.T, strict=True)), axis=1)
    weights, tables = np.full(len(SIZES), 1 / len(SIZES)), (None,) * len(SIZES)
    distance = Distance.among(codes, weights, tables, 0 * codes[:, 0])
    return Problem(np.bincount(symbols) / len(symbols), (secret,), distance, True)


def solved(problem, method, share):
    started = time.process_time()
    found, seconds = timed(Solver(problem, method).solve, Goal(share=share))
    return found, seconds, time.process_time() - started


def compare(name, problem, share):
    (dual, _, slow), (found, _, fast) = (solved(problem, m, share) for m in ("dual", "descent"))
    print(
        f"{name}: {len(problem.p_x):,} tuples. Dual {dual.distortion:.4f} in {slow:.1f} CPU s, "
        f"descent {found.distortion:.4f} in {fast:.1f}: "
        f"{found.distortion / dual.distortion_bound - 1:.1%} over the bound"
    )


if __name__ == "__main__":
    chosen = options(__doc__, share=0.04, tuples="50000,500000", values=2, compare="adult")
    for method in ("dual", "descent"):
        solved(generated(300, 2), method, 0.1)
    if chosen.compare == "adult":
        of_adult = partial(adult_problem, read_adult(chosen.adult))
        for private in ([SECRET], [SECRET, "sex"], ["marital-status"]):
            compare(" + ".join(private), of_adult(private), chosen.share)
    first = None
    for tuples in map(int, chosen.tuples.split(",")):
        problem = generated(tuples, chosen.values)
        if chosen.compare == "generated":
            compare("generated", problem, chosen.share)
            continue
        found, seconds, cpu = solved(problem, "descent", chosen.share)
        first, peak = first or (seconds, cpu), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(
            f"{tuples:,} tuples: share {problem.unprotected_share:.3f} to "
            f"{found.leakage / problem.entropies[0]:.4f} at distortion {found.distortion:.4f}. "
            f"{seconds:.1f} s ({seconds / first[0]:.1f}x), {cpu:.1f} CPU s "
            f"({cpu / first[1]:.1f}x), peak {peak / 2**20:.2f} GB"
        )
