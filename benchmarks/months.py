"""Twelve monthly releases of a growing and edited Adult, pooled by its recipients."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import SECRET, booster, options, read_adult
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from hideflow import protect

HIDEFLOW = Path(sys.executable).with_name("hideflow")
MONTHS, FIRST_ROWS, EDITED, DELETED = 12, 15_000, 0.01, 0.003
RECIPIENTS = ["university", "ministry", "insurer"]
AGES = {"bins": [20, 30, 40, 50, 60, 70], "distance": "hamming"}


def snapshots(adult, random):
    table = adult[:FIRST_ROWS]
    yield table
    for arrivals in np.array_split(np.arange(FIRST_ROWS, len(adult)), MONTHS - 1):
        table = table[random.random(len(table)) > DELETED].copy()
        edits = random.random(len(table)) < EDITED
        table.loc[edits, "workclass"] = random.choice(adult.workclass, edits.sum())
        table = pd.concat([table, adult.iloc[arrivals]])
        yield table


def policy(public):
    lines = ['name = "adult"', 'source = "adult.csv"', 'id = "record"', "release_id = true"]
    lines += [f'private = ["{SECRET}"]', f"public = {public}", "budget.leakage = 0.05"]
    lines += [f"columns.age.{key} = {json.dumps(value)}" for key, value in AGES.items()]
    lines += [f'recipients.{r} = {{purpose = "study", expires = 2999-01-01}}' for r in RECIPIENTS]
    return "\n".join(lines)


def hideflow(folder, *arguments):
    done = subprocess.run([HIDEFLOW, *arguments, "--json"], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stdout
    return json.loads(done.stdout)


def pooled_auc(files, secret, like):
    """Each file's cells side by side, and how often each value was seen for the record."""
    views = [file.reindex(secret.index) for file in files]
    shares = sum(
        pd.get_dummies(view.astype(str)).astype(float).reindex(columns=like, fill_value=0)
        for view in views
    )
    seen = sum(view.notna().any(axis=1).to_numpy() for view in views)
    features = np.column_stack([shares.to_numpy() / seen[:, None], seen])
    chances = cross_val_predict(booster(None), features, secret, cv=3, method="predict_proba")
    return roc_auc_score(secret, chances[:, 1])


def fresh_draws(result, table, count, random):
    """Independent draws from one mapping, as a tool with no memory would make."""
    labels = pd.cut(table.age, [0, *AGES["bins"], 200], right=False, labels=False)
    names = sorted(set(result.tuples.age), key=lambda label: (label[0] != "u", label))
    tuples = result.tuples.assign(age=result.tuples.age.map(names.index))
    symbols = (
        table[list(tuples)].assign(age=labels).merge(tuples.reset_index(), how="left")["index"]
    )
    rows = result.mapping[symbols.to_numpy()]
    for _ in range(count):
        levels = np.arange(len(table)) + random.random(len(table))
        edges = np.searchsorted(np.cumsum(rows.data), levels).clip(
            rows.indptr[:-1], rows.indptr[1:] - 1
        )
        yield tuples.iloc[rows.indices[edges]].set_index(table.record)


def columns_of(files):
    return pd.get_dummies(pd.concat(files).astype(str)).columns


if __name__ == "__main__":
    chosen = options(__doc__, plot="collusion.svg")
    random = np.random.default_rng(0)
    adult = read_adult(chosen.adult).sample(frac=1, random_state=0).reset_index(drop=True)
    public = [name for name in adult if name != SECRET]
    adult["record"] = random.permutation(len(adult))
    held = {recipient: [] for recipient in RECIPIENTS}
    with TemporaryDirectory() as folder:
        Path(folder, "policy.toml").write_text(policy(public))
        for table in snapshots(adult, random):
            table.to_csv(Path(folder, "adult.csv"), index=False)
            run = hideflow(folder, "run", "policy.toml")
            print(
                f"{run['id']}: {run['rows']:,} rows, distortion {run['distortion']:.4f}", flush=True
            )
            for recipient, files in held.items():
                to = Path(folder, recipient, run["id"])
                hideflow(folder, "export", run["id"], "--recipient", recipient, "--to", to)
                files.append(
                    pd.read_csv(next(to.rglob("*.csv")), index_col="record", dtype={"age": str})
                )

    single = protect(table, private=[SECRET], id="record", leakage=0.05, columns={"age": AGES})
    alone = single.audit.cost.distortion
    print(f"a single release of the same rows: {alone:.4f}; ratio {run['distortion'] / alone:.2f}")
    secret, last = table.set_index("record")[SECRET], held[RECIPIENTS[0]][-1:]
    fresh = list(fresh_draws(single, table, MONTHS * len(RECIPIENTS), random))
    ours, theirs = (
        [pooled_auc(last, secret, columns_of(last))],
        [pooled_auc(fresh[:1], secret, columns_of(fresh[:1]))],
    )
    for count in range(1, len(RECIPIENTS) + 1):
        files = [file for recipient in RECIPIENTS[:count] for file in held[recipient]]
        ours.append(pooled_auc(files, secret, columns_of(files[:MONTHS])))
        theirs.append(pooled_auc(fresh[: MONTHS * count], secret, columns_of(fresh[:MONTHS])))
    steps = ["one release", *(f"{n} × {MONTHS} releases" for n in range(1, len(RECIPIENTS) + 1))]
    print(pd.DataFrame({"hideflow": ours, "fresh draws": theirs}, index=steps).round(4))

    plt.rcParams["svg.fonttype"] = "none"
    plt.figure(figsize=(6, 3.2), layout="constrained")
    plt.plot(steps, theirs, "o-", label="fresh draws")
    plt.plot(steps, ours, "o-", label="hideflow")
    plt.xlabel("what colluding recipients pool")
    plt.ylabel("attacker's AUC")
    plt.legend()
    plt.savefig(chosen.plot, metadata={"Date": None, "Creator": None})
