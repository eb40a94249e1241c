"""A Prefect server that outlasts the commands that are timed on it."""

import os
import secrets
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

from benchmarks.harness import HIDEFLOW

QUIET = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
}


def env(settings):
    unset = [name for name in os.environ if name.startswith(("PREFECT_", "HIDEFLOW_"))]
    flags = [f"--unset={name}" for name in (*unset, "PYTHONDONTWRITEBYTECODE")]
    return ["env", *flags, *(f"{name}={value}" for name, value in settings.items())]


@contextmanager
def running_server(home):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    url, credential = f"http://127.0.0.1:{port}/api", f"bench:{secrets.token_hex()}"
    settings = QUIET | {"PREFECT_HOME": home, "PREFECT_SERVER_API_AUTH_STRING": credential}
    words = ["server", "start", "--host", "127.0.0.1", "--port", port, "--no-ui"]
    command = [*env(settings | {"PREFECT_API_URL": url}), HIDEFLOW.with_name("prefect"), *words]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(httpx.HTTPError):
                    httpx.get(f"{url}/health", trust_env=False).raise_for_status()
                    break
                time.sleep(0.5)
            yield {"PREFECT_API_URL": url, "PREFECT_API_AUTH_STRING": credential}
        finally:
            process.terminate()
