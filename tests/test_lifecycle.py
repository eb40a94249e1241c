"""One release's whole life, through the command."""

import json
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
from commands import forking

from hideflow.census import census

PLANTED = {"record": "planted-person", "occupation": "planted-job", "income": "planted-income"}
POLICY = """
name = "people"
source = "people.csv"
id = "record"
release_id = "pseudonym"
private = ["income"]
public = ["age", "sex", "education", "marital-status", "occupation"]
drop = ["hours", "region"]
approval = true
budget.leakage = {budget}
columns.age.bins = 4
recipients.university = {{ purpose = "A study of work", expires = 2999-01-01 }}
"""


def files_with_planted_values(folder):
    def content(file):
        raw = file.read_bytes()
        return raw + str(pq.read_table(file).to_pydict()).encode() if raw[:4] == b"PAR1" else raw

    return [file for file in folder.rglob("*") if file.is_file() and b"planted-" in content(file)]


def test_drafts_approval_delivery_next_month_erasure_and_verification(tmp_path, worker):
    def hideflow(*arguments, code=0, folder=tmp_path):
        done = forking(worker)(folder, *arguments, "--json")
        assert done.code == code and "planted-" not in done.stdout + done.stderr
        return json.loads(done.stdout)

    def draft(table, budget):
        table.to_csv(tmp_path / "people.csv", index=False)
        (tmp_path / "policy.toml").write_text(POLICY.format(budget=budget))
        result = hideflow("run", "policy.toml")
        assert result["status"] == "draft"
        return result

    def deliver(candidate):
        release = hideflow("approve", candidate["id"], "--reason", "Meets the agreement")
        return hideflow("export", release["id"], "--recipient", "university")

    everyone = census(3200).astype(str)
    everyone.loc[0, list(PLANTED)] = list(PLANTED.values())
    workspace = tmp_path / ".hideflow"

    drafts = [draft(everyone[:2000], budget) for budget in (0.08, 0.12, 0.2)]
    assert drafts[0]["distortion"] > drafts[1]["distortion"] > drafts[2]["distortion"]
    assert not list(workspace.glob("releases/*/*"))
    first = deliver(drafts[1])
    assert Path(first["release"]).read_bytes() == Path(drafts[1]["release"]).read_bytes()
    hideflow("approve", drafts[0]["id"], "--reason", "Too late", code=3)

    second = deliver(draft(everyone, 0.12))
    before, after = (pd.read_csv(d["release"], index_col="record") for d in (first, second))
    assert len(after) == 3200 and after.loc[before.index].equals(before)
    assert hideflow("reproduce", "people-0002")["status"] == "reproduced"

    assert files_with_planted_values(workspace)
    assert "university" in json.dumps(hideflow("erase", PLANTED["record"]))
    assert not files_with_planted_values(workspace)
    assert hideflow("reproduce", "people-0001")["status"] == "erased"
    hideflow("export", "people-0002", "--recipient", "university", "--to", "again", code=3)

    third = pd.read_csv(deliver(draft(everyone, 0.12))["release"], index_col="record")
    assert 3190 <= len(third) < 3200 and third.equals(after.loc[third.index])
    assert not files_with_planted_values(workspace)

    assert "erased" in json.dumps(hideflow("verify"))
    auditor = tmp_path / "auditor"
    auditor.mkdir()
    hideflow("evidence", auditor / "evidence.jsonl")
    proof = ["--public-key", first["key"], "--checkpoint", tmp_path / second["manifest"]]
    hideflow("verify", "evidence.jsonl", *proof, folder=auditor)
    assert [file.name for file in auditor.iterdir()] == ["evidence.jsonl"]
    assert not files_with_planted_values(auditor)
    assert not files_with_planted_values(forking(worker).prefect_home)
