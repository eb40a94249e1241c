"""The process of one served run. It stops when its input closes, however the service ends."""

import os
import signal
import sys
import threading
import time
from contextlib import suppress
from uuid import UUID

from hideflow.flows.log import log_to_stderr
from hideflow.garbage import without_collection

GRACE_SECONDS = 15


def main() -> None:
    has_begun = threading.Event()
    threading.Thread(target=_stop_with_service, args=[has_begun], daemon=True).start()
    with without_collection(for_good=True):
        from prefect.client.orchestration import get_client
        from prefect.flow_engine import run_flow

        from hideflow.flows.unattended import served_flow

    log_to_stderr("    %(message)s")
    with get_client(sync_client=True) as client:
        run = client.read_flow_run(UUID(sys.argv[1]))
    has_begun.set()
    run_flow(served_flow, flow_run=run, return_type="state")


def _stop_with_service(has_begun: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)
    if has_begun.is_set():  # Let it record its end. Before that, an interrupt only breaks imports.
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(GRACE_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
