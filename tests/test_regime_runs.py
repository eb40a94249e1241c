"""The regimes through the release flow: later releases, the trail, and erasure."""

import json
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from hideflow.census import EDUCATION, census
from hideflow.erasure.purge import erase
from hideflow.trail.chain import Trail
from hideflow.workspace import Workspace

PEOPLE = census(6000)[["record", "age", "sex", "education", "income"]]
BLIND = PEOPLE.drop(columns="income")
POLICY = f"""
name = "people"
source = "people.csv"
id = "record"
release_id = "pseudonym"
private = ["income"]
public = ["age", "sex", "education"]
columns.age.bins = [30, 45, 60]
columns.sex.domain = ["female", "male"]
columns.education.domain = {json.dumps(EDUCATION)}
"""


@pytest.fixture
def run(worker, tmp_path):
    def run(table, settings):
        (tmp_path / "policy.toml").write_text(POLICY + settings)
        table.to_csv(tmp_path / "people.csv", index=False)
        print(tmp_path, file=worker.stdin, flush=True)
        return json.loads(worker.stdout.readline())

    return run


def rows(result):
    assert result["status"] == "published", result["reason"]
    return pd.read_csv(result["release"]).set_index("record")


def test_a_small_table_grows_row_by_row_until_its_regime_would_change(run):
    first = run(BLIND[:60], "budget.correlation = 0.5")
    second = run(BLIND[:61], "budget.correlation = 0.5")
    assert first["regime"] == "none" and rows(second).loc[rows(first).index].equals(rows(first))
    manifest = json.loads(Path(second["manifest"]).read_text())
    assert manifest["correlation"] == pytest.approx(0.5) and manifest["epsilon"] > 0
    grown = run(BLIND[:400], "budget.correlation = 0.5")
    assert grown["status"] == "blocked" and 'knowledge = "none"' in grown["reason"]


def test_marginal_carries_earlier_rows(run):
    first, second = (run(BLIND[:count], "budget.correlation = 0.5") for count in (600, 900))
    assert first["regime"] == "marginal" and "P(X)" in " ".join(first["summary"])
    assert rows(second).loc[rows(first).index].equals(rows(first)) and len(rows(second)) == 900


def test_a_reference_sample_is_recorded_and_erased_like_a_source(run, tmp_path):
    PEOPLE[1000:].to_csv(tmp_path / "survey.csv", index=False)
    settings = 'budget.leakage = 0.07\nreference.source = "survey.csv"'
    first = run(BLIND[:700], settings)
    assert first["regime"] == "joint" and len(rows(first)) == 700
    trail = Trail(Workspace(tmp_path / ".hideflow"))

    def stored(result):
        return trail.workspace.root / trail.entry(result["entry"]).artifact("reference").path

    person = str(PEOPLE.record[2000])
    assert person in pq.read_table(stored(first))["record"].to_pylist()
    assert erase(trail, person, []).found and not stored(first).exists()
    again = pq.read_table(stored(run(BLIND[:700], settings)))["record"].to_pylist()
    assert len(again) == 4999 and person not in again
