"""The funnel's speed against Algorithm 1 as written, and its leakage against an outside model."""

import runpy
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import SECRET, booster, coded, options, read_adult

from hideflow import protect
from hideflow.funnel.matrices import solve_funnel
from hideflow.information import entropy

algorithm_1 = runpy.run_path(Path(__file__).parents[1] / "tests/funnel_reference.py")["algorithm_1"]


def cpu_timed(function, *arguments, **keywords):
    started = time.process_time()
    return function(*arguments, **keywords), time.process_time() - started


def drawn(symbols, values, seed):
    random = np.random.default_rng(seed)
    p_x = random.dirichlet(np.full(symbols, 2))
    return p_x[:, None] * random.dirichlet(np.ones(values), symbols), entropy(p_x)


def speed():
    solve_funnel(drawn(9, 2, 0)[0], information=2)  # compiles
    for values in (2, 6):
        p_xs, bits = drawn(500, values, seed=100 + values)
        for method in ("greedy", "greedy-max"):
            theirs, slow = cpu_timed(algorithm_1, p_xs, 0.7 * bits, maximize=method != "greedy")
            ours, fast = cpu_timed(solve_funnel, p_xs, information=0.7 * bits, method=method)
            same = np.array_equal(ours.groups[:, None] == ours.groups, theirs[:, None] == theirs)
            print(f"500 x {values}, {method}: {slow / fast:.0f}x ({slow:.2f} s), same: {same}")
    p_xs, bits = drawn(10_000, 2, seed=200)
    for method in ("greedy", "greedy-max", "search"):
        _, seconds = cpu_timed(solve_funnel, p_xs, information=0.7 * bits, method=method)
        print(f"10,000 x 2, {method}: {seconds:.1f} s")


def quality(adult):
    columns = [adult[name] for name in ("education", "marital-status", "occupation", "sex")]
    counts = pd.crosstab(columns, adult[SECRET]).to_numpy()
    bits = entropy(counts.sum(axis=1) / counts.sum())
    print(f"Adult's counts: {len(counts):,} symbols, H(X) = {bits:.2f} bits")
    for share in (1, 0.97, 0.95, 0.9, 0.85):
        methods = ("search", "greedy", "greedy-max")
        found = {m: solve_funnel(counts, information=share * bits, method=m) for m in methods}
        print(f"T = {share} H(X):", *(f"{m} {f.leakage:.4f}" for m, f in found.items()))


def outside_attacker(adult, size, budget):
    """It knows which rows share cells, and has a model of all the rows outside the release."""
    order = np.random.default_rng(size).permutation(len(adult))
    sample, others = adult.iloc[order[:size]], adult.iloc[order[size:]]
    result = protect(sample, private=[SECRET], leakage=budget, mechanism="funnel", key=bytes(32))
    public = [name for name in adult if name != SECRET]
    model = booster([name != "age" for name in public])
    model.fit(coded(others[public], adult), others[SECRET])
    truth = sample.iloc[result.source_rows]
    chances = pd.DataFrame(model.predict_proba(coded(truth[public], adult)))
    posterior = chances.groupby([result.data[name] for name in public]).transform("mean").to_numpy()
    secret = np.searchsorted(model.classes_, truth[SECRET])
    learned = np.log2(posterior[np.arange(size), secret]).mean()
    share = 1 + learned / entropy(np.bincount(secret) / size)
    known = next(finding for finding in result.audit.findings if not finding.gated)
    print(
        f"{size:,} rows, budget {budget}: computed {result.guarantee.leakage:.3f}, outsider "
        f"{share:.3f}, sets in {result.audit.cost.cells_changed:.0%} of cells.",
        result.guarantee.claims[0].text,
        f"Knowing two columns: AUC {known.released.auc.value:.3f}, against "
        f"{known.unprotected.auc.value:.3f} from the whole original row.",
    )


if __name__ == "__main__":
    adult = read_adult(options(__doc__).adult)
    speed()
    quality(adult)
    for size in (1000, 4000, 10_000):
        outside_attacker(adult, size, 0.05)
