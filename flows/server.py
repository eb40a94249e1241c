"""The embedded Prefect server's process. It serves an inherited socket until its input closes."""

import asyncio
import fcntl
import os
import select
import socket
import sys
import threading
import time
from importlib.metadata import version
from pathlib import Path

import uvicorn

from hideflow.garbage import without_collection

SHUTDOWN_SECONDS = 15
LOG_BYTES = 1_000_000
LOG_CHECK_SECONDS = 60
# Prefect's UI bundles an analytics client. With this, a browser lets it reach no other host.
_HEADERS = [
    ("Content-Security-Policy", "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:")
]


def main() -> None:
    listener = socket.socket(fileno=int(sys.argv[1]))
    config = uvicorn.Config(
        _create_app, factory=True, log_level="error", lifespan="on", headers=_HEADERS
    )
    server = uvicorn.Server(config)
    threading.Thread(target=_stop_with_parent, args=[server], daemon=True).start()
    config.load()  # Here, because migrating needs an event loop of its own.
    server.run([listener])
    os._exit(0)  # Tearing down the interpreter takes a second and saves nothing.


def _stop_with_parent(server: uvicorn.Server) -> None:
    """The pipe closes however the parent ends, even by SIGKILL."""
    while not select.select([sys.stdin], [], [], LOG_CHECK_SECONDS)[0]:
        _limit_log()
    server.should_exit = True
    if server.started:
        time.sleep(SHUTDOWN_SECONDS)
    os._exit(1)


def _limit_log() -> None:
    log = sys.stderr.fileno()
    if os.fstat(log).st_size > LOG_BYTES:
        os.ftruncate(log, 0)
        os.lseek(log, 0, os.SEEK_SET)


def _create_app() -> object:
    with without_collection(for_good=True):
        from prefect.server.api.server import create_app

        _migrate(Path(os.environ["PREFECT_HOME"]))
        return create_app(ephemeral=sys.argv[2] != "service", final=True)


def _migrate(home: Path) -> None:
    """Migrate once for each Prefect version, and start afresh if a migration was cut short."""
    from prefect.server.database import provide_database_interface

    with (home / "migrated").open("a+") as marker:
        fcntl.flock(marker, fcntl.LOCK_EX)
        marker.seek(0)
        migrated = marker.read()
        if migrated == version("prefect") and (home / "prefect.db").exists():
            return
        if not migrated:
            for file in home.glob("prefect.db*"):
                file.unlink()
        marker.truncate(0)
        asyncio.run(provide_database_interface().create_db())
        marker.write(version("prefect"))


if __name__ == "__main__":
    main()
