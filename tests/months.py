"""Runs the release flow for a test, in one long-lived process with one embedded server.

Each line is a folder with a policy. An empty one asks how to reach the server.
"""

import json
import os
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
            if not line.strip():
                names = ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING")
                print(json.dumps({f"HIDEFLOW_{n}": os.environ[n] for n in names}), flush=True)
                continue
            folder = Path(line.strip())
            try:
                answer = release_flow(
                    folder / "policy.toml", folder / ".hideflow"
                ).model_dump_json()
            except HideflowError as error:
                answer = json.dumps({"status": "error", "reason": str(error)})
            print(answer, flush=True)
