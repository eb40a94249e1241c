"""Wide releases: Diabetes against PRAM, and SD6 or SD7 with and without reduction."""

import argparse
import hashlib
import time
from pathlib import Path

import numpy as np
import pandas as pd
from synthetic import generate

from hideflow import protect
from hideflow.errors import HideflowError
from hideflow.estimate.sample import folds_by_person
from hideflow.frames import as_table
from hideflow.policy.protection import Protection
from hideflow.table.encoded import encode
from hideflow.wide.reading import gains
from hideflow.wide.student import Student

KEY = hashlib.sha256(b"benchmark").digest()
REDRAWN = [0.85, 0.7, 0.55, 0.4, 0.25]


def released(frame, **policy):
    started = time.perf_counter(), time.process_time()
    try:
        result = protect(frame, key=KEY, **policy)
    except HideflowError as error:
        raise SystemExit(f"refused: {error}") from None
    finally:
        wall, cpu = time.perf_counter() - started[0], time.process_time() - started[1]
        print(f"{wall:.0f} s, {cpu:.0f} s of CPU", flush=True)
    print(f"{result.guarantee.claims[0].value:.0f} columns mapped" * bool(result.guarantee.claims))
    for prior in result.audit.priors:
        found = result.audit.strangers(prior.secret)
        before = max(finding.unprotected.share.value for finding in found)
        print(prior.secret, f"{before:.3f} ->", *(f"{f.released.share.value:.3f}" for f in found))
    return result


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


def diabetes(path, private, leakage):
    frame = pd.read_csv(path, keep_default_na=False, na_values=["?"])
    roles = {
        "private": private,
        "keep": ["readmitted"],
        "id": "encounter_id",
        "person": "patient_nbr",
    }
    columns = {name: {"type": "category"} for name in frame.columns[6:9]}
    columns |= {name: {"type": "number"} for name in ("num_lab_procedures", "num_medications")}
    columns |= {name: {"type": "category"} for name in frame if name.startswith("number_")}
    policy = roles | {"columns": columns, "utility": {"target": "readmitted"}}
    result = released(frame, leakage=leakage, **policy)
    print("AUC of readmitted:", [e.rows for e in result.audit.exhibits if "Trained on" in e.header])
    public = [name for name in result.data if name != "readmitted"]
    table = encode(
        as_table(frame), Protection(public=public, budget={"leakage": leakage}, **policy)
    )
    changes, learned = zip(*pram_curve(table), strict=True)
    worst = max(
        f.released.share.value for s in table.secrets for f in result.audit.strangers(s.name)
    )
    own, needed = result.audit.cost.cells_changed, np.interp(worst, learned, changes)
    print("PRAM:", *(f"{c:.1%} {share:.3f};" for c, share in zip(changes, learned, strict=True)))
    print(f"at a share of {worst:.3f}: {own:.1%} of cells, PRAM {needed:.1%}, {needed / own:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", help="SD6, SD7, or the path of diabetic_data.csv")
    parser.add_argument("--private", nargs="+", default=["age"], help="for Diabetes")
    parser.add_argument("--leakage", type=float, default=0.05)
    parser.add_argument("--unreduced", action="store_true", help="for SD6 and SD7; very slow")
    chosen = parser.parse_args()
    if chosen.table.startswith("SD"):
        frame, private = generate(chosen.table).with_secrets()
        wide = {"reduce": not chosen.unreduced}
        result = released(frame, private=private, leakage=chosen.leakage, wide=wide)
        print(f"{result.audit.cost.cells_changed:.1%} of cells changed")
    else:
        diabetes(Path(chosen.table), chosen.private, chosen.leakage)
