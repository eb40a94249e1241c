"""What hideflow and other methods cost, where an attacker learns as much from each."""

import json
from contextlib import suppress

import numpy as np
import pandas as pd

from benchmarks.common import SECRET, read_adult
from benchmarks.harness import Call, MissingError
from benchmarks.harness.measure import measure
from benchmarks.releasing import KEY
from benchmarks.rivals.columns import Tuner
from benchmarks.rivals.judge import Judge, cost_at
from hideflow import protect

BUDGETS = (0.15, 0.1, 0.05)
PATIENTS = 30_000
# How many of the most telling columns anjana may change, k, t, and the percentage of rows that it
# may suppress.
CLOSENESS = [(2, 5, 0.3, 5), (4, 5, 0.5, 5), (4, 50, 0.2, 10), (8, 50, 0.5, 10), (8, 50, 0.2, 10)]
COSTS = {"cells": "Cells changed", "tables": "Error in two-way tables"}


def adult(bench):
    """The public columns, the secret, and each column's hierarchy, from the leaves up."""
    frame = read_adult(bench.need("adult/adult.csv")).sample(frac=1, random_state=0)
    secret, decades = frame.pop(SECRET) == ">50K", np.arange(1, 10)
    hierarchies = {"age": [[f"{d // n * n}0, {n}0 years" for d in decades] for n in (1, 2, 4)]}
    hierarchies["age"].append(["*"] * len(decades))
    frame["age"] = np.take(hierarchies["age"][0], frame.age // 10 - 1)
    for name in frame.columns.drop("age"):
        levels = pd.read_csv(bench.need(f"adult/adult_hierarchy_{name}.csv"), sep=";", header=None)
        hierarchies[name] = levels.to_numpy().T.tolist()
    return frame, secret, hierarchies


def diabetes(bench):
    frame = pd.read_csv(bench.need("diabetes/diabetic_data.csv"), dtype=str, keep_default_na=False)
    frame = frame.drop_duplicates("patient_nbr").sample(PATIENTS, random_state=0)
    secret = frame.age >= "[70"
    frame = frame.drop(columns=["encounter_id", "patient_nbr", "age"])
    for name in ("num_lab_procedures", "num_medications"):
        frame[name] = pd.qcut(frame[name].astype(int), 10, duplicates="drop").astype(str)
    frame = frame.loc[:, frame.nunique() > 1]
    return frame, secret, {name: pooling(frame[name]) for name in frame}


def pooling(column):
    """A hierarchy whose levels keep ever fewer of the commonest values."""
    values = list(column.value_counts().index)
    counts = [count for count in (32, 8, 2) if count < len(values) - 1]
    return [values, *(values[:count] + ["*"] * (len(values) - count) for count in (*counts, 0))]


def numbered(frame):
    return np.column_stack([pd.factorize(frame[name], sort=True)[0] for name in frame])


def closeness(bench, frame, hierarchies, tuner):
    """A suppressed row counts as a row of suppressed cells."""
    table, levels, released = (bench.scratch / name for name in ("table", "levels", "released"))
    frame = frame.reset_index(drop=True)
    secret = np.where(tuner.judge.secret, "yes", "no")
    frame.assign(secret=secret, row=frame.index).to_csv(table, index=False)
    order = np.argsort([-tuner.guess.explained(alone)[0] for alone in np.eye(tuner.count)])
    for count, *settings in CLOSENESS:
        levels.write_text(json.dumps({n: hierarchies[n] for n in frame.columns[order[:count]]}))
        arguments = table, levels, "secret", *settings, released
        call = Call("benchmarks.peers.closeness:anonymize", *arguments, needs="anjana", seconds=900)
        if stopped := measure(call, bench).stopped:
            raise RuntimeError(f"anjana: {stopped}")
        result = pd.read_csv(released, dtype=str, keep_default_na=False)
        result = result.set_index(result.row.astype(int)).reindex(frame.index, fill_value="*")
        yield tuner.judge.generalized(numbered(result[frame.columns]))


def rivals(bench, frame, hierarchies, judge):
    """Each method's verdicts, with those of releasing everything and nothing."""
    tuner = Tuner(judge)
    even, tuned = (
        [tuner.pram(kept) for kept in rates] for rates in (tuner.even_rates(), tuner.tuned_rates())
    )
    whole, nothing = judge.perturbed(judge.codes), judge.generalized(judge.codes * 0)
    redrawn = tuner.pram(np.zeros(tuner.count))[0]
    found = {
        "PRAM, one rate": [whole, redrawn, *(plain for plain, _ in even)],
        "PRAM, tuned": [whole, redrawn, *(plain for plain, _ in even + tuned)],
        "PRAM, corrected": [whole, redrawn, *(corrected for _, corrected in even + tuned)],
        "Dropping columns": [whole, nothing],
    }
    found["Dropping columns"] += [judge.generalized(judge.codes * k) for k in tuner.kept_columns()]
    with suppress(MissingError):
        found["t-closeness"] = [whole, nothing, *closeness(bench, frame, hierarchies, tuner)]
    return found


def ours(frame, judge, budget):
    """The verdict, and the most that hideflow's own attackers learned."""
    result = protect(frame.assign(secret=judge.secret), private=["secret"], leakage=budget, key=KEY)
    released = result.data.iloc[np.argsort(result.source_rows)]
    codes = numbered(pd.concat([frame, released]))[len(frame) :]
    own = max(finding.released.share.value for finding in result.audit.strangers("secret"))
    return judge.perturbed(codes), own


def study(bench):
    for name, load in {"Adult": adult, "Diabetes": diabetes}.items():
        if not bench.wants(name):
            continue
        frame, secret, hierarchies = load(bench)
        judge = Judge(numbered(frame), secret.to_numpy(int))
        others = rivals(bench, frame, hierarchies, judge)
        yield f"### {name}"
        yield (
            f"{len(frame):,} rows and {frame.shape[1]} public columns. Unprotected, the attacker "
            f"learns a share of {judge.share(judge.codes):.3f}."
        )
        if "t-closeness" not in others:
            yield "t-closeness is skipped: no anjana in --peers."
        releases = {budget: ours(frame, judge, budget) for budget in BUDGETS}
        for cost, title in COSTS.items():
            yield f"{title}, and in brackets as a multiple of hideflow's:"
            for budget, (verdict, own) in releases.items():
                yield row(budget, verdict, own, others, cost)


def row(budget, verdict, own, others, cost):
    share, spent = max(verdict.share, own), getattr(verdict, cost)
    cells = {"Budget": budget, "Share learned": f"{share:.3f} ({verdict.share:.3f})"}
    cells["hideflow"] = f"{spent:.1%}"
    for method, verdicts in others.items():
        if (method, cost) != ("PRAM, corrected", "cells"):
            theirs = cost_at(share, verdicts, cost)
            said = f"{theirs:.1%} ({theirs / spent:.2f}x)"
            cells[method] = f"**{said}**" if theirs < spent else said
    return cells
