"""OPT3 against CVXPY and Clarabel, and at sizes that they cannot reach; OPT4's record mappings.

Times are CPU seconds on one thread.
"""

import time
import warnings

import cvxpy as cp
import numpy as np
from common import SECRET, options, read_adult

from hideflow import hamming, protect, solve_marginal, solve_prior_free
from hideflow.attacks.audit import attack
from hideflow.attacks.evidence import mapped
from hideflow.blind.column import Domain
from hideflow.blind.goal import Goal
from hideflow.blind.prior_free import whole_record
from hideflow.frames import as_table
from hideflow.policy.parsing import parse
from hideflow.policy.protection import Protection
from hideflow.table.job import Job


def cpu(function, *arguments, **keywords):
    started = time.process_time()
    return function(*arguments, **keywords), time.process_time() - started


def clarabel(p_x, distance, distortion):
    root, w, t = np.sqrt(p_x), cp.Variable(distance.shape, nonneg=True), cp.Variable()
    b, corner = np.diag(root) @ w, t * np.eye(len(root)) + (1 - t) * np.outer(root, root)
    constraints = [
        cp.bmat([[corner, b], [b.T, cp.diag(p_x @ w)]]) >> 0,
        cp.sum(w, axis=1) == 1,
        cp.sum(cp.multiply(p_x[:, None] * distance, w)) <= distortion,
    ]
    with warnings.catch_warnings(action="ignore"):  # it doubts its last digits
        return cp.Problem(cp.Minimize(t), constraints).solve(solver=cp.CLARABEL, max_threads=1)


def against_clarabel(adult):
    solve_marginal([1, 2, 3], 1 - np.eye(3), distortion=0.1)  # loads the compiled code
    for column, limit in ("marital-status", 0.2), ("education", 0.2), ("native-country", 0.05):
        p_x = adult[column].value_counts(normalize=True).to_numpy()
        distance = 1 - np.eye(len(p_x))
        runs = [cpu(solve_marginal, p_x, distance, distortion=limit) for _ in range(3)]
        ours, spent = sorted(runs, key=lambda run: run[1])[1]
        theirs, needed = cpu(clarabel, p_x, distance, limit)
        print(
            f"{column}, {len(p_x)} symbols: ρ² {ours.leakage:.5f} (gap {ours.gap:.0e}) in "
            f"{spent:.2f} s; Clarabel {theirs:.5f} in {needed:.2f} s; {needed / spent:.0f}x"
        )


def at_500_symbols(adult, kinds):
    random = np.random.default_rng(7)
    counts = adult.value_counts(["workclass", "education", "occupation"])[:500]
    p_x, places = random.dirichlet(np.ones(500)), np.linspace(0, 1, 500)
    points, apart = random.random((500, 3)), np.abs(places[:, None] - places)
    problems = {
        "hamming": (1 / np.arange(1, 501) ** 1.2, 1 - np.eye(500), 0.2),
        "tuples": (counts, hamming(counts.index.tolist()), 0.2),
        "absolute": (p_x, apart, 0.08),
        "squared": (p_x, apart**2, 0.04),
        "euclidean": (p_x, np.linalg.norm(points[:, None] - points, axis=2), 0.2),
        "random": (p_x, random.random((500, 500)) * (1 - np.eye(500)), 0.03),
    }
    for kind in kinds:
        chances, distance, limit = problems[kind]
        found, spent = cpu(solve_marginal, chances, distance, distortion=limit)
        print(f"500 symbols, {kind}: ρ² {found.leakage:.4f}, gap {found.gap:.4f}, {spent:.1f} s")


def on_whole_tuples(adult):
    counts = adult.drop(columns=SECRET).value_counts()
    distance = hamming(counts.index.tolist())
    for limit in 0.1, 0.3, 0.5:
        found, spent = cpu(solve_marginal, counts, distance, distortion=limit)
        plain = solve_marginal(counts, distance, distortion=limit, histograms=True)
        print(
            f"{len(counts):,} tuples, distortion {limit}: ρ² {found.leakage:.4f} (at least "
            f"{found.lower_bound:.4f}) in {spent:.1f} s; keep-or-resample {plain.leakage:.4f}"
        )


def on_records(adult):
    sizes = adult[["sex", "race", "marital-status", "workclass"]].nunique().tolist()
    tables = [1 - np.eye(size) for size in sizes]
    for leakage in 0.02, 0.1, 0.3, 0.6:
        found = solve_prior_free(tables, leakage=leakage)
        whole = whole_record([*map(Domain, sizes)], np.full(4, 0.25), Goal(leakage=leakage))
        each = 1 - (1 - leakage) ** 0.25
        apart = np.mean([solve_prior_free(table, leakage=each).distortion for table in tables])
        print(
            f"OPT4, η {leakage}: distortion {found.distortion:.4f} (ε {found.epsilon:.1f}); "
            f"whole records {whole.distortion:.4f}; equal columns {apart:.4f}"
        )


def with_a_reference(adult):
    """The audit's rehearsal, against the same attackers given the source's real secrets."""
    shuffled = adult.sample(frac=1, random_state=0, ignore_index=True)
    source, sample, key = shuffled[:8000], shuffled[8000:16000], bytes(32)
    result = protect(
        source.drop(columns=SECRET), private=SECRET, reference=sample, leakage=0.1, key=key
    )
    settings = {"private": [SECRET], "public": list(result.data), "budget": {"leakage": 0.1}}
    protection = parse(Protection, settings | {"columns": {"age": {"type": "number"}}})
    shown = as_table(result.data.set_axis(result.source_rows).sort_index())
    real = attack(mapped.read(Job.first(as_table(source), protection, key), shown, result.mapping))
    rehearsed, true = (
        max(finding.released.share.value for finding in found.strangers(SECRET))
        for found in (result.audit, real)
    )
    print(f"Reference sample: a share of {rehearsed:.3f} in rehearsal, and {true:.3f} in truth")


if __name__ == "__main__":
    chosen = options(__doc__, large="hamming,tuples")
    table = read_adult(chosen.adult)
    against_clarabel(table)
    at_500_symbols(table, chosen.large.split(","))
    on_whole_tuples(table)
    on_records(table)
    with_a_reference(table)
