"""All of Diabetes, as examples/diabetes.toml has it, at a budget of 0.05, and against PRAM.

PRAM redraws each public cell from its column at one rate. It faces the network that practises on
the mechanism, and is read off at the share that the strongest attacker learned from our release.
`--only` takes "age alone" or "three".
"""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd

from hideflow import protect
from hideflow.estimate.sample import folds_by_person
from hideflow.policy.file import load_policy
from hideflow.policy.protection import Protection
from hideflow.table.frames import as_table
from hideflow.table.job import Job
from hideflow.wide.reading import gains
from hideflow.wide.student import Student

EXAMPLE = Path(__file__).parents[2] / "examples" / "diabetes.toml"
SOURCE = "diabetes/diabetic_data.csv"
PRIVATE = {"age alone": ["age"], "three: race, gender and age": ["race", "gender", "age"]}
KEY = hashlib.sha256(b"benchmark").digest()
BUDGET = 0.05
REDRAWN = [0.85, 0.7, 0.55, 0.4]


def settings(private):
    policy = load_policy(EXAMPLE)
    public = [name for name in policy.public if name not in private]
    columns = {name: {"type": policy.rule(name).kind} for name in public}
    roles = {"id": policy.id, "person": policy.person, "keep": policy.keep, "public": public}
    return roles | {"private": private, "columns": columns, "utility": {"target": "readmitted"}}


def read(bench):
    path = bench.need(SOURCE)
    return pd.read_csv(path, keep_default_na=False, na_values=["?"], low_memory=False)


def job_of(frame, private):
    protection = Protection(budget={"leakage": BUDGET}, **settings(private))
    return Job.first(as_table(frame), protection, KEY)


def pram_curve(table):
    """For each rate, the cells changed, and the most that the practised network then learns."""
    folds, true = folds_by_person(table, seed=1), table.tuples[table.symbols]
    student = Student(table, np.arange(true.shape[1]), folds, np.zeros(1), 0)
    random, public = np.random.default_rng(0), np.arange(true.shape[1]) >= len(table.keep)
    for rate in REDRAWN:

        def draw(_, rate=rate):
            redrawn = (random.random(true.shape) < rate) & public
            return np.where(redrawn, random.permuted(true, axis=0), true)

        chances = student.attack(draw, [shown := draw(None)])[0]
        learned = [gains(table, secret, chances)[folds == 0].mean() for secret in table.secrets]
        yield (shown != true)[:, public].mean(), max(learned)


def study(bench):
    frame = read(bench)
    for name in filter(bench.wants, PRIVATE):
        result = protect(frame, leakage=BUDGET, key=KEY, **settings(PRIVATE[name]))
        (model,) = (e.rows for e in result.audit.exhibits if "Trained on" in e.header)
        changes, learned = zip(*pram_curve(job_of(frame, PRIVATE[name]).table), strict=True)
        found = [f for prior in result.audit.priors for f in result.audit.strangers(prior.secret)]
        share, own = max(f.released.share.value for f in found), result.audit.cost.cells_changed
        # The share grows about with the square of the cells that are left.
        needed = np.interp(share**0.5, np.sqrt(learned), changes, left=np.nan, right=np.nan)
        yield {
            "private": name,
            "share before": max(
                s.unprotected_bits / s.entropy_bits for s in result.guarantee.secrets
            ),
            "share": share,
            "cells changed": f"{own:.1%}",
            "by PRAM": f"{needed:.1%}",
            "ratio": needed / own,
            "AUC: original, release": ", ".join(row[1] for row in model),
            "PRAM's curve": "; ".join(
                f"{c:.1%} {s:.3f}" for c, s in zip(changes, learned, strict=True)
            ),
        }
