"""Workspaces that a released version stored. See `released/make.py`."""

import json
import tarfile
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from hideflow.cli import main

ARCHIVE = Path(__file__).with_name("released") / "format-1.tar.xz"
with tarfile.open(ARCHIVE) as listing:
    PROJECTS = [name for name in listing.getnames() if "/" not in name and name != "long-life"]


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="tar")
    return folder


@pytest.fixture
def hideflow(capsys):
    def hideflow(*arguments, code=0):
        status, printed = main([*map(str, arguments), "--json"]), capsys.readouterr()
        assert status == code, printed
        return json.loads(printed.out)

    return hideflow


def rows(file):
    if Path(file).suffix == ".parquet":
        return Counter(pd.read_parquet(file).itertuples(index=False))
    return Counter(Path(file).read_text().splitlines())


@pytest.mark.parametrize("name", PROJECTS)
def test_every_stored_draw_is_carried_into_the_next_release(
    name, projects, worker, hideflow, monkeypatch
):
    monkeypatch.chdir(project := projects / name)

    def run():
        print(project, file=worker.stdin, flush=True)
        return json.loads(worker.stdout.readline())

    (stored,) = project.glob(".hideflow/releases/people/0001/people-0001.*")
    assert run()["status"] == "unchanged"
    (source,) = project.glob("next.*")
    source.replace(source.with_stem("people"))
    result = run()
    assert (result["status"], result["id"]) == ("published", "people-0002"), result["reason"]
    before, after = rows(stored), rows(result["release"])
    assert before <= after and after.total() == before.total() + 600
    hideflow("verify")

    if name not in ("no-id", "rules"):
        assert hideflow("erase", "planted-person")["releases"] == ["people-0001", "people-0002"]
        hideflow("verify")


def test_a_trail_of_every_kind_of_entry_goes_on(projects, hideflow, own_keys, monkeypatch):
    monkeypatch.chdir(projects / "long-life")
    entries = hideflow("log")["entries"]
    kinds = ["draft", "rejected", "published", "delivered", "rotated", "erased", "retention"]
    assert {entry["kind"] for entry in entries} == {*kinds, "pruned"}
    for entry in entries:
        assert hideflow("show", entry["number"])["kind"] == entry["kind"]
    first_key = hideflow("key")["first_key"]
    for file in ("evidence.jsonl", "sent/people-0001.csv"):
        hideflow("verify", file, "--public-key", first_key)

    (waiting,) = Path(".hideflow/steward/people").glob("draft-*/draft.csv")
    drafted = waiting.read_bytes()
    hideflow("approve", entries[-1]["release"], "--reason", "As agreed")
    sent = hideflow("export", "people-0002", "--recipient", "university")
    assert Path(sent["release"]).read_bytes() == drafted
    assert "university" in hideflow("erase", "r2")["notify"]
    hideflow("verify", "--checkpoint", "evidence.jsonl")
