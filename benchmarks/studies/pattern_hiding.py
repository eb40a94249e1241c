"""Hiding Adult's emerging patterns: local recoding against global, and annealing against greedy.

python benchmarks/patterns.py adult.data FOLDER_OF_ARX_HIERARCHIES
"""

import argparse
import time
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from common import booster
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from hideflow.mechanisms.patterns import MECHANISM, problem_of
from hideflow.patterns.hiding import attempts, best_of
from hideflow.policy.parsing import parse
from hideflow.policy.protection import Protection
from hideflow.table.job import Job

EXAMPLES = Path(__file__).parents[1] / "examples"
POLICY = tomllib.loads((EXAMPLES / "adult-patterns.toml").read_text())
ROLES = {key: POLICY[key] for key in ("mechanism", "private", "public")}


def job_for(cells, folder, key, **options):
    files = {name: rule["hierarchy"] for name, rule in POLICY["columns"].items()}
    columns = {
        name: {"hierarchy": (EXAMPLES if name == "relationship" else folder) / file}
        for name, file in files.items()
    }
    settings = ROLES | {"columns": columns, "patterns": POLICY["patterns"] | options}
    return Job.first(cells, parse(Protection, settings), bytes([key] * 32))


def search(job):
    started = time.process_time()
    problem = problem_of(job, job.cells)
    outcomes = list(attempts(problem, problem.taxonomy.leaves, job.uniforms))
    return problem, outcomes, time.process_time() - started


def report(name, problem, outcome, seconds=None):
    left = len(problem.patterns(outcome.nodes, problem.views[0]))
    took = "" if seconds is None else f"{seconds:5.1f} CPU s"
    print(
        f"  {name:<36}{left} left  RD {outcome.distance:7.1f}  {outcome.cells:>7,} cells  "
        f"{outcome.lost:>2} lost  {took}",
        flush=True,
    )


def insider(problem, nodes):
    """Someone who knows a person's true row sees which cells were generalized."""
    true, heights = pd.DataFrame(problem.taxonomy.leaves), problem.taxonomy.height[nodes]
    known = true.apply(lambda column: column.factorize()[0]).to_numpy()
    model, classes = booster(list(range(known.shape[1]))), problem.classes
    before, after = (
        roc_auc_score(classes, cross_val_predict(model, x, classes, method="decision_function"))
        for x in (known, np.hstack([known, heights]))
    )
    return f"  AUC from the true row: {before:.4f}; with the release as well: {after:.4f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adult", type=Path, help="adult.data, as published by UCI")
    parser.add_argument("hierarchies", type=Path, help="the folder of ARX's Adult hierarchies")
    parser.add_argument("--key", type=int, default=1, help="the byte that the key repeats")
    options = parser.parse_args()
    reading = {"names": POLICY["read"]["names"], "skipinitialspace": True, "na_values": "?"}
    frame = pd.read_csv(options.adult, **reading).dropna()
    cells = pa.table({name: list(frame[name]) for name in ROLES["public"] + ROLES["private"]})

    def job(**settings):
        return job_for(cells, options.hierarchies, options.key, **settings)

    search(job(support=0.2, search="greedy"))  # compile
    for support in (0.2, 0.1, 0.05):
        local = job(support=support)
        problem, outcomes, seconds = search(local)
        patterns = problem.patterns(problem.taxonomy.leaves, problem.views[0])
        print(f"Support {support:.0%}: {len(patterns)} patterns in {cells.num_rows:,} rows")
        for name, settings in {
            "single-dimensional global, greedy": {"recoding": "single", "search": "greedy"},
            "multidimensional global, annealing": {"recoding": "multidimensional"},
            "local, greedy, plain RG": {"reduction": "plain", "search": "greedy"},
        }.items():
            other, found, took = search(job(support=support, **settings))
            report(name, other, best_of(found), took)
        report("local, greedy", problem, outcomes[0])
        alone = min(outcomes[1:], key=lambda outcome: (outcome.distance, outcome.cells))
        report("local, best annealing run", problem, alone)
        report("local, annealing (the default)", problem, best_of(outcomes), seconds)
        nodes = best_of(outcomes).nodes
        audit = MECHANISM.audit(local, problem.taxonomy.spell(nodes), {})
        print(f"  {audit.checks[-1].reason}")
        print(f"  Patterns at 0.9 times the support: {audit.exhibits[0].rows[0][-1]}")
        if support == 0.1:
            print(insider(problem, nodes))


if __name__ == "__main__":
    main()
