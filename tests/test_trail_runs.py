"""The trail of real runs, faults included. Each run is a process of its own."""

import errno
import json
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import attr
import duckdb
import pytest
from commands import forking
from openlineage.client import event_v2, facet_v2
from openlineage.client.serde import Serde

from hideflow.census import census
from hideflow.trail.chain import Trail
from hideflow.workspace import Workspace

HIDEFLOW = str(Path(sys.executable).with_name("hideflow"))
PLANTED = ["Zyxwoman", "Zyxman", "Zyxmissing", "77731", "88842"]
POLICY = """
name = "c"
source = "c.csv"
id = "record"
private = ["income"]
public = ["age", "sex", "education"]
budget.leakage = 0.15
read.missing = ["Zyxmissing"]
columns.age = { bins = [25, 35, 45, 55], special = [77731], checks.max = 88842 }
columns.sex = { domain = ["Zyxwoman", "Zyxman"], hierarchy = "sex.csv", checks.pattern = "Zyx.*" }
"""


def set_up(folder):
    table = census(1500)[["record", "age", "sex", "education", "income"]]
    table.replace({"female": "Zyxwoman", "male": "Zyxman"}).to_csv(folder / "c.csv", index=False)
    (folder / "sex.csv").write_text("Zyxwoman;*\nZyxman;*\n")
    (folder / "p.toml").write_text(POLICY)
    return folder


@contextmanager
def started(folder, *arguments, prefix=()):
    command = [*prefix, HIDEFLOW, *arguments, "--json", "--workspace", folder / "w"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def finished(process, code=0):
    output, errors = process.communicate(timeout=300)
    assert process.returncode == code, errors + output
    return json.loads(output)


@pytest.fixture(scope="module")
def cli(worker):
    def cli(folder, *arguments, code=0, **options):
        done = forking(worker)(folder, *arguments, "--json", "--workspace", "w", **options)
        assert done.code == code, done
        return done.stdout and json.loads(done.stdout)

    return cli


def kinds(log):
    return [entry["kind"] for entry in log["entries"]]


def wait_for(process, stage):
    assert any(line.startswith(stage) for line in process.stderr)


@pytest.fixture(scope="module")
def used(tmp_path_factory, cli):
    """Two runs at once, then a blocked run, a failed one, and one with a bad policy."""
    folder = set_up(tmp_path_factory.mktemp("used"))
    with started(folder, "run", "p.toml") as first, started(folder, "run", "p.toml") as second:
        assert {finished(first)["status"], finished(second)["status"]} == {"published", "unchanged"}
    for old, new, code in (("max =", "min =", 3), ("income", "pay", 2), ("budget", "budge", 2)):
        (folder / "bad.toml").write_text(POLICY.replace(old, new))
        cli(folder, "run", "bad.toml", code=code)
    return folder


@pytest.fixture
def copied(used, tmp_path):
    return shutil.copytree(used, tmp_path / "copy")


def test_every_run_has_one_entry(used, cli):
    assert kinds(cli(used, "log")) == ["published", "unchanged", "blocked", "failed", "failed"]
    assert cli(used, "verify")["status"] == "verified"
    cli(used, "verify", "w/releases/c/0001", "--public-key", cli(used, "key")["key"])
    entry = cli(used, "show", "c-0001")
    assert entry["details"]["decisions"][-1]["verdict"] == "pass"
    assert {"policy", "validation", "regime", "guarantee", "audit"} < set(entry["details"])
    made = set()
    for artifact in entry["artifacts"]:
        assert made >= set(artifact["parents"])
        made.add(artifact["name"])
    assert made > {"source", "hierarchy of sex", "snapshot", "mapping", "release", "manifest"}
    assert "'pay'" in cli(used, "show", "4")["reason"]


def test_a_bundle_holds_no_cell(used, cli):
    key = cli(used, "evidence", "bundle.jsonl")["key"]
    cli(used, "verify", "bundle.jsonl", "--public-key", key)
    words = set(re.findall(r"\b(?<!\.)\w+", (used / "bundle.jsonl").read_text()))
    assert "education" in words
    assert not words & {*PLANTED, "Zyx", *census(1500)["education"]}


def test_the_documented_query_runs(used, cli):
    manual = (Path(__file__).parents[1] / "docs" / "trail.md").read_text()
    query = re.search(r"```sql\n(.*?)```", manual, re.DOTALL)[1]
    [(release, leakage)] = duckdb.sql(query.replace(".hideflow", str(used / "w"))).fetchall()
    assert leakage == cli(used, "show", release)["details"]["guarantee"]["leakage"]


def test_prefect_shows_each_summary(used, worker):
    def summaries(home):
        query = "SELECT data FROM artifact WHERE key = 'hideflow-c' ORDER BY created"
        with closing(sqlite3.connect(home / "prefect.db")) as database:
            return [data for (data,) in database.execute(query)]

    published, unchanged = summaries(used / "w/prefect")
    assert ": published" in published and "Audit: pass" in published and ": unchanged" in unchanged
    later = "".join(summaries(forking(worker).prefect_home))
    assert r"blocked\n\nEntry 3 " in later and r"failed\n\nEntry 4 " in later


def test_openlineages_own_client_writes_the_same_events(used, cli):
    events = cli(used, "log", "--openlineage")["events"]
    endings = ["COMPLETE", "COMPLETE", "ABORT", "FAIL", "FAIL"]
    assert [event["eventType"] for event in events] == [x for e in endings for x in ("START", e)]

    def dataset(kind, given):
        version = given["facets"]["version"]
        facet = facet_v2.dataset_version_dataset.DatasetVersionDatasetFacet(
            datasetVersion=version["datasetVersion"], producer=version["_producer"]
        )
        return kind(given["namespace"], given["name"], facets={"version": facet})

    for event in events:
        rebuilt = event_v2.RunEvent(
            eventType=event_v2.RunState(event["eventType"]),
            eventTime=event["eventTime"],
            producer=event["producer"],
            run=event_v2.Run(event["run"]["runId"]),
            job=event_v2.Job(**event["job"]),
            inputs=[dataset(event_v2.InputDataset, given) for given in event["inputs"]],
            outputs=[dataset(event_v2.OutputDataset, given) for given in event["outputs"]],
        )
        attr.validate(rebuilt)
        theirs = Serde.to_dict(rebuilt)
        for side in ("inputs", "outputs"):
            assert [d["facets"] for d in theirs.pop(side)] == [d["facets"] for d in event[side]]
        assert theirs.keys() <= event.keys()
        assert theirs["schemaURL"] == event["schemaURL"]


def test_reproduce_needs_only_the_workspace_and_says_what_differs(copied, cli):
    for file in ("c.csv", "sex.csv", "p.toml"):
        (copied / file).unlink()
    assert cli(copied, "reproduce", "c-0001")["status"] == "reproduced"

    trail = Trail(Workspace(copied / "w"))
    older = trail.entry(1)
    older.versions["numpy"], older.artifact("candidate").sha256 = "1.0", "0" * 64
    with trail.writing():
        trail.append(older)
    found = cli(copied, "reproduce", "c-0001", code=3)
    assert found["differing"] == ["candidate"]
    assert any(change.startswith("numpy was 1.0") for change in found["version_changes"])


def test_runs_killed_at_each_stage_and_a_damaged_cache_give_one_release(used, tmp_path, cli):
    folder = set_up(tmp_path)
    shutil.copytree(used / "w/keys", folder / "w/keys")
    shutil.copy(used / "w/hideflow-workspace.json", folder / "w")
    stages = ["ingest", "validate", "reconcile", "estimate", "solve", "release", "audit"]
    for stage in [*stages, "publish"]:
        cli(folder, "run", "p.toml", kill_after=stage, code=-signal.SIGKILL)
        cli(folder, "verify")
        if stage == "audit":
            for index, file in enumerate([*folder.glob("w/store/*"), *folder.glob("w/cache/*")]):
                file.unlink()
                if index % 2:
                    file.write_bytes(b"damaged")
    final = cli(folder, "run", "p.toml")
    cli(folder, "verify")
    entries = kinds(cli(folder, "log"))
    assert (len(entries), entries.count("published")) == (len(stages) + 2, 1)
    same_key = used / "w/releases/c/0001/c-0001.csv"
    assert Path(final["release"]).read_bytes() == same_key.read_bytes()


def test_a_full_disk_publishes_nothing_and_the_next_run_completes(tmp_path):
    folder = set_up(tmp_path)
    (folder / "w").mkdir()
    mount = ["unshare", "-rm", "sh", "-c", "mount -t tmpfs -o size=16m none w && echo && read x"]
    if not shutil.which("unshare"):
        pytest.skip("there are no mount namespaces here")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(mount, cwd=folder, **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("mounting is not allowed here")
        inside = ["nsenter", "-t", str(holder.pid), "-U", "-m", "-w", "--preserve-credentials"]

        def cli(*arguments):
            with started(folder, *arguments, prefix=inside) as process:
                return finished(process)

        filler = Path(f"/proc/{holder.pid}/root{folder}/w/filler")
        with started(folder, "run", "p.toml", prefix=inside) as process:
            wait_for(process, "ingest")
            with pytest.raises(OSError, match=f"Errno {errno.ENOSPC}"):
                filler.write_bytes(bytes(16 << 20))
            assert "No space left" in finished(process, code=1)["error"]
        assert not (filler.parent / "releases").exists()
        filler.unlink()
        cli("run", "p.toml")
        assert kinds(cli("log")) == ["failed", "published"]
        cli("verify")
