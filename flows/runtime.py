"""Prefect, set up for one command: private, quiet, and with a server that ends with the command.

Prefect reads its settings when it is first imported, so enter `prefect_runtime` before importing
any flow or task.
"""

import json
import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

from hideflow.errors import HideflowError
from hideflow.garbage import without_collection
from hideflow.workspace import Workspace, durable

STARTUP_SECONDS = 180
DRAIN_SECONDS = 10
_LOOPBACK = "127.0.0.1"

_SETTINGS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
    "PREFECT_LOGGING_TO_API_ENABLED": "false",
    "PREFECT_RESULTS_DEFAULT_SERIALIZER": "json",
}
_SERVER_SETTINGS = {
    "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": "",
    "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
}
_ONE_RUN_SETTINGS = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
    "PREFECT_SERVER_EVENTS_STREAM_OUT_ENABLED": "false",
    # With room in its batch, the recorder takes each event at once and writes the rest on exit.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "10000",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "2",
}
_SERVICE_SETTINGS = {
    "PREFECT_SERVER_UI_API_URL": "/api",
    "PREFECT_SERVER_UI_STATIC_DIRECTORY": "ui",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
    "PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD": "P90D",
}
_SILENT_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"none": {"class": "logging.NullHandler"}},
    "loggers": {
        name: {"handlers": ["none"], "propagate": False}
        for name in ("prefect", "prefect.extra", "EventsWorker", "websockets")
    },
}


@dataclass(frozen=True)
class Runtime:
    api_url: str
    server_log: Path | None = None
    server: subprocess.Popen[bytes] | None = None

    def wait_until_ready(self) -> None:
        """Call this just before the flow, so that the server boots during all earlier work."""
        import httpx
        from prefect.client.orchestration import get_client

        settings = {"timeout": STARTUP_SECONDS}
        try:
            with get_client(httpx_settings=settings, sync_client=True) as client:
                client.api_version()
        except httpx.HTTPError as error:
            fix = (
                f"See {self.server_log}. Deleting its folder loses only Prefect's run history."
                if self.server_log
                else "Check HIDEFLOW_PREFECT_API_URL and HIDEFLOW_PREFECT_API_AUTH_STRING."
            )
            problem = f"The Prefect server did not answer ({type(error).__name__})."
            raise HideflowError(f"{problem} {fix}") from None


def given_server() -> str | None:
    return os.environ.get("HIDEFLOW_PREFECT_API_URL")


def service_home(workspace: Workspace) -> Path:
    """Apart from the home of single runs, whose servers come and go while the service is up."""
    return workspace.root / "service"


@contextmanager
def prefect_runtime(workspace: Workspace, *, service: bool = False) -> Iterator[Runtime]:
    """A service's server also schedules, reacts to events and serves the UI."""
    home = durable.make_folder(service_home(workspace) if service else workspace.prefect_home)
    durable.write(home / "logging.yml", json.dumps(_SILENT_LOGGING).encode())
    with ExitStack() as stack:
        stack.enter_context(_private_environment(home))
        if url := given_server():
            runtime = Runtime(url)
            for name in ("PREFECT_API_AUTH_STRING", "PREFECT_API_KEY"):
                if credential := os.environ.get(f"HIDEFLOW_{name}"):
                    os.environ[name] = credential
        else:
            os.environ["PREFECT_API_AUTH_STRING"] = f"hideflow:{secrets.token_urlsafe(32)}"
            runtime = stack.enter_context(_embedded_server(home, service))
        os.environ["PREFECT_API_URL"] = runtime.api_url

        # Prefect reads .env, prefect.toml and pyproject.toml from the working directory.
        with chdir(home), without_collection(for_good=True):
            from prefect.context import SettingsContext
            from prefect.events.worker import EventsWorker
            from prefect.settings import Profile, Settings

            settings = SettingsContext(profile=Profile(name="hideflow"), settings=Settings())
        stack.enter_context(settings)
        # Task states travel as events, which a background thread may still hold.
        stack.callback(EventsWorker.drain_all, timeout=DRAIN_SECONDS)
        yield runtime


@contextmanager
def _private_environment(home: Path) -> Iterator[None]:
    before = dict(os.environ)
    for name in before:
        if name.upper().startswith("PREFECT_"):
            del os.environ[name]
    unproxied = f"{_LOOPBACK},{before.get('no_proxy') or before.get('NO_PROXY', '')}".rstrip(",")
    os.environ.update(_SETTINGS, PREFECT_HOME=str(home), no_proxy=unproxied, NO_PROXY=unproxied)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


@contextmanager
def _embedded_server(home: Path, service: bool) -> Iterator[Runtime]:
    settings = _SERVER_SETTINGS | (_SERVICE_SETTINGS if service else _ONE_RUN_SETTINGS)
    log_path = home / "server.log"
    credential = {"PREFECT_SERVER_API_AUTH_STRING": os.environ["PREFECT_API_AUTH_STRING"]}
    # Listening before the server exists means that no one else can take the port, and that
    # early requests wait in line.
    with socket.create_server((_LOOPBACK, 0)) as listener, log_path.open("wb") as log:
        url = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/api"
        arguments = [str(listener.fileno()), "service" if service else "run"]
        process = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("server.py"), *arguments],
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            cwd=home,
            env={**os.environ, **settings, **credential},
            start_new_session=True,  # Ctrl-C must not stop it before it has recorded the run.
        )
    try:
        yield Runtime(url, log_path, process)
    finally:
        process.communicate()
