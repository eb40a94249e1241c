"""Real Dask clusters on loopback, each started here."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from commands import run_policy

from hideflow.census import census
from hideflow.compiled import one_blas_thread, spread
from hideflow.errors import InputError
from hideflow.flows.cluster import chosen_cluster
from hideflow.workspace import Workspace

POLICY = """
name = "census"
source = "census.csv"
id = "record"
private = ["income"]
public = ["age", "sex", "education", "marital-status", "occupation", "hours", "region"]
budget = { leakage = 0.15 }
mapping = { solver = "descent" }
"""
MARK = "zq-cell"


def prepared(folder):
    folder.mkdir()
    frame = census(3000)
    frame.assign(region=MARK + frame["region"]).to_csv(folder / "census.csv", index=False)
    (folder / "policy.toml").write_text(POLICY)
    return folder


def test_spread_keeps_the_order_and_reads_little_ahead():
    items = iter(range(-1000, 0))
    results = spread(abs, items)
    assert next(results) == 1000
    assert next(items) < -500
    assert list(spread(abs, range(-9, 0))) == list(range(9, 0, -1))


@pytest.mark.parametrize("setting", ["yes", "local:0", "host:8786", "tls://me:word@host:1"])
def test_an_unclear_setting_is_refused(setting, tmp_path, monkeypatch):
    monkeypatch.setenv("HIDEFLOW_DASK", setting)
    with pytest.raises(InputError, match="must be local"), chosen_cluster(Workspace(tmp_path)):
        pass


def test_a_release_is_the_same_on_a_cluster_that_loses_a_worker(tmp_path, worker):
    pytest.importorskip("prefect_dask")
    import psutil

    alone, shared = prepared(tmp_path / "alone"), prepared(tmp_path / "shared")
    expected = run_policy(worker, alone)  # first, so that the workers find the kernels compiled
    scratch, log = shared / ".hideflow" / "scratch", tmp_path / "log"
    command = [Path(sys.executable).with_name("hideflow"), "run", "policy.toml", "--json"]
    environment = os.environ | {"HIDEFLOW_DASK": "local:2", "HIDEFLOW_WORKSPACE": ".hideflow"}
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command, cwd=shared, env=environment, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as run,
    ):
        while run.poll() is None and not any(scratch.glob("*/*.parcel")):
            time.sleep(0.002)
        assert run.poll() is None, log.read_text()
        family = [psutil.Process(run.pid), *psutil.Process(run.pid).children()]
        workers = [member for member in family if "spawn_main" in " ".join(member.cmdline())]
        workers[0].suspend()  # so that the run cannot end, and the worker dies holding a task
        try:
            ports = [c.laddr for p in family for c in p.net_connections() if c.status == "LISTEN"]
            time.sleep(1)
            assert any(scratch.glob("*/*.parcel"))
        finally:
            workers[0].kill()
        output = run.communicate()[0]

    result = json.loads(output)
    assert (expected["status"], result["status"]) == ("published", "published")
    assert (shared / result["release"]).read_bytes() == Path(expected["release"]).read_bytes()
    # Prefect, the scheduler, and each worker with its nanny: so no dashboard or other HTTP server.
    assert [port.ip for port in ports] == ["127.0.0.1"] * 6
    assert MARK not in log.read_text()
    assert not any(scratch.iterdir())
    with closing(sqlite3.connect(shared / ".hideflow/prefect/prefect.db")) as database:
        parts = database.execute("SELECT state_name FROM task_run WHERE name LIKE 'part-%'")
        assert len(states := parts.fetchall()) > 2 and set(states) == {("Completed",)}


def test_a_workers_exception_stays_in_the_workspace(tmp_path):
    pytest.importorskip("prefect_dask")
    import pickle

    from hideflow.flows.dask_worker import do
    from hideflow.trail.versions import source_sha256

    parcel = tmp_path / "0.parcel"
    assert "same path" in do(str(parcel), source_sha256())
    parcel.write_bytes(pickle.dumps((int, MARK)))
    assert "another version" in do(str(parcel), "0" * 64)
    with one_blas_thread():
        assert do(str(parcel), source_sha256()) is None
    assert MARK in str(pickle.loads(parcel.with_suffix(".answer").read_bytes())[1])
