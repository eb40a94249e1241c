"""`hideflow run` as a user meets it: real processes, and real servers."""

import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from commands import Done, forking

from hideflow.census import census
from hideflow.errors import InputError
from hideflow.policy.protection import Protection
from hideflow.sources.stored import write_snapshot
from hideflow.tasks.validator import validate_snapshot, validating_apart

HIDEFLOW = Path(sys.executable).with_name("hideflow")
FIRST = ["datasheet.html", "manifest.json", "people-0001.csv"]
PLANTED = "zq7planted"
POLICY = """
name = "{name}"
source = "people.csv"
id = "record"
private = ["income"]
public = ["age", "sex", "education", "marital-status", "occupation"]
drop = ["hours", "region"]
{extra}
[budget]
{budget}
[columns.age]
bins = 4
"""
# Loaded by every Python process of a run, the server's too.
WATCHER = """
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto", "socket.getaddrinfo"):
        address = arguments[0] if event == "socket.getaddrinfo" else arguments[1]
        host = address[0] if isinstance(address, tuple) else address
        with open(os.environ["SOCKET_LOG"], "a") as log:
            print(host.decode() if isinstance(host, bytes) else host, file=log)
sys.addaudithook(watch)
"""


def people(seed=0):
    frame = census(2000, seed)
    frame["income"] = frame.income.replace("high", f"{PLANTED}-high")
    frame["occupation"] = frame.occupation.replace("craft", f"={PLANTED}-craft")
    return frame


class Steward:
    def __init__(self, folder, command):
        self.command = command
        self.folder, self.workspace, self.printed = folder, folder / ".hideflow", ""
        (folder / "sitecustomize.py").write_text(WATCHER)

    def run(
        self, *flags, table=None, name="people", budget="leakage = 0.1", extra="", watched=False
    ):
        text = (
            table
            if isinstance(table, str)
            else (people() if table is None else table).to_csv(index=False)
        )
        (self.folder / "people.csv").write_text(text)
        (self.folder / "policy.toml").write_text(
            POLICY.format(name=name, budget=budget, extra=extra)
        )
        arguments = ["run", "policy.toml", "--json", *flags]
        done = self.watched(arguments) if watched else self.command(self.folder, *arguments)
        self.printed += done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.code, json.loads(done.stdout)

    def watched(self, arguments):
        """The installed command, with the server that it starts."""
        paths = os.pathsep.join([str(self.folder), str(Path(__file__).parents[1])])
        environment = os.environ | {"PYTHONPATH": paths, "SOCKET_LOG": str(self.folder / "sockets")}
        done = subprocess.run(
            [HIDEFLOW, *arguments], cwd=self.folder, env=environment, capture_output=True, text=True
        )
        return Done(done.returncode, done.stdout, done.stderr)

    def releases(self):
        return sorted(path.name for path in self.workspace.glob("releases/*/*/*.*"))

    def assert_nothing_told(self):
        assert PLANTED not in self.printed
        files = [*self.workspace.glob("prefect/**/*"), *self.workspace.glob("cache/**/*")]
        files += [*self.workspace.rglob("*.json"), *self.workspace.rglob("datasheet.html")]
        files += self.command.prefect_home.iterdir()
        assert sum(file.name == "prefect.db" for file in files) == 2
        assert not [f for f in files if f.is_file() and PLANTED.encode() in f.read_bytes()]


@pytest.fixture(scope="module")
def steward(tmp_path_factory, worker):
    return Steward(tmp_path_factory.mktemp("steward"), forking(worker))


@pytest.fixture(scope="module")
def first(steward):
    code, result = steward.run(watched=True)
    assert (code, result["status"], result["id"]) == (0, "published", "people-0001")
    return result


def test_the_recipient_gets_the_public_columns_and_a_manifest(steward, first):
    release, manifest = Path(first["release"]), json.loads(Path(first["manifest"]).read_text())
    assert sorted(path.name for path in release.parent.iterdir()) == steward.releases()
    assert Path(first["report"]).parent != release.parent
    data = pd.read_csv(release)
    assert list(data) == ["age", "sex", "education", "marital-status", "occupation"]
    assert f"'={PLANTED}-craft" in set(data.occupation)
    assert len(data) == first["rows"] == manifest["file"]["rows"] == 2000
    assert manifest["file"]["sha256"] == hashlib.sha256(release.read_bytes()).hexdigest()
    assert "income" not in json.dumps(manifest)
    assert manifest["leakage"]["measured"]["high"] <= 0.1
    assert first["regime"] == "joint" and 0 < first["distortion"] < 0.2
    assert first["lower_bound_bits"] <= first["leakage_bits"] < first["unprotected_bits"]
    assert f"={PLANTED}-craft" in Path(first["report"]).read_text()
    steward.assert_nothing_told()


def test_no_socket_goes_beyond_loopback(steward, first):
    hosts = set((steward.folder / "sockets").read_text().split())
    assert "127.0.0.1" in hosts and hosts <= {"127.0.0.1", "::1"}


def test_the_same_inputs_change_nothing(steward, first):
    code, again = steward.run()
    assert (code, again["status"], again["release"]) == (0, "unchanged", first["release"])


def test_another_budget_repeats_neither_ingest_nor_estimation(steward, first):
    code, draft = steward.run("--draft", budget="leakage = 0.5")
    assert (code, draft["status"]) == (0, "draft")
    assert draft["cached"] == ["ingest", "validate", "estimate", "curve"]
    assert draft["distortion"] < first["distortion"]
    assert steward.releases() == FIRST


def test_a_release_can_be_parquet(steward, first):
    code, draft = steward.run("--draft", budget="leakage = 0.5", extra='format = "parquet"')
    assert code == 0 and len(pd.read_parquet(draft["release"])) == 2000


def test_a_second_draw_under_another_name_is_audited_with_the_first(steward, first):
    code, result = steward.run(name="renamed", table=people().head(1500))
    assert (code, result["status"]) == (3, "blocked")
    assert "drawn differently in people-0001" in result["summary"][0]
    assert steward.releases() == FIRST


def with_line(number, line):
    lines = people().to_csv(index=False).splitlines()
    return "\n".join([*lines[:number], line, *lines[number:]])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"extra": "keeep = []"}, "did you mean 'keep'"),
        ({"table": people().assign(note=PLANTED)}, "no role: 'note'"),
        ({"table": people().head(0)}, "no rows"),
        ({"table": with_line(7, f"1,{PLANTED}")}, "7"),
        ({"table": with_line(7, f"1,{PLANTED},male,none,single,retail,1,east,low")}, "row 7"),
        ({"table": people().head(40)}, "has 40, too few"),
        ({"budget": "leakage = 0.1\ndistortion = 0.001"}, "needs distortion"),
    ],
)
def test_bad_input_exits_2_and_tells_no_cell(steward, first, settings, message):
    code, result = steward.run("--draft", **settings)
    assert code == 2 and message in result["error"]
    assert steward.releases() == FIRST
    steward.assert_nothing_told()


def test_a_failed_check_blocks_and_tells_no_cell(steward, first):
    code, result = steward.run(extra='columns.income.domain = ["low"]')
    assert (code, result["status"]) == (3, "blocked") and "'income'" in result["reason"]
    steward.assert_nothing_told()


def test_new_records_get_the_next_number(steward, first):
    code, result = steward.run(table=pd.concat([people(), people(1).assign(record=range(2000))]))
    assert (code, result["id"]) == (0, "people-0002")

    # The server records tasks a little later, and in order. So this covers the faults above too.
    last_task = """
        SELECT 1 FROM task_run WHERE name LIKE 'publish%' AND state_type = 'COMPLETED'
        AND flow_run_id = (SELECT id FROM flow_run ORDER BY created DESC LIMIT 1)
    """
    deadline = time.monotonic() + 60
    with closing(sqlite3.connect(steward.command.prefect_home / "prefect.db")) as database:
        while not database.execute(last_task).fetchall():
            assert time.monotonic() < deadline
            time.sleep(0.1)
    steward.assert_nothing_told()


def test_a_reduced_runs_leakage_is_no_less_than_its_audit_measured(tmp_path, worker):
    steward = Steward(tmp_path, forking(worker))
    code, result = steward.run(budget="leakage = 0.15", extra="wide.reduce = true")
    record = json.loads(Path(result["report"]).with_suffix(".json").read_text())["result"]
    strangers = [f for f in record["audit"]["findings"] if f["gated"] and not f["known"]]
    assert (code, record["guarantee"]["basis"]) == (0, "measured")
    assert result["leakage"] >= max(f["released"]["share"]["value"] for f in strangers) > 0


def test_validation_in_another_process_gives_the_same_answers(tmp_path):
    write_snapshot(pa.table({"s": ["a", "b"], "x": ["1", PLANTED]}), file := tmp_path / "t")
    roles = {"private": ["s"], "public": ["x"], "budget": {"leakage": 0.1}}
    narrow = Protection(**roles, columns={"x": {"domain": ["1"]}})
    with validating_apart() as process:
        apart = validate_snapshot(file, narrow)
        assert process.returncode == 0
    assert apart == validate_snapshot(file, narrow) and "row 2" in apart.message
    with validating_apart(), pytest.raises(InputError, match="must hold numbers"):
        validate_snapshot(file, Protection(**roles, columns={"x": {"type": "number"}}))


def test_help_loads_nothing_heavy():
    code = "import sys, hideflow.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pydantic", "prefect", "rich"} & set(loaded)


def test_the_example_publishes_all_of_adult(shared_data, tmp_path, worker):
    shutil.copy(Path(__file__).parents[1] / "examples" / "adult.toml", tmp_path)
    shutil.copy(shared_data / "adult" / "adult.csv", tmp_path)
    result = json.loads(forking(worker)(tmp_path, "run", "adult.toml", "--json").stdout)
    assert (result["status"], result["rows"]) == ("published", 30162)
    assert result["leakage_bits"] - result["lower_bound_bits"] <= 0.0005
    original, released = (
        pd.read_csv(tmp_path / "adult.csv", sep=";"),
        pd.read_csv(result["release"]),
    )
    for name in released.columns.drop("age"):
        shift = original[name].value_counts().sub(released[name].value_counts(), fill_value=0)
        assert shift.abs().sum() / 2 / len(original) <= 0.01
