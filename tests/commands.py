"""Ways for a test to give the `hideflow` command, quicker than starting it.

Run as a script, this loads all that a run needs, then forks a process for each command.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hideflow.cli import main


def run_policy(worker, folder):
    """The result of the release flow on the folder's `policy.toml`."""
    return _ask(worker, folder)


def server_of(worker):
    """The variables with which a command uses the worker's server."""
    return _ask(worker, "")


def in_process(capsys):
    """For commands that need no Prefect. The function gives what `--json` printed."""

    def hideflow(*arguments, code=0):
        status, printed = main([*map(str, arguments), "--json"]), capsys.readouterr()
        assert status == code, printed
        return json.loads(printed.out)

    return hideflow


@dataclass
class Done:
    code: int
    stdout: str
    stderr: str


class Forking:
    """Each command gets a process of its own, on the worker's server."""

    def __init__(self, worker):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = subprocess.Popen([sys.executable, __file__], **pipes)
        self._server = server_of(worker)
        self.prefect_home = Path(worker.args[-1]) / "prefect"

    def __call__(self, folder, *arguments, kill_after=None):
        """`kill_after` is the start of a line of progress."""
        environment = os.environ | self._server
        request = [str(folder), [*map(str, arguments)], environment, kill_after]
        return Done(*_ask(self._process, json.dumps(request)))


forking = cache(Forking)


def _ask(process, line):
    print(line, file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def _load():
    from hideflow.flows.runtime import prefect_runtime
    from hideflow.workspace import Workspace

    os.environ["HIDEFLOW_PREFECT_API_URL"] = "http://127.0.0.1/api"  # nothing is sent to it
    with tempfile.TemporaryDirectory() as home, prefect_runtime(Workspace(home)):
        import hideflow.flows.reproduce  # noqa: F401
        from hideflow.flows.warm_up import warm_up

        warm_up()


def _fork(folder, arguments, environment, kill_after):
    reading, writing = os.pipe()
    with tempfile.TemporaryFile("w+") as output:
        if not (child := os.fork()):
            os.dup2(output.fileno(), sys.stdout.fileno())
            os.dup2(writing, sys.stderr.fileno())
            os.chdir(folder)
            os.environ.clear()
            os.environ.update(environment)
            code = main(arguments)
            sys.stdout.flush()
            os._exit(code)
        os.close(writing)
        errors = ""
        with os.fdopen(reading) as lines:
            for line in lines:
                errors += line
                if kill_after and line.startswith(kill_after):
                    os.kill(child, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        output.seek(0)
        return code, output.read(), errors


if __name__ == "__main__":
    _load()
    for request in sys.stdin:
        print(json.dumps(_fork(*json.loads(request))), flush=True)
