"""Inputs for the solvers' suites and studies."""

import numpy as np
import pyarrow as pa
from scipy.special import softmax

from benchmarks.common import read_adult
from benchmarks.harness import Call
from hideflow.policy.protection import Protection
from hideflow.solve.problem import Distance, Problem
from hideflow.table.job import Job
from hideflow.table.tally import distinct_rows

COLUMN_SIZES = [3, 12, 6, 2, 20, 9, 4, 15, 7, 11]


def adult(bench):
    return read_adult(bench.need("adult/adult.csv"))


def job_for(frame, private, **settings):
    public = [name for name in frame if name not in private]
    protection = Protection(private=private, public=public, budget={"leakage": 0.05}, **settings)
    return Job.first(pa.Table.from_pandas(frame), protection, bytes(32))


def tuples(count, values=2, columns=10):
    """Distinct rows of skewed columns that share three causes, and P(x, s) for a secret of all."""
    random, sizes = np.random.default_rng([31, columns]), np.array(COLUMN_SIZES[:columns])
    effects = [random.normal(0, 1.4 / columns**0.5, (size, values)) for size in sizes]
    loads, draws = random.normal(0, 0.5, (3, columns)), 2 * count + 20_000
    scores = random.normal(size=(draws, 3)) @ loads + random.normal(size=(draws, columns))
    rows = (sizes / (1 + np.exp(0.4 - scores))).astype(np.int64)
    firsts = np.unique(distinct_rows(rows)[1], return_index=True)[1]
    codes, symbols = distinct_rows(rows[: np.sort(firsts)[count]])
    secret = softmax(sum(effect[c] for effect, c in zip(effects, codes.T, strict=True)), axis=1)
    return codes, np.bincount(symbols)[:, None] / len(symbols) * secret


def problem(codes, p_xs):
    """Under the Hamming distance, with histograms kept."""
    p_x, columns = p_xs.sum(axis=1), codes.shape[1]
    weights, tables = np.full(columns, 1 / columns), (None,) * columns
    distance = Distance.among(codes, weights, tables, 0 * codes[:, 0])
    return Problem(p_x, (p_xs / p_x[:, None],), distance, histograms=True)


def costs(kind, size):
    """P(x) and a distance between single values."""
    random = np.random.default_rng([32, size])
    p_x, places = random.dirichlet(np.ones(size)), np.linspace(0, 1, size)
    points, apart = random.random((size, 3)), np.abs(places[:, None] - places)
    return p_x, {
        "Hamming": 1 - np.eye(size),
        "absolute": apart,
        "squared": apart**2,
        "Euclidean": np.linalg.norm(points[:, None] - points, axis=2),
        "random": random.random((size, size)) * (1 - np.eye(size)),
    }[kind]


def stored(bench, p_xs, distance=()):
    """A file that both sides of a comparison read."""
    file = bench.scratch / f"{len(list(bench.scratch.iterdir()))}.npz"
    np.savez(file, p_xs=p_xs, distance=distance)
    return file


def programs(name, file, distortion, gap, seconds, solvers):
    function = "benchmarks.peers.programs:solve"
    return {
        f"CVXPY, {solver}": Call(function, name, file, distortion, solver, gap, seconds=seconds)
        for solver in solvers
    }
