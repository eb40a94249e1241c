"""The fresh process in which one side runs. It talks to the harness through files in a folder."""

import os
import pickle
import pkgutil
import resource
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.harness.processes import cpu_seconds, descendants, memory


def cpu_so_far():
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    running = sum(map(cpu_seconds, descendants(os.getpid())))
    return time.process_time() + ended.ru_utime + ended.ru_stime + running


class Stopwatch:
    def __init__(self, marker):
        self.marker, self.walls, self.cpus, self.peak = marker, [], [], 0

    def __call__(self, work, *arguments, repeat=1, **keywords):
        """Returns `work(*arguments, **keywords)`, and keeps the best time of `repeat` calls."""
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak memory of the set-up
        self.marker.touch()
        for _ in range(repeat):
            cpu, wall = cpu_so_far(), time.perf_counter()
            result = work(*arguments, **keywords)
            self.walls.append(time.perf_counter() - wall)
            self.cpus.append(cpu_so_far() - cpu)
        self.marker.unlink()
        self.peak = memory(os.getpid(), "VmHWM")
        return result


def command(timed, cwd, status, repeat, *words):
    done = timed(subprocess.run, words, cwd=cwd, capture_output=True, text=True, repeat=repeat)
    if done.returncode != status:
        sys.exit(f"{done.stderr}{done.stdout}exit status {done.returncode}")
    timed.peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    return {"stdout": done.stdout, "stderr": done.stderr}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    function, arguments = pickle.loads((folder / "call").read_bytes())
    timed = Stopwatch(folder / "timing")
    figures = pkgutil.resolve_name(function)(timed, *arguments) or {}
    if not timed.walls:
        sys.exit(f"{function} timed nothing")
    # A NumPy scalar from one interpreter may not load in another.
    figures = {k: v.item() if hasattr(v, "item") else v for k, v in figures.items()}
    result = min(timed.walls), min(timed.cpus), timed.peak, figures
    (folder / "result").write_bytes(pickle.dumps(result))
