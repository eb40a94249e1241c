"""A whole release, with its audit, by each mechanism and regime, on generated patients.

The table has a diagnosis with three values, and 7 public columns of 2 to 24 values; for `noise`,
8 skewed numbers; for `reduced`, 30 columns. `protect` is timed after a warm-up. anjana makes the
same table 0.3-close and 50-anonymous, and does not attack its result. It stands as a peer where the
diagnosis is hidden from inference, and as a baseline elsewhere. "One attack" is scikit-learn's
boosted trees, in five folds. `run` starts in a new workspace, on a running Prefect server.
"""

import json
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import norm

from benchmarks.harness import Call, Comparison
from benchmarks.releasing import KEY, run
from benchmarks.server import running_server

SIZES, WARM_UP_ROWS, REFERENCE_ROWS = (2_000, 20_000), 2_000, 10_000
SECRET, FACTORS = "diagnosis", 3
VALUES = {"smoker": 2, "insurer": 4, "band": 6, "visits": 5, "job": 9, "ward": 12, "town": 24}
TABLES = {
    "narrow": VALUES,
    "wide": {f"test{number}": 2 + number % 7 for number in range(30)},
    "numbers": {f"charge{number}": None for number in range(8)},
}


def patients(kind, rows, seed):
    """Columns follow hidden factors, as does the secret. Earlier values are the commoner."""
    shape, random = np.random.default_rng(len(kind)), np.random.default_rng([rows, seed])
    factors, columns = random.normal(size=(rows, FACTORS)), {}
    for name, values in TABLES[kind].items():
        loadings = shape.normal(size=FACTORS) * (shape.random(FACTORS) < 0.6)
        score = (factors @ loadings + random.normal(size=rows)) / np.hypot.reduce([*loadings, 1])
        if values is None:
            columns[name] = np.exp(5 + score / 2).round(2)
        else:
            codes = (values * norm.cdf(score) ** 2).astype(int)
            columns[name] = np.take(labels(values), codes)
    chances = softmax(factors * 0.9 + [0.8, 0, -0.6], axis=1).cumsum(axis=1)
    secret = (random.random((rows, 1)) > chances[:, :-1]).sum(axis=1)
    return pd.DataFrame(columns | {SECRET: np.take(["none", "mild", "severe"], secret)})


def labels(count):
    return [f"v{code:02}" for code in range(count)]


def hierarchy(count):
    """Pairs of neighbours, then pairs of those, and so on."""
    levels = [labels(count)]
    for width in 2 ** np.arange(1, np.ceil(np.log2(count)), dtype=int):
        levels.append([f"{code // width} of width {width}" for code in range(count)])
    return [*levels, ["*"] * count]


def cases(rows):
    """Each one's table, and the keys of its policy."""
    hidden = {"private": [SECRET], "budget": {"leakage": 0.05}}
    domains = {name: {"domain": labels(count)} for name, count in VALUES.items()}
    rule = {"if": ["band=v00"], "then": ["smoker=v00"]}
    rules = {"support": rows // 5, "confidence": 0.5, "k": 3, "hide": [rule]}
    patterns = {"support": 0.05, "growth": 3}
    return {
        "mapping": ("narrow", hidden),
        "reference sample": ("narrow", hidden | {"reference": {"source": "../survey.csv"}}),
        "marginal": ("narrow", {"drop": [SECRET], "budget": {"correlation": 0.5}}),
        "none": ("narrow", hidden | {"knowledge": "none", "columns": domains}),
        "funnel": ("narrow", hidden | {"mechanism": "funnel"}),
        "patterns": (
            "narrow",
            {"mechanism": "patterns", "private": [SECRET], "patterns": patterns},
        ),
        "rules": ("narrow", {"mechanism": "rules", "drop": [SECRET], "rules": rules}),
        "noise": ("numbers", hidden | {"mechanism": "noise", "noise": {"reconstruction": 0.3}}),
        "reduced": ("wide", hidden),
    }


def source(name, rows, seed=0):
    kind, settings = cases(rows)[name]
    frame = patients(kind, rows, seed)
    return frame.drop(columns=[SECRET] * ("reference" in settings))


def survey():
    return patients("narrow", REFERENCE_ROWS, seed=1)


def library(timed, name, rows):
    from hideflow import BlockedError, protect

    def release(frame, reference):
        kind, settings = cases(len(frame))[name]
        settings |= settings.pop("budget", {}) | {"reference": reference, "key": KEY}
        return protect(frame, public=list(TABLES[kind]), **settings)

    reference = survey() if name == "reference sample" else None
    with suppress(BlockedError):
        release(source(name, WARM_UP_ROWS, seed=2), reference)
    result = timed(release, source(name, rows), reference)
    return {"cells changed": result.audit.cost.cells_changed}


def one_attack(timed, kind, rows):
    from sklearn.model_selection import cross_val_predict

    from benchmarks.common import booster, coded

    frame = patients(kind, rows, seed=0)
    secret = frame.pop(SECRET)
    timed(cross_val_predict, booster(None), coded(frame, frame), secret, method="predict_proba")


def comparisons(bench):
    with running_server(bench.scratch / "server") as server:
        yield from releases(bench, server)


def releases(bench, server):
    levels = bench.scratch / "hierarchies.json"
    levels.write_text(json.dumps({name: hierarchy(count) for name, count in VALUES.items()}))
    survey().to_csv(bench.scratch / "survey.csv", index=False)
    others = {}
    for rows in SIZES:
        table = bench.scratch / f"{rows}.csv"
        patients("narrow", rows, seed=0).to_csv(table, index=False)
        closeness = "benchmarks.peers.closeness:anonymize", table, levels, SECRET, 50, 0.3, 10
        others["narrow", rows] = {"anjana": Call(*closeness, needs="anjana", seconds=45)}
        for kind in ("wide", "numbers"):
            others[kind, rows] = {"one attack": Call(one_attack, kind, rows)}

    for name, (kind, _) in cases(0).items():
        calls = {rows: Call(library, name, rows) for rows in SIZES}
        goal = 2 if name in ("mapping", "funnel") else None
        for rows, call in calls.items():
            yield Comparison(f"`protect`, {name}", rows, "rows", call, others[kind, rows], goal)
        for rows, call in calls.items():
            folder = bench.scratch / f"{name} {rows}"
            policy = {"name": "patients", "source": "patients.csv", "public": list(TABLES[kind])}
            command = run(folder, policy | cases(rows)[name][1], server)
            source(name, rows).to_csv(folder / "patients.csv", index=False)
            yield Comparison(f"`run`, {name}", rows, "rows", command, {"`protect`": call}, None)
