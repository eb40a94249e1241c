"""Each test runs a real flow and its embedded server, in a process of its own."""

import os
import select
import signal
import socket
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlsplit

import httpx
import pytest

PREAMBLE = """
import os, sys, time
from pydantic import BaseModel
from hideflow.errors import HideflowError, InputError
from hideflow.flows.runtime import prefect_runtime
from hideflow.workspace import Workspace

workspace = Workspace(sys.argv[1])
class Done(BaseModel):
    score: float | None = None

with prefect_runtime(workspace) as runtime:
    from prefect import flow
    from hideflow.tasks.stage import stage
    runtime.wait_until_ready()
"""
WAITING_FLOW = """
    @stage()
    def wait(workspace):
        print(runtime.api_url, os.environ["PREFECT_API_AUTH_STRING"], flush=True)
        sys.stdin.read()
        return Done()
    try:
        flow(lambda: wait(workspace), name=NAME)()
    except KeyboardInterrupt:
        sys.exit(130)
"""


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("workspace")


@contextmanager
def started(workspace, folder, body, **environment):
    script = folder / "script.py"
    script.write_text(PREAMBLE + textwrap.indent(textwrap.dedent(body), "    "))
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, script, workspace],
        cwd=folder,
        env=os.environ | environment,
        text=True,
        start_new_session=True,
        **pipes,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def run(workspace, folder, body, **environment):
    with started(workspace, folder, body, **environment) as process:
        output, errors = process.communicate(timeout=300)
    assert (process.returncode, errors) == (0, "")
    return output


def task_states(workspace, flow_name):
    query = """
        SELECT task_run.state_name FROM task_run
        JOIN flow_run ON flow_run.id = flow_run_id JOIN flow ON flow.id = flow_id
        WHERE flow.name = ? ORDER BY task_run.start_time
    """
    with closing(sqlite3.connect(workspace / "prefect" / "prefect.db")) as database:
        return [state for (state,) in database.execute(query, [flow_name])]


def test_stages_are_cached_by_content(workspace, tmp_path):
    (tmp_path / "t.csv").write_text("s,x\na,1\n")
    body = """
        import math
        from pathlib import Path
        from hideflow.policy.file import Policy
        from hideflow.tasks import stage as stage_module
        from hideflow.tasks.ingest import ingest
        from hideflow.tasks.validate import validate

        def step(expected, leakage=0.1, **more):
            roles = dict(private=["s"], public=["x"], budget={"leakage": leakage})
            policy = Policy(name="t", source="t.csv", **roles, **more)
            ingested = ingest(workspace, policy)
            validated = validate(workspace, ingested.value.snapshot, policy)
            assert (ingested.cached, validated.cached) == expected
            assert validated.value.rows == ingested.value.rows
            return workspace.store.path(ingested.value.snapshot)

        @stage()
        def undefined(workspace):
            return Done(score=math.nan)

        @flow
        def caching():
            snapshot = step((False, False))
            step((True, True), leakage=0.2)
            step((False, False), columns={"x": {"type": "number"}})
            snapshot.unlink()
            step((False, True))
            snapshot.chmod(0o600)
            snapshot.write_bytes(b"damaged")
            step((False, True))
            for record in workspace.cache.iterdir():
                record.write_text("{")
            step((False, False))
            Path("t.csv").write_text("s,x\\na,2\\n")
            step((False, False))
            stage_module.source_sha256 = lambda: "an upgrade"
            step((False, False))
            for cached in (False, True):
                outcome = undefined(workspace)
                assert outcome.cached == cached and math.isnan(outcome.value.score)
        caching()
    """
    assert run(workspace, tmp_path, body) == ""
    states = task_states(workspace, "caching")
    assert (states.count("Completed"), states.count("Cached"), len(states)) == (13, 5, 18)


def test_only_transient_faults_retry_and_no_fault_leaves_a_cell(workspace, tmp_path):
    body = """
        import traceback
        cell = os.environ["CELL"]
        attempts = []

        @stage()
        def fail(workspace, kind):
            attempts.append(kind)
            if kind == "passing" and attempts.count(kind) > 1:
                return Done()
            try:
                raise {"bug": KeyError, "full": OSError, "passing": TimeoutError}[kind](28, cell)
            except KeyError as error:
                if kind == "input":
                    raise InputError("Column 'x', row 2.") from ValueError(cell)
                raise

        @flow
        def failing(kind):
            fail(workspace, kind)

        for kind in ("bug", "input", "passing", "full"):
            try:
                failing(kind)
            except HideflowError as error:
                assert cell not in "".join(traceback.format_exception(error))
                assert error.__context__ is None
                print(error.exit_code, error)
        assert attempts == ["bug", "input"] + ["passing"] * 2 + ["full"] * 3
    """
    bug, bad_input, full = run(workspace, tmp_path, body, CELL="PLANTED").splitlines()
    assert bug.startswith("1 Unexpected KeyError at") and "script.py:" in bug
    assert bad_input == "2 Column 'x', row 2."
    assert full.startswith("1 No space left")
    assert task_states(workspace, "failing") == ["Failed", "Failed", "Completed", "Failed"]
    stored = b"".join(file.read_bytes() for file in workspace.rglob("*") if file.is_file())
    assert b"row 2" in stored
    assert b"PLANTED" not in stored


def test_stray_settings_and_proxies_are_ignored(workspace, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as decoy:
        url = f"http://127.0.0.1:{decoy.getsockname()[1]}"
        (tmp_path / ".env").write_text(f"PREFECT_API_URL={url}\nPREFECT_API_KEY=stray\n")
        (tmp_path / "prefect.toml").write_text("[logging]\nlog_prints = true\n")
        body = """
            from prefect.settings import get_current_settings
            @stage(cache=False)
            def look(workspace):
                settings = get_current_settings()
                assert settings.api.key is None and not settings.logging.log_prints
                assert not settings.server.analytics_enabled
                return Done()
            flow(lambda: [look(workspace) for _ in range(30)], name="stray")()
        """
        elsewhere = str(tmp_path / "home")
        run(workspace, tmp_path, body, PREFECT_API_URL=url, PREFECT_HOME=elsewhere, http_proxy=url)
        assert select.select([decoy], [], [], 0)[0] == []
    assert not (tmp_path / "home").exists()
    assert task_states(workspace, "stray") == ["Completed"] * 30


def test_the_server_needs_its_credential_and_records_a_ctrl_c(workspace, tmp_path):
    with started(workspace, tmp_path, WAITING_FLOW.replace("NAME", "'stopped'")) as process:
        url, credential = process.stdout.readline().split()
        assert urlsplit(url).hostname == "127.0.0.1"
        with httpx.Client(trust_env=False, timeout=60) as client:
            assert client.post(f"{url}/flows/filter").status_code == 401
            auth = tuple(credential.split(":"))
            assert client.post(f"{url}/flows/filter", auth=auth).status_code == 200

        body = """
            flow(lambda: stage()(lambda workspace: Done())(workspace), name="guest")()
        """
        told = {"HIDEFLOW_PREFECT_API_URL": url, "HIDEFLOW_PREFECT_API_AUTH_STRING": credential}
        run(tmp_path / "guest", tmp_path, body, **told)

        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(timeout=60) == 130
        assert process.stderr.read() == ""
    assert task_states(workspace, "stopped") == ["Crashed"]
    assert task_states(workspace, "guest") == ["Completed"]


def test_a_killed_run_leaves_no_server(workspace, tmp_path):
    with started(workspace, tmp_path, WAITING_FLOW.replace("NAME", "'killed'")) as process:
        url, _ = process.stdout.readline().split()
        address = ("127.0.0.1", urlsplit(url).port)
        with socket.create_connection(address, timeout=60) as connection:
            process.kill()
            with suppress(ConnectionResetError):
                assert connection.recv(1) == b""
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(address)
