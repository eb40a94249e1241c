"""What OPT3, OPT4 and a reference sample reach on Adult."""

import numpy as np

from benchmarks import problems
from benchmarks.common import SECRET
from hideflow import hamming, protect, solve_marginal, solve_prior_free
from hideflow.attacks.audit import attack
from hideflow.attacks.evidence import mapped
from hideflow.blind.column import Domain
from hideflow.blind.goal import Goal
from hideflow.blind.prior_free import whole_record
from hideflow.policy.parsing import parse
from hideflow.policy.protection import Protection
from hideflow.table.frames import as_table
from hideflow.table.job import Job

EVERY_COLUMN = None
CASES = [
    (["marital-status"], 0.2),
    (["education"], 0.2),
    (["native-country"], 0.05),
    (["workclass", "education", "marital-status"], 0.2),
    (EVERY_COLUMN, 0.1),
    (EVERY_COLUMN, 0.3),
]


def marginal(adult):
    for columns, limit in CASES:
        counts = adult.drop(columns=SECRET).value_counts(columns)
        distance = hamming(counts.index.to_frame())
        found = solve_marginal(counts, distance, distortion=limit)
        plain = solve_marginal(counts, distance, distortion=limit, histograms=True)
        yield {
            "Columns": ", ".join(columns or ["all 8"]),
            "Tuples": len(counts),
            "Distortion": limit,
            "ρ²": f"{found.leakage:.5f}",
            "No mapping is under": f"{found.lower_bound:.5f}",
            "Keep-or-resample": f"{plain.leakage:.5f}",
        }


def records(adult):
    sizes = adult[["sex", "race", "marital-status", "workclass"]].nunique().tolist()
    tables = [1 - np.eye(size) for size in sizes]
    for leakage in 0.02, 0.1, 0.3, 0.6:
        found = solve_prior_free(tables, leakage=leakage)
        whole = whole_record([*map(Domain, sizes)], np.full(4, 0.25), Goal(leakage=leakage))
        each = 1 - (1 - leakage) ** 0.25
        apart = np.mean([solve_prior_free(table, leakage=each).distortion for table in tables])
        yield {
            "η": leakage,
            "Distortion": found.distortion,
            "ε": found.epsilon,
            "Whole records alone": whole.distortion,
            "Columns alone, with equal η": apart,
        }


def reference(adult):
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
    yield {
        name: max(finding.released.share.value for finding in found.strangers(SECRET))
        for name, found in {"Share learned in rehearsal": result.audit, "In truth": real}.items()
    }


def study(bench):
    for part in marginal, records, reference:
        if bench.wants(part.__name__):
            yield from part(problems.adult(bench))
