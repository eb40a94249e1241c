"""The funnel through the release flow: a first release, next month's, and an erasure."""

import json
from pathlib import Path

import pandas as pd

from hideflow.census import census
from hideflow.cli import main

POLICY = """
name = "people"
source = "people.csv"
mechanism = "funnel"
id = "record"
release_id = true
private = ["income"]
public = ["age", "education", "occupation"]

[funnel]
share = 0.7

[columns.age]
bins = 4
"""
EVERYONE = census(1200)[["record", "age", "education", "occupation", "income"]].astype(str)
EVERYONE.loc[0, ["record", "occupation"]] = ["planted", "astronaut"]


def test_records_keep_their_sets_and_an_erased_value_leaves_everyone_s(worker, tmp_path):
    def run(table):
        table.to_csv(tmp_path / "people.csv", index=False)
        print(tmp_path, file=worker.stdin, flush=True)
        result = json.loads(worker.stdout.readline())
        assert result["status"] == "published", result["reason"]
        return pd.read_csv(result["release"], dtype=str).set_index("record")

    (tmp_path / "policy.toml").write_text(POLICY)
    first = run(EVERYONE[:800])
    listing = first.index[first.occupation.str.contains("astronaut")]
    assert "planted" in listing and len(listing) > 1

    second = run(pd.concat([EVERYONE[:700], EVERYONE[800:]]))
    stayed = EVERYONE.record[:700]
    assert len(second) == 1100 and second.loc[stayed].equals(first.loc[stayed])

    root = tmp_path / ".hideflow"
    assert main(["erase", "planted", "--workspace", str(root)]) == 0
    third = run(pd.concat([EVERYONE[:700], EVERYONE[800:]]))
    assert third.sort_index().equals(second.drop(listing, errors="ignore").sort_index())
    assert not any(b"astronaut" in f.read_bytes() for f in filter(Path.is_file, root.rglob("*")))
