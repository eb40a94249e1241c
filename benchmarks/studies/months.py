"""Twelve monthly releases of a growing and edited Adult, pooled by its recipients.

The table starts at 15,000 rows. Each month it gains about 1,380, has `workclass` redrawn in 1% and
loses 0.3%. Three recipients get all twelve releases, with ids. The attacker sees how often each
value was released for a record, and the figures are its AUC.
"""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from benchmarks import releasing
from benchmarks.common import SECRET, booster, read_adult
from benchmarks.releasing import KEY, assignments
from benchmarks.server import running_server
from hideflow import protect

PLOT = Path(__file__).parents[2] / "docs/collusion.svg"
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
    settings = {"name": "adult", "source": "adult.csv", "id": "record", "release_id": True}
    settings |= {"private": [SECRET], "public": public, "budget": {"leakage": 0.05}}
    lines = assignments(settings | {"columns": {"age": AGES}})
    lines += [f'recipients.{r} = {{purpose = "study", expires = 2999-01-01}}' for r in RECIPIENTS]
    return "\n".join(lines)


def hideflow(folder, *arguments, server=None):
    words = releasing.hideflow("workspace", *arguments, "--json", server=server)
    done = subprocess.run(words, cwd=folder, capture_output=True)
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


def release(folder, table, held, server):
    """Runs the policy on this month's table, and adds to the files that each recipient holds."""
    table.to_csv(folder / "adult.csv", index=False)
    run = hideflow(folder, "run", "policy.toml", server=server)
    for recipient, files in held.items():
        to = folder / recipient / run["id"]
        hideflow(folder, "export", run["id"], "--recipient", recipient, "--to", to)
        files.append(pd.read_csv(next(to.rglob("*.csv")), index_col="record", dtype={"age": str}))
    return run


def plot(aucs):
    import matplotlib.pyplot as plt

    plt.rcParams["svg.fonttype"] = "none"
    plt.figure(figsize=(6, 3.2), layout="constrained")
    for method in ("Fresh draws", "hideflow"):
        plt.plot(list(aucs), [auc[method] for auc in aucs.values()], "o-", label=method)
    plt.xlabel("what colluding recipients pool")
    plt.ylabel("attacker's AUC")
    plt.legend()
    plt.savefig(PLOT, metadata={"Date": None, "Creator": None})


def study(bench):
    random = np.random.default_rng(0)
    adult = read_adult(bench.need("adult/adult.csv")).sample(frac=1, random_state=0)
    (bench.scratch / "policy.toml").write_text(policy([name for name in adult if name != SECRET]))
    adult = adult.reset_index(drop=True).assign(record=random.permutation(len(adult)))
    held = {recipient: [] for recipient in RECIPIENTS}
    with running_server(bench.scratch / "server") as server:
        for table in snapshots(adult, random):
            run = release(bench.scratch, table, held, server)

    roles = {"private": [SECRET], "id": "record", "columns": {"age": AGES}}
    single = protect(table, leakage=0.05, key=KEY, **roles)
    secret, ours = table.set_index("record")[SECRET], [f for own in held.values() for f in own]
    fresh = list(fresh_draws(single, table, len(ours), random))
    pools = {"One release": slice(MONTHS - 1, MONTHS)}
    pools |= {f"{n} × {MONTHS} releases": slice(n * MONTHS) for n in range(1, len(held) + 1)}
    aucs = {}
    for name, pool in pools.items():
        aucs[name] = {
            method: pooled_auc(files[pool], secret, columns_of(files[pool][:MONTHS]))
            for method, files in {"hideflow": ours, "Fresh draws": fresh}.items()
        }
        yield {"Pooled": name} | aucs[name]
    yield (
        f"The twelfth release has a distortion of {run['distortion']:.3f}, which is "
        f"{run['distortion'] / single.audit.cost.distortion:.2f} times that of a single release "
        "of the same rows."
    )
    plot(aucs)
    yield f"![The attacker's AUC as recipients pool their releases]({PLOT.name})"
