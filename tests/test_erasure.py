"""Erasing a person, and sources that hold only new rows."""

import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hideflow.census import census
from hideflow.cli import main
from hideflow.errors import InputError
from hideflow.sources.accumulate import accumulate
from hideflow.trail.chain import Trail
from hideflow.trail.entry import Entry
from hideflow.workspace import Workspace

PUBLIC = ["sex", "education", "marital-status", "occupation"]
EVERYONE = census(3000)[["record", *PUBLIC, "income"]].astype(str)
PERSON, JOB = "planted-person", "planted-job"
PLANTED = EVERYONE[:1].assign(record=PERSON, occupation=JOB)
TABLE = pd.concat([PLANTED, EVERYONE[:1500]], ignore_index=True)


@pytest.fixture
def run(worker, tmp_path, command):
    def run(table, **settings):
        result = run_once(table, **settings)
        if "--waive" not in (result["reason"] or ""):
            return result
        # On so small a table, a second audit of the same draws can be inconclusive by chance.
        draft = run_once(table, approval=True, **settings)
        return draft | command("approve", draft["id"], "--reason", "test", "--waive", "same draws")

    def run_once(table, leakage=0.15, tail="", **settings):
        defaults = {"name": "people", "id": "record", "private": ["income"], "public": PUBLIC}
        settings = {"source": "people.csv"} | defaults | settings
        lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items() if value]
        text = "\n".join([*lines, "[budget]", f"leakage = {leakage}", tail])
        (tmp_path / "policy.toml").write_text(text)
        table.to_csv(tmp_path / "people.csv", index=False)
        print(tmp_path, file=worker.stdin, flush=True)
        result = json.loads(worker.stdout.readline())
        return result | {"text": " ".join(result.get("summary", []))}

    return run


@pytest.fixture
def root(tmp_path):
    return tmp_path / ".hideflow"


@pytest.fixture
def command(root, capsys):
    def command(*arguments, code=0):
        returned = main([*arguments, "--json", "--workspace", str(root)])
        printed = capsys.readouterr()
        assert returned == code, printed
        assert PERSON not in printed.out + printed.err
        return json.loads(printed.out)

    return command


def holding(root, *values):
    """The workspace's files that hold any of these values, also within Parquet."""
    found = []
    for file in filter(Path.is_file, root.rglob("*")):
        content = file.read_bytes()
        if content.startswith(b"PAR1"):
            content += str(pq.ParquetFile(file).read().to_pydict()).encode()
        found += [file] * any(value.encode() in content for value in values)
    return found


def rows(result):
    assert result["status"] == "published", result["reason"]
    return pd.read_csv(result["release"], dtype=str)


def test_an_erased_person_is_nowhere_and_the_others_keep_their_draws(
    run, command, root, monkeypatch
):
    domain = f"[columns.occupation]\ndomain = {json.dumps(sorted(set(TABLE.occupation)))}"
    assert run(TABLE, tail=domain, approval=True, release_id=True)["status"] == "draft"
    first = rows(run(TABLE, release_id=True)).set_index("record")
    trail = Trail(Workspace(root))
    with trail.writing():
        trail.append(Entry(kind="delivered", release="people-0001", details={"recipient": "lab"}))
    assert {file.suffix for file in holding(root, PERSON, JOB)} >= {".snapshot", ".csv", ".policy"}

    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{PERSON}\n"))
    erased = command("erase", "-")
    assert erased["found"] and erased["quoted"] and erased["notify"] == {"lab": ["people-0001"]}
    assert holding(root, PERSON, JOB) == []
    assert any("was erased" in note for note in command("verify")["notes"])
    reproduced = command("reproduce", "people-0001")
    assert (reproduced["status"], reproduced["entry"]) == ("erased", erased["entry"])

    result = run(TABLE, release_id=True)
    second = rows(result).set_index("record").sort_index()
    assert second.equals(first[(first.occupation != JOB) & (first.index != PERSON)].sort_index())
    assert "dropped from the source: 1." in result["text"]
    assert run(TABLE, release_id=True)["status"] == "unchanged"
    assert "Set id = 'record'" in run(TABLE, name="renamed", id=None, drop=["record"])["reason"]
    assert holding(root, PERSON, JOB) == []
    again = command("erase", PERSON)
    assert (again["earlier_entry"], again["notify"]) == (erased["entry"], erased["notify"])
    command("verify")


def test_rows_with_a_unique_tuple_are_withdrawn_even_after_pruning_and_a_crash(
    run, command, root, monkeypatch
):
    first = rows(run(TABLE, leakage=0.1, release_id=True)).set_index("record")
    alone = TABLE.drop_duplicates(PUBLIC, keep=False)
    pairs = alone.merge(first.reset_index(), on=PUBLIC, suffixes=("", "_carrier"))
    pairs = pairs[pairs.record != pairs.record_carrier]
    person = pairs.record.value_counts().index[0]
    carriers = set(pairs.record_carrier[pairs.record == person])
    assert command("prune", "--keep-days", "0")["pruned"] == 1
    command("prune", "--keep-all")

    def crash_at_the_erasure(self, entry):
        if entry.kind == "erased":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Trail, "settle", crash_at_the_erasure)
        command("erase", person, code=130)
    assert "interrupted" in command("verify", code=3)["problems"][0]

    second = rows(run(TABLE, leakage=0.1, release_id=True)).set_index("record")
    assert second.sort_index().equals(first.drop([person, *carriers]).sort_index())
    command("verify")
    pooled = run(TABLE, leakage=0.9, release_id=True)
    assert set(rows(pooled).record) == set(second.index) and "people-0001" in pooled["text"]


def test_a_value_that_stood_for_a_bin_leaves_with_the_second_of_two_erasures(run, command, root):
    table = TABLE.assign(height=[f"{150 + n / 50:.2f}17" for n in range(len(TABLE))])
    settings = {"public": [*PUBLIC, "height"], "tail": "[columns.height]\nbins = 5"}
    first = rows(run(table, leakage=0.3, **settings))
    height = first.height.iloc[0]
    command("erase", table.record[table.height.isin(["150.0217"])].item())
    erased = command("erase", table.record[table.height == height].item())
    assert erased["withdrawn"] > 200 and holding(root, height) == []
    assert height not in set(rows(run(table, leakage=0.3, **settings)).height)


def test_a_person_with_no_record_ids_leaves_their_twins_draws_alone(run, command, root):
    table = TABLE.assign(record=[PERSON, *(f"p{n // 2}" for n in range(1500))])
    table.loc[[1, 2, 3], "record"] = PERSON
    settings = {"id": None, "person": "record", "release_id": "pseudonym", "leakage": 0.4}
    first = rows(run(table, **settings))
    erased = command("erase", PERSON)
    assert holding(root, PERSON, JOB) == []
    result = run(table, **settings)
    assert len(rows(result)) == len(first) - 4 - erased["withdrawn"]
    assert f"{len(rows(result)):,} keep their released values." in result["text"]
    assert run(table, **settings)["status"] == "unchanged"


def test_colliding_ids_need_a_policy_and_strangers_are_tombstoned(run, command, root):
    small = TABLE[:50]
    other = small.rename(columns={name: name.upper() for name in [*PUBLIC, "income"]})
    columns = {"private": ["INCOME"], "public": [name.upper() for name in PUBLIC]}
    run(small, id=None, drop=["record"])
    assert "neither id nor person" in command("erase", PERSON, code=2)["error"]
    run(small)
    run(other, name="other", **columns)
    assert "--policy" in command("erase", PERSON, code=2)["error"]
    assert "has run here" in command("erase", PERSON, "--policy", "nope", code=2)["error"]
    assert command("erase", PERSON, "--policy", "people")["still_under"] == ["other"]
    assert "has 50" in run(other, name="other", **columns)["reason"]
    assert not command("erase", TABLE.record[55])["found"]
    assert "has 58" in run(TABLE[:60])["reason"]


def test_new_rows_add_up_through_waiting_drafts_pruning_and_erasure(run, command, root):
    def deliver(table, **settings):
        return run(table, rows="new", release_id=True, **settings)

    assert "needs id" in run(TABLE, rows="new", id=None)["reason"]
    first = rows(deliver(TABLE)).set_index("record")
    assert deliver(TABLE)["status"] == "unchanged"
    command("prune", "--keep-days", "0")
    edit = EVERYONE[1:2].assign(income="high", sex="other")
    waiting = deliver(pd.concat([EVERYONE[1500:1520], edit]))
    assert "20 new records wait" in waiting["text"] and "1 were edited" in waiting["text"]
    invalid = EVERYONE[1520:1530].assign(record=lambda t: "bad" + t.record, sex="unknown")
    domain = '[columns.sex]\ndomain = ["male", "female", "other"]'
    assert deliver(invalid, tail=domain)["status"] == "blocked"
    assert deliver(EVERYONE[1520:2500], approval=True)["status"] == "draft"
    assert "'extra' is in only one" in deliver(TABLE.assign(extra=1), keep=["extra"])["reason"]

    erased = command("erase", PERSON)
    assert holding(root, PERSON, JOB) == []
    second = rows(deliver(EVERYONE[2500:])).set_index("record")
    assert len(second) == 3000 - erased["withdrawn"] and set(second.index) <= set(EVERYONE.record)
    stayed = first.index.intersection(second.index)
    assert second.loc[stayed].equals(first.loc[stayed])
    command("verify")
    reproduce = [sys.executable, "-c", "from hideflow.cli import main; main()", "reproduce"]
    printed = subprocess.check_output([*reproduce, "people-0002", "--workspace", root], text=True)
    assert "the bytes are the same" in printed

    for file in root.glob("store/*.snapshot"):
        file.unlink()
    assert 'rows = "all"' in deliver(TABLE)["reason"]


def test_new_rows_keep_their_types():
    with pytest.raises(InputError, match="'id' is of type string in this file, and int64"):
        accumulate(pa.table({"id": [1]}), pa.table({"id": ["2"]}), "id")


def test_the_tombstone_binds_a_policy_that_renames_or_drops_the_id(run, command, root):
    rows(run(TABLE))
    command("erase", PERSON)
    run(TABLE.rename(columns={"record": "key"}), name="renamed", id="key", leakage=0.5)
    anonymous = run(TABLE.drop(columns="record"), name="anonymous", id=None, leakage=0.5)
    assert anonymous["status"] == "error" and "could not keep them out" in anonymous["reason"]
    assert not holding(root, PERSON, JOB)
