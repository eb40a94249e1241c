"""What a cap, known columns and a least group size cost on Adult, and how a cap holds in truth."""

import pandas as pd

from benchmarks import problems
from benchmarks.common import SECRET
from hideflow import protect
from hideflow.census import census

CAP = {"column": SECRET, "value": ">50K", "certainty": 0.5}
CASES = [
    (0.05, "none", {}),
    (0.05, "sex and age known", {"mapping": {"known": ["sex", "age"]}}),
    (0.05, "groups of 5", {"isolation": {"group": 5}}),
    (0.2, "none", {}),
    (0.2, "a cap of 50%", {"mapping": {"caps": [CAP]}}),
]
COLUMNS = ["sex", "education", "marital-status", "occupation"]


def cost(adult, leakage, name, settings):
    result = protect(adult, private=[SECRET], leakage=leakage, key=bytes(32), **settings)
    audit, claims = result.audit, result.guarantee.claims
    gains = [f.released.share.value for f in audit.findings if f.gated and f.known]
    notes = (
        [f"A gain of {max(gains):.3f} was measured."]
        if "known" in settings.get("mapping", {})
        else []
    )
    notes += [claim.text for claim in claims if claim.name == "leakage_beyond_known"]
    notes += [check.reason for check in audit.checks if check.name == "cap"]
    return {
        "`leakage`": leakage,
        "Limit": name,
        "Distortion": audit.cost.distortion,
        "Worst histogram shift": max(column.histogram_shift for column in audit.cost.columns),
        "Smallest group": int(result.data.value_counts().min()),
        "Notes": " ".join(notes),
    }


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


def study(bench):
    adult = problems.adult(bench)
    for case in CASES:
        yield cost(adult, *case)
    population = census(1_000_000, seed=100)
    truth = (population.income == "high").groupby([population[c] for c in COLUMNS]).mean()
    cap = {"column": "income", "value": "high", "certainty": 0.5}
    for rows in (2_000, 20_000):
        samples = [census(rows, seed)[[*COLUMNS, "income"]] for seed in (1, 2, 3)]
        yield {"Rows": rows} | {
            name: f"{max(over_the_cap(people, truth, caps) for people in samples):.2%}"
            for name, caps in {"Without the cap": [], "With it": [cap]}.items()
        }
