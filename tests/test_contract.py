"""The rules that every mechanism and regime must keep, whatever else it promises."""

import io
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scenarios import FIRST_ROWS, KEY, PERSON, SCENARIOS

from hideflow import BlockedError, gate, protect
from hideflow.mechanisms import registry
from hideflow.mechanisms.draw import render

each_scenario = pytest.mark.parametrize("name", SCENARIOS)


def protected(name, key=KEY):
    scenario = SCENARIOS[name]
    policy = {key: value for key, value in scenario.policy.items() if key != "format"}
    policy |= policy.pop("budget", {})
    if "reference" in policy:
        policy["reference"] = pd.read_csv(io.StringIO(scenario.files["survey.csv"]))
    return protect(scenario.table[:FIRST_ROWS], **policy, key=key)


@each_scenario
def test_a_run_releases_the_named_columns_and_tells_no_cell_elsewhere(name, worker, tmp_path):
    scenario = SCENARIOS[name]
    scenario.write(tmp_path)
    print(tmp_path, file=worker.stdin, flush=True)
    answer = worker.stdout.readline()
    result = json.loads(answer)
    assert result["status"] == "published", result["reason"]

    release, workspace = Path(result["release"]), tmp_path / ".hideflow"
    assert PERSON.encode() not in release.read_bytes()
    if name != "rules":
        data = pd.read_parquet(release) if name == "no-id" else pd.read_csv(release)
        assert list(data) == ["record"] * ("id" in scenario.policy) + scenario.policy["public"]
        assert len(data) == FIRST_ROWS
        if "age" in data and name != "funnel":
            assert data.age.nunique() == 4, "a binned number leaves as its bin"

    prefect_home = Path(worker.args[-1], "prefect")
    told = [
        *workspace.glob("trail/**/*"),
        *workspace.glob("steward/**/*.json"),
        *set(release.parent.iterdir()) - {release},
        *prefect_home.rglob("*"),
    ]
    assert {"manifest.json", "datasheet.html", "prefect.db"} <= {file.name for file in told}
    assert "planted-" not in answer
    assert not [file for file in told if file.is_file() and b"planted-" in file.read_bytes()]


@each_scenario
def test_the_key_alone_decides_the_order_and_the_draws(name):
    first, again, other = (protected(name, key) for key in (KEY, KEY, KEY[::-1]))
    assert again.data.equals(first.data)
    for order in (np.arange(FIRST_ROWS), other.source_rows):
        assert abs(np.corrcoef(first.source_rows, order)[0, 1]) < 0.15
    public = SCENARIOS[name].policy.get("public", ["items"])
    ours, theirs = (r.data[public].values[np.argsort(r.source_rows)] for r in (first, other))
    assert (ours != theirs).any() or name == "funnel", "which alone leaves nothing to chance"


@each_scenario
def test_a_file_that_was_left_unprotected_does_not_pass(name, monkeypatch):
    def careless(protection, regime):
        mechanism = registry.mechanism_for(protection, regime)
        honest = mechanism.draw

        def draw(job, plan):
            binned = name not in ("noise", "patterns", "rules")
            true = job.table.tuples[job.table.symbols] if binned else None
            return replace(honest(job, plan), cells=render(job, true) if binned else job.cells)

        monkeypatch.setattr(mechanism, "draw", draw)
        return mechanism

    monkeypatch.setattr("hideflow.frames.mechanism_for", careless)
    monkeypatch.setattr(gate, "MAX_ATTEMPTS", 1)
    with pytest.raises(BlockedError, match=r"the mapping|over the budget|remain|still finds"):
        protected(name)
