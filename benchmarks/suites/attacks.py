"""The estimate, the attacks and `hideflow audit`, on generated people with seven public columns.

In the release, a fifth of the cells are another person's. Both sides guess every row's secret, in
five folds. For a whole audit, anonymeter does so on the release and on the original, and finds the
nearest row of 2,000 people; hideflow runs all its attackers and probes, and the command also writes
the report. XGBoost's five forests are a baseline for the estimate, which also fits ten linear
models and simulates its own errors. An attacker's time includes the models that later ones share.
"""

import json
import time

import numpy as np
import pandas as pd

from benchmarks.harness import HIDEFLOW, Call, Command, Comparison
from hideflow.census import census

SIZES, WARM_UP_ROWS = (2_000, 20_000), 500
SECRET, SWAPPED, KEY = "income", 0.2, bytes(32)
# Seconds. anonymeter compares every pair of rows, so it is stopped.
PATIENCE = {"infer": 5, "link": 10, "audit": 10, "audit_from_cold": 20}


def tables(rows):
    """The original, and its release without the secret."""
    original, random = census(rows, seed=rows + 7).drop(columns="record"), np.random.default_rng(7)
    released = original.drop(columns=SECRET)
    for name in released:
        others = random.permutation(released[name].to_numpy())
        released[name] = released[name].mask(random.random(rows) < SWAPPED, others)
    return original, released


def warmed(timed, work, prepare, rows, repeat=1):
    work(*prepare(WARM_UP_ROWS))
    return timed(work, *prepare(rows), repeat=repeat)


def job_of(original):
    from hideflow.policy.parsing import parse
    from hideflow.policy.protection import Protection
    from hideflow.table.frames import as_table
    from hideflow.table.job import Job

    public, numbers = [n for n in original if n != SECRET], original.select_dtypes("number")
    settings = {"private": [SECRET], "public": public, "budget": {"leakage": 0.05}}
    settings["columns"] = {name: {"type": "number"} for name in numbers}
    return Job.first(as_table(original), parse(Protection, settings), KEY)


def estimating(timed, rows):
    from hideflow.estimate.conditional import estimate

    warmed(timed, lambda original, _: estimate(job_of(original).table), tables, rows, repeat=3)


def boosting(timed, rows):
    from benchmarks.rivals.boosting import by_xgboost, cross_fitted

    def learn(original, _):
        cross_fitted(by_xgboost, original.drop(columns=SECRET), original[SECRET], depth=4)

    warmed(timed, learn, tables, rows, repeat=3)


def inferring(timed, rows):
    from hideflow.attacks.evidence import written
    from hideflow.attacks.evidence.sight import Sight
    from hideflow.table.frames import as_table

    def guess(original, released):
        job = job_of(original)
        view = written.view_of(job.table.released, as_table(released), None)
        learner = Sight(job, view, view).on_release
        return np.mean(learner.sample.held_out(learner.boosted).argmax(axis=1) == job.table.labels)

    return {"right": warmed(timed, guess, tables, rows)}


def singling_out(timed, rows, probe):
    from hideflow.attacks.probes import linking, singling
    from hideflow.table.frames import as_table

    def group(original, released):
        return {"k": np.bincount(singling.equal_rows(as_table(released).columns)).min()}

    def link(original, released):
        shown = as_table(released)
        symbols = singling.equal_rows(shown.columns)
        return {"linked": linking.linked(job_of(original).table, shown, symbols).value}

    return warmed(timed, {"group": group, "link": link}[probe], tables, rows, repeat=3)


def each_attack(timed, rows, cpu):
    """On the release as it is written, and then on one that a given mapping drew."""
    from scipy import sparse

    from hideflow.attacks.evidence import mapped, written
    from hideflow.attacks.registry import ATTACKERS, PROBES
    from hideflow.attacks.scoring.judging import judge
    from hideflow.compiled import one_blas_thread
    from hideflow.mechanisms.draw import draw
    from hideflow.table.frames import as_table

    def prepare(rows):
        original, released = tables(rows)
        job = job_of(original)
        stay = sparse.eye_array(len(job.table.tuples), format="csr")
        move = stay[np.random.default_rng(7).permutation(stay.shape[0])]
        mapping = sparse.csr_array((1 - SWAPPED) * stay + SWAPPED * move)
        return job, as_table(released), draw(job, mapping).cells, mapping

    def attack(job, shown, drawn, mapping):
        stages, clock = {}, time.process_time if cpu else time.perf_counter

        def staged(name, work, *arguments):
            started, result = clock(), work(*arguments)
            stages[name] = stages.get(name, 0) + clock() - started
            return result

        for read, *file in (written.read, shown), (mapped.read, drawn, mapping):
            sight, guesses = staged("reading and filters", read, job, *file), []
            for attacker in ATTACKERS:
                guesses += staged(named(attacker.attack), list, attacker.guesses(sight))
            audit = staged("scoring", judge, guesses, job.table, job.past, sight.cost)
        audit.reconstruction = sight.reconstruction
        for probe in PROBES:
            staged(named(probe), probe, job, shown, audit)
        return {"stages": stages}

    with one_blas_thread():
        return warmed(timed, attack, prepare, rows)


def named(function):
    return function.__module__.rpartition(".")[2]


def auditing(timed, rows):
    from hideflow import audit_release

    found = warmed(timed, lambda *both: audit_release(*both, private=SECRET), tables, rows)
    return figures(found.audit.model_dump())


def figures(audit):
    strangers = [found for found in audit["findings"] if not found["known"]]
    right = max(found["released"]["accuracy"]["value"] for found in strangers)
    return {"right": right, "linked": audit["singling"]["linked"]["value"]}


def comparisons(bench):
    original, released, labelled = (bench.scratch / f"{n}.csv" for n in ("all", "out", "labelled"))

    def anonymeter(function, *files):
        name = f"benchmarks.peers.risks:{function}"
        return {
            "anonymeter": Call(name, *files, SECRET, needs="anonymeter", seconds=PATIENCE[function])
        }

    for rows in SIZES:
        before, after = tables(rows)
        both = pd.concat([after, before[SECRET]], axis=1)
        for frame, path in (before, original), (after, released), (both, labelled):
            frame.to_csv(path, index=False)
        command = Command(
            *(HIDEFLOW, "audit", original, released, "--private", SECRET, "--json"),
            cwd=bench.scratch,
            figures=lambda stdout, _: figures(json.loads(stdout)["audit"]),
        )
        pycanon = Call("benchmarks.peers.risks:smallest_group", labelled, SECRET, needs="pycanon")
        work = {
            "the estimate": (Call(estimating, rows), {"XGBoost": Call(boosting, rows)}, None),
            "one attacker with labelled rows": (
                Call(inferring, rows),
                anonymeter("infer", labelled),
            ),
            "the nearest row": (
                Call(singling_out, rows, "link"),
                anonymeter("link", original, labelled),
            ),
            "the smallest group": (Call(singling_out, rows, "group"), {"pycanon": pycanon}),
            "each attack": (Call(each_attack, rows, bench.cpu), {}),
            "audit_release": (Call(auditing, rows), anonymeter("audit", original, labelled)),
            "hideflow audit": (command, anonymeter("audit_from_cold", original, labelled)),
        }
        for name, sides in work.items():
            yield Comparison(name, rows, "rows", *sides)
