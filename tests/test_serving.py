"""One real `hideflow serve`, with its server and a webhook, shared by tests that run in order."""

import json
import os
import signal
import stat
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from uuid import uuid4

import httpx
import pytest

from hideflow.census import census

BIN = Path(sys.executable).parent
PREFECT_FILE = Path(__file__).parents[1] / "deployments" / "prefect.yaml"
CELL, SECRET = "PLANTED-CELL", "SECRET-TOKEN"
POLICY = """
name = "{name}"
source = "{source}"
id = "record"
private = ["income"]
public = ["sex", "education", "marital-status"]
budget = {{ leakage = 0.15 }}
notify = {{ webhook_env = "HOOK" }}
"""
NARROW_DOMAIN = 'columns.sex.domain = ["F", "M"]\n'
SECTIONS = {
    "watched": 'trigger = { path = "incoming", settle_seconds = 1 }',
    "evented": NARROW_DOMAIN + 'trigger = { event = "table.updated", settle_seconds = 1 }',
    "timed": """schedule = { cron = "* * * * *", timezone = "Asia/Kolkata" }
trigger = { event = "table.unused", settle_seconds = 1 }""",
}


def until(condition):
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return found


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.send_response(503 if body["policy"] == "timed" else 204)
        self.end_headers()


class Site:
    is_paused = False

    def __init__(self, folder, hook):
        self.folder, self.bodies, self.workspace = folder, hook.bodies, folder / "workspace"
        self.source, self.log = folder / "incoming" / "t.csv", folder / "serve.log"
        self.environment = os.environ | {
            "HOOK": f"http://127.0.0.1:{hook.server_port}/{SECRET}",
            "HIDEFLOW_WORKSPACE": str(self.workspace),
            "no_proxy": "127.0.0.1",
        }
        self.table = census(1500)[["record", "income", "sex", "education", "marital-status"]]
        self.source.parent.mkdir()
        self.table.assign(sex=CELL).to_csv(folder / "evented.csv", index=False)
        (folder / "timed.csv").write_text(f"{','.join(self.table)}\n1,{CELL}\n")
        for name, sections in SECTIONS.items():
            source = self.source if name == "watched" else f"{name}.csv"
            (folder / f"{name}.toml").write_text(POLICY.format(name=name, source=source) + sections)

    def launch(self, program, *arguments, stdout=subprocess.PIPE, stderr=None, **environment):
        return subprocess.Popen(
            [BIN / program, *arguments],
            cwd=self.folder,
            env=self.environment | environment,
            stdout=stdout,
            stderr=stderr,
            text=True,
        )

    def serve(self, *names):
        with self.log.open("a") as log:
            files = [f"{name}.toml" for name in names]
            self.process = self.launch("hideflow", "serve", *files, "--json", stderr=log)
        with self.process.stdout as output:
            self.connection = Path(json.loads(output.readline())["connection"])
        lines = self.connection.read_text().splitlines()
        self.settings = dict(line.removeprefix("export ").split("=") for line in lines)
        self.url = self.settings["PREFECT_API_URL"]

    def prefect(self, *arguments, **environment):
        environment |= self.settings | {"PREFECT_HOME": str(self.folder / "team")}
        process = self.launch("prefect", *arguments, stderr=subprocess.STDOUT, **environment)
        output = process.communicate(timeout=400)[0]
        assert process.returncode == 0, output
        return output

    def api(self, path, body=None):
        auth = tuple(self.settings["PREFECT_API_AUTH_STRING"].split(":"))
        reply = httpx.post(self.url + path, json=body, auth=auth, timeout=60, trust_env=False)
        return reply.raise_for_status().content and reply.json()

    def deployments(self):
        return {each["name"]: each["id"] for each in self.api("/deployments/filter")}

    def queue(self, name, **body):
        return self.api(f"/deployments/{self.deployments()[name]}/create_flow_run", body)

    def runs(self, name, state=None):
        log = self.log.read_text()
        assert self.process.poll() is None and "Unexpected" not in log, log
        if "timed: started" in log and not self.is_paused:  # or each minute would cost a run
            self.api(f"/deployments/{self.deployments()['timed']}/pause_deployment")
            self.is_paused = True
        runs = self.api("/flow_runs/filter", {"deployments": {"name": {"any_": [name]}}})
        return [run for run in runs if state in (None, run["state_name"])]

    def heard(self, run):
        return [body for body in self.bodies if body["run"] == run["id"]]

    def children(self):
        pid = self.process.pid
        return [int(n) for n in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with HTTPServer(("127.0.0.1", 0), Hook) as hook:
        hook.bodies = []
        threading.Thread(target=hook.serve_forever, daemon=True).start()
        site = Site(tmp_path_factory.mktemp("site"), hook)
        try:
            site.serve(*SECTIONS)
            yield site
        finally:
            site.process.terminate()
            site.process.wait()
            hook.shutdown()


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def test_the_server_is_private_and_a_workspace_has_one_service(site):
    address = httpx.URL(site.url)
    assert address.host == "127.0.0.1"
    assert stat.S_IMODE(site.connection.stat().st_mode) == 0o600
    with httpx.Client(trust_env=False, timeout=60, follow_redirects=True) as client:
        assert client.post(f"{site.url}/flow_runs/filter").status_code == 401
        page = client.get(address.join("/"))
    assert "<title>Prefect Server" in page.text
    assert page.headers["Content-Security-Policy"].startswith("default-src 'self'")
    second = site.launch("hideflow", "serve", "watched.toml", "--json")
    assert "is being served" in second.communicate()[0] and second.returncode == 2
    assert site.connection.exists()


@linux_only
def test_events_wait_for_a_whole_file_and_merge_into_one_blocked_run(site):
    with site.source.open("w") as arriving, (site.folder / "evented.csv").open("a"):
        arriving.write("record,inc")
        arriving.flush()
        site.prefect("event", "emit", "table.updated", "--resource-id", "table")
        event = {"event": "table.updated", "resource": {"prefect.resource.id": "table"}}
        site.api("/events", [event | {"id": str(uuid4()), "occurred": str(datetime.now(UTC))}])
        until(lambda: len(site.runs("evented", "Scheduled") + site.runs("evented", "Late")) == 2)
        until(lambda: "evented: waiting" in site.log.read_text())
        assert site.runs("watched") == []
        site.source.unlink()
    [run] = until(lambda: site.runs("evented", "Blocked"))
    assert run["state_type"] == "FAILED"
    assert len(site.runs("evented", "Merged")) == 1
    [body] = until(lambda: site.heard(run))
    assert body["status"] == "blocked" and "'sex'" in body["detail"]


def test_a_new_file_is_published_and_a_run_that_a_writer_overtakes_is_repeated(site):
    site.table[:1000].to_csv(site.source, index=False)
    until(lambda: "watched: started" in site.log.read_text())
    site.table.to_csv(site.source, index=False)
    [run] = until(lambda: site.runs("watched", "Published"))
    assert run["state"]["message"] == "watched-0001"
    assert len(site.runs("watched", "Cancelled")) == 1
    [release] = site.workspace.glob("releases/watched/*/*.csv")
    assert len(release.read_text().splitlines()) == 1501


def test_run_works_beside_the_service_and_the_sections_change_no_release(site):
    plain = POLICY.format(name="watched", source=site.source).partition("notify")[0]
    (site.folder / "plain.toml").write_text(plain)
    result = json.loads(site.launch("hideflow", "run", "plain.toml", "--json").communicate()[0])
    assert (result["status"], result["id"]) == ("unchanged", "watched-0001")


def test_a_worker_runs_the_shipped_deployment(site):
    site.api("/work_pools/", {"name": "hideflow", "type": "process"})
    policy = str(site.folder / "evented.toml")
    site.prefect("deploy", "--prefect-file", PREFECT_FILE, "--all", HIDEFLOW_POLICY=policy)
    site.queue("release")
    output = site.prefect("worker", "start", "--pool", "hideflow", "--run-once")
    [run] = site.runs("release", "Blocked")
    assert [body["status"] for body in site.heard(run)] == ["blocked"]
    # The worker's settings apply: by default it sends logs, which the service does not.
    assert site.api("/logs/filter", {"logs": {"flow_run_id": {"any_": [run["id"]]}}})
    assert CELL not in output and SECRET not in output


def test_a_scheduled_run_fails_for_its_own_reason_though_the_webhook_is_down(site):
    run = until(lambda: site.runs("timed", "Failed"))[0]
    assert run["auto_scheduled"] and "too few cells" in run["state"]["message"]
    until(lambda: [body["status"] for body in site.heard(run)] == ["failed"] * 3)
    until(lambda: "was not notified (status 503)" in site.log.read_text())


def test_serve_uses_a_server_that_it_is_given(site):
    trigger = 'trigger = { path = "timed.csv", settle_seconds = 1 }'
    (site.folder / "guest.toml").write_text(
        POLICY.format(name="guest", source="timed.csv") + trigger
    )
    told = {f"HIDEFLOW_{name}": value for name, value in site.settings.items()}
    with site.launch("hideflow", "serve", "guest.toml", "--workspace", "guest", **told) as guest:
        try:
            [run] = until(lambda: site.runs("guest", "Failed"))
            until(lambda: site.heard(run))
        finally:
            guest.terminate()
    assert guest.returncode == 0 and set(SECTIONS) < set(site.deployments())
    assert not (site.folder / "guest" / "service" / "prefect.db").exists()


def test_other_parameters_are_refused(site):
    site.queue("evented", parameters={"policy_file": str(site.folder / "watched.toml")})
    [run] = until(lambda: site.runs("evented", "Cancelled"))
    assert run["run_count"] == 0 and "parameters" in run["state"]["message"]


@linux_only
def test_the_service_outlives_a_killed_run(site):
    run = site.queue("evented")
    until(lambda: site.runs("evented", "Pending") and len(site.children()) == 2)
    os.kill(site.children()[-1], signal.SIGKILL)
    assert until(lambda: site.heard(run))[0]["status"] == "failed"
    assert [each["id"] for each in site.runs("evented", "Crashed")] == [run["id"]]


@linux_only
def test_sigterm_leaves_nothing_and_a_restart_catches_up(site):
    site.queue("evented")
    until(lambda: site.runs("evented", "Pending") and len(site.children()) == 2)
    children = site.children()
    site.process.terminate()
    assert site.process.wait(timeout=120) == 0
    assert not any(Path(f"/proc/{child}").exists() for child in children)
    assert not site.connection.exists() and "Traceback" not in site.log.read_text()

    site.source.write_text("record,sex\n1,F\n")
    site.serve("watched", "evented")
    assert "timed" not in site.deployments()
    [run] = until(lambda: site.runs("watched", "Failed"))
    assert "which the table lacks" in run["state"]["message"]
    until(lambda: len(site.runs("evented", "Blocked")) == 2)


def test_no_cell_or_secret_is_recorded(site):
    site.process.send_signal(signal.SIGINT)
    assert site.process.wait(timeout=120) == 0
    files = [site.log, *site.workspace.glob("service/*.*")]
    recorded = b"".join(map(Path.read_bytes, files)) + json.dumps(site.bodies).encode()
    assert b"too few cells" in (site.workspace / "service" / "prefect.db").read_bytes()
    assert CELL.encode() not in recorded
    kept = b"".join(file.read_bytes() for file in site.workspace.rglob("*") if file.is_file())
    assert SECRET.encode() not in recorded + kept
