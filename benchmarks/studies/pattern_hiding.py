"""Hiding Adult's emerging patterns: local recoding against global, and annealing against greedy."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from benchmarks.common import booster
from hideflow.mechanisms.patterns import MECHANISM, problem_of
from hideflow.patterns.hiding import attempts, best_of
from hideflow.policy.parsing import parse
from hideflow.policy.protection import Protection
from hideflow.table.job import Job

EXAMPLES = Path(__file__).parents[2] / "examples"
POLICY = tomllib.loads((EXAMPLES / "adult-patterns.toml").read_text())
ROLES = {key: POLICY[key] for key in ("mechanism", "private", "public")}
KEY = bytes([1] * 32)
METHODS = {
    "Local, annealing": {},
    "Local, greedy": {"search": "greedy"},
    "Local, greedy, plain RG": {"reduction": "plain", "search": "greedy"},
    "Multidimensional global, annealing": {"recoding": "multidimensional"},
    "Single-dimensional global, greedy": {"recoding": "single", "search": "greedy"},
}


def read_cells(path):
    reading = {"names": POLICY["read"]["names"], "skipinitialspace": True, "na_values": "?"}
    frame = pd.read_csv(path, **reading).dropna()
    return pa.table({name: list(frame[name]) for name in ROLES["public"] + ROLES["private"]})


def hide(cells, folder, **options):
    columns = {
        name: {"hierarchy": (EXAMPLES if name == "relationship" else folder) / rule["hierarchy"]}
        for name, rule in POLICY["columns"].items()
    }
    settings = ROLES | {"columns": columns, "patterns": POLICY["patterns"] | options}
    job = Job.first(cells, parse(Protection, settings), KEY)
    problem = problem_of(job, job.cells)
    return job, problem, best_of(list(attempts(problem, problem.taxonomy.leaves, job.uniforms)))


def insider(problem, nodes):
    """Someone who knows a person's true row sees which cells were generalized."""
    true, heights = pd.DataFrame(problem.taxonomy.leaves), problem.taxonomy.height[nodes]
    known = true.apply(lambda column: column.factorize()[0]).to_numpy()
    model, classes = booster(list(range(known.shape[1]))), problem.classes
    before, after = (
        roc_auc_score(classes, cross_val_predict(model, x, classes, method="decision_function"))
        for x in (known, np.hstack([known, heights]))
    )
    return f"{before:.4f} to {after:.4f}"


def study(bench):
    cells, folder = read_cells(bench.need("adult-uci/adult-train.csv")), bench.need("adult")
    defaults = {}
    for support in (0.2, 0.1, 0.05):
        for method, options in METHODS.items():
            _, problem, outcome = hidden = hide(cells, folder, support=support, **options)
            defaults.setdefault(support, hidden)
            yield {
                "Support": f"{support:.0%}",
                "Recoding and search": method,
                "Patterns": len(problem.patterns(problem.taxonomy.leaves, problem.views[0])),
                "Left": len(problem.patterns(outcome.nodes, problem.views[0])),
                "RD": f"{outcome.distance:,.1f}",
                "Cells generalized": outcome.cells,
                "Itemsets lost": outcome.lost,
            }
    for support, (job, problem, outcome) in defaults.items():
        audit = MECHANISM.audit(job, problem.taxonomy.spell(outcome.nodes), {})
        patterns = next(each for each in audit.exhibits if each.title == "Emerging patterns")
        yield {
            "Support": f"{support:.0%}",
            "The audit": audit.checks[-1].reason,
            "Patterns at 0.9 times the support": patterns.rows[0][-1],
            "AUC of one who knows the true row": insider(problem, outcome.nodes),
        }
