"""Runs one side in a fresh process, within its limits."""

import os
import pickle
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Command, MissingError
from benchmarks.harness.processes import cpu_seconds, descendants, memory

ROOT = Path(__file__).parents[2]
SET_UP_SECONDS = 600
POLL_SECONDS = 0.05


class CrashError(Exception):
    """The message is the end of what the side printed."""


@dataclass(frozen=True)
class Measurement:
    wall: float
    cpu: float
    peak: int
    figures: dict = field(default_factory=dict)
    stopped: str | None = None  # the limit that ended it

    def seconds(self, bench):
        return self.cpu if bench.cpu else self.wall


@cache
def interpreter(module, peers):
    if module is None:
        return sys.executable
    probe = f"import importlib.util as u; raise SystemExit(u.find_spec({module!r}) is None)"
    for python in (sys.executable, *peers):
        if subprocess.run([python, "-c", probe]).returncode == 0:
            return python
    raise MissingError(f"no {module} in --peers")


def measure(side, bench):
    for path in side.arguments:
        if isinstance(path, Path) and path.is_relative_to(bench.data):
            bench.need(path)
    python = interpreter(side.needs, bench.peers)
    with TemporaryDirectory() as name, Path(name, "output").open("w") as output:
        folder = Path(name)
        (folder / "call").write_bytes(pickle.dumps((side.function, side.arguments)))
        process = subprocess.Popen(
            [python, "-m", "benchmarks.harness.worker", folder],
            cwd=ROOT,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            seen = watch(process, folder / "timing", side, bench)
        finally:
            end(process)
        if seen.stopped:
            return seen
        if process.returncode:
            printed = (folder / "output").read_text(errors="replace")[-3000:].strip()
            raise CrashError(printed or f"exit status {process.returncode}")
        wall, cpu, peak, figures = pickle.loads((folder / "result").read_bytes())
    if isinstance(side, Command):
        figures = side.figures(figures["stdout"], figures["stderr"]) if side.figures else {}
    return Measurement(wall, cpu, max(peak, seen.peak), figures)


def watch(process, marker, side, bench):
    """Samples the side until it ends or passes a limit. Times are lower bounds."""
    launched, began, seen = time.perf_counter(), None, Measurement(0, 0, 0)
    own = [] if isinstance(side, Command) else [process.pid]
    while process.poll() is None:
        timing, family = marker.exists(), own + descendants(process.pid)
        wall, cpu = time.perf_counter(), sum(map(cpu_seconds, family))
        held = sum(map(memory, family))
        if timing:
            began = began or (wall, cpu)
            seen = Measurement(wall - began[0], cpu - began[1], max(seen.peak, held))
        if held > side.gigabytes * 1e9:
            return Measurement(seen.wall, seen.cpu, held, stopped=f"over {side.gigabytes:g} GB")
        if seen.seconds(bench) > side.seconds:
            return Measurement(seen.wall, seen.cpu, seen.peak, stopped="unfinished")
        if wall - launched > SET_UP_SECONDS + 10 * side.seconds:
            raise CrashError("it hung")
        time.sleep(POLL_SECONDS)
    return seen


def end(process):
    """A server may have left the side's process group, so descendants are ended one by one."""
    for pid in [*descendants(process.pid), -process.pid]:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    process.wait()
