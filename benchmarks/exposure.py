"""What a cap, known columns and a least group size cost on Adult, and how a cap holds in truth."""

import time

import numpy as np
import pandas as pd
from common import SECRET, options, read_adult

from hideflow import protect
from hideflow.census import census

CAP = {"column": SECRET, "value": ">50K", "certainty": 0.5}
CASES = {
    "no limit": {"leakage": 0.05},
    "sex and age known": {"leakage": 0.05, "mapping": {"known": ["sex", "age"]}},
    "groups of 5": {"leakage": 0.05, "isolation": {"group": 5}},
    "no limit, at 0.2": {"leakage": 0.2},
    "cap of 50%, at 0.2": {"leakage": 0.2, "mapping": {"caps": [CAP]}},
}
COLUMNS = ["sex", "education", "marital-status", "occupation"]


def cost(name, adult, settings):
    started = time.process_time()
    result = protect(adult, private=[SECRET], key=bytes(32), **settings)
    audit, seconds = result.audit, time.process_time() - started
    shift = max(column.histogram_shift for column in audit.cost.columns)
    print(
        f"{name}: distortion {audit.cost.distortion:.4f}, worst histogram {shift:.4f}, "
        f"smallest group {result.data.value_counts().min()}, {seconds:.0f} CPU seconds"
    )
    for found in audit.findings:
        if found.known and len(found.known) < 3:
            print(f"  {found.attacker} {found.known}: {found.released.share.value:.3f}")
    for claim in result.guarantee.claims:
        if claim.name in ("certainty", "leakage_beyond_known", "outputs"):
            print(f"  {claim.text}")
    print(*(f"  {check.reason}" for check in audit.checks), sep="\n", flush=True)


def over_the_cap(people, truth, caps):
    """The share of people whose released tuple is over 50%, given the true P(S|X)."""
    result = protect(
        people, private=["income"], leakage=0.25, key=bytes(32), mapping={"caps": caps}
    )
    tuples = pd.MultiIndex.from_frame(result.tuples[COLUMNS])
    p_x = people.groupby(COLUMNS).size().reindex(tuples).to_numpy() / len(people)
    risks = truth.reindex(tuples).fillna(truth.mean()).to_numpy()
    p_y, joint = p_x @ result.mapping, (p_x * risks) @ result.mapping
    return p_y[joint > 0.5 * p_y].sum()


if __name__ == "__main__":
    adult = read_adult(options(__doc__).adult)
    for name, settings in CASES.items():
        cost(name, adult, settings)
    population = census(1_000_000, seed=100)
    truth = (population.income == "high").groupby([population[c] for c in COLUMNS]).mean()
    for rows in (2_000, 20_000):
        samples = [census(rows, seed)[[*COLUMNS, "income"]] for seed in (1, 2, 3)]
        for caps in ([], [{"column": "income", "value": "high", "certainty": 0.5}]):
            shares = [over_the_cap(people, truth, caps) for people in samples]
            print(f"{rows} rows, {len(caps)} caps: {np.round(shares, 4)} of people over 50%")
