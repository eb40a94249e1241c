"""The funnel on Adult: its search against Algorithm 1, and its leakage to an outside model."""

import numpy as np
import pandas as pd

from benchmarks import problems
from benchmarks.common import SECRET, booster, coded
from hideflow import protect, solve_funnel
from hideflow.information import entropy

BUDGET = 0.05


def methods(adult):
    columns = [adult[name] for name in ("education", "marital-status", "occupation", "sex")]
    counts = pd.crosstab(columns, adult[SECRET]).to_numpy()
    bits = entropy(counts.sum(axis=1) / counts.sum())
    for share in (1, 0.97, 0.95, 0.9, 0.85):
        yield {"T / H(X)": share} | {
            f"I(S;Y), {name}": solve_funnel(counts, information=share * bits, method=name).leakage
            for name in ("search", "greedy")
        }


def outside_attacker(adult, size):
    """It knows which rows share cells, and has a model of all the rows outside the release."""
    order = np.random.default_rng(size).permutation(len(adult))
    sample, others = adult.iloc[order[:size]], adult.iloc[order[size:]]
    result = protect(sample, private=[SECRET], leakage=BUDGET, mechanism="funnel", key=bytes(32))
    public = [name for name in adult if name != SECRET]
    model = booster([name != "age" for name in public])
    model.fit(coded(others[public], adult), others[SECRET])
    truth = sample.iloc[result.source_rows]
    chances = pd.DataFrame(model.predict_proba(coded(truth[public], adult)))
    posterior = chances.groupby([result.data[name] for name in public]).transform("mean").to_numpy()
    secret = np.searchsorted(model.classes_, truth[SECRET])
    learned = np.log2(posterior[np.arange(size), secret]).mean()
    known = next(finding for finding in result.audit.findings if not finding.gated)
    return {
        "Rows": size,
        "Computed share": result.guarantee.leakage,
        "Outside attacker": 1 + learned / entropy(np.bincount(secret) / size),
        "Kept": result.guarantee.claims[0].text,
        "Cells with sets": f"{result.audit.cost.cells_changed:.0%}",
        "AUC knowing two columns": known.released.auc.value,
        "From the original": known.unprotected.auc.value,
    }


def study(bench):
    adult = problems.adult(bench)
    yield from methods(adult)
    for size in (1000, 4000, 10_000):
        yield outside_attacker(adult, size)
