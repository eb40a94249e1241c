"""Runs the release flow for a test, in one long-lived process with one embedded server."""

import json
import sys
from pathlib import Path

from hideflow.errors import HideflowError
from hideflow.flows.runtime import prefect_runtime
from hideflow.workspace import Workspace

if __name__ == "__main__":
    with prefect_runtime(Workspace(sys.argv[1])) as runtime:
        from hideflow.flows.release import release_flow

        runtime.wait_until_ready()
        for line in sys.stdin:
            folder = Path(line.strip())
            try:
                answer = release_flow(
                    folder / "policy.toml", folder / ".hideflow"
                ).model_dump_json()
            except HideflowError as error:
                answer = json.dumps({"status": "error", "reason": str(error)})
            print(answer, flush=True)
