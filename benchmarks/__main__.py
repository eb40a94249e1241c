"""Runs timing suites and quality studies, and prints Markdown."""

import argparse
import importlib
import os
import pkgutil
import platform
import re
import signal
import sys
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import studies, suites
from benchmarks.harness import Bench, MissingError
from benchmarks.harness.compare import Comparer
from benchmarks.harness.markdown import show
from benchmarks.harness.measure import ROOT


def modules(package):
    return {m.name: f"{package.__name__}.{m.name}" for m in pkgutil.iter_modules(package.__path__)}


def hardware():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{gigabytes:.0f} GB, Python {platform.python_version()}."
    )


def results(module, bench, comparer):
    yield module.__doc__.strip()
    if hasattr(module, "study"):
        yield from module.study(bench)
        return
    for comparison in module.comparisons(bench):
        if bench.wants(comparison.name):
            yield from comparer.rows(comparison)


def run(name, options):
    """Whether the suite or study ran without a crash."""
    peers = options.peers or sorted(ROOT.glob(".peers/*/bin/python"))
    with TemporaryDirectory() as scratch:
        peers = tuple(python.absolute() for python in peers)
        bench = Bench(options.data.absolute(), Path(scratch), peers, options.only, options.cpu)
        comparer = Comparer(bench)
        show([f"## {name.rpartition('.')[2]}"])
        try:
            show(results(importlib.import_module(name), bench, comparer))
        except MissingError as missing:
            show([f"The rest is skipped: {missing}."])
        except Exception as crash:
            traceback.print_exc()
            show([f"**Crashed:** {crash!r}"])
            return False
    return not comparer.failed


def main(arguments=None):
    timings, others = modules(suites), modules(studies)
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog=f"Suites: {', '.join(timings)}. Studies: {', '.join(others)}.",
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="suites or studies; by default, every suite")
    add("--all", action="store_true", help="every suite and every study")
    add("--data", type=Path, default=Path("data"), metavar="DIR", help="the public data sets")
    add("--peers", type=Path, action="append", metavar="PYTHON", help="may be repeated")
    add("--only", default="", metavar="TEXT", help="only work whose name holds this")
    add("--cpu", action="store_true", help="judge by CPU time, on a busy machine")
    options = parser.parse_args(arguments)
    if unknown := set(options.names) - {*timings, *others}:
        parser.error(f"no {', '.join(sorted(unknown))}. {parser.epilog}")
    chosen = [kind[name] for name in options.names for kind in (timings, others) if name in kind]
    if options.all or not chosen:
        chosen = [*timings.values(), *(others.values() if options.all else ())]
    clock = "CPU" if options.cpu else "wall"
    print(f"{hardware()} A ratio is their {clock} time over ours.")
    crashes = [name for name in chosen if not run(name, options)]
    return 1 if crashes else 0


if __name__ == "__main__":
    # Sides run in sessions of their own, so they end only if this process unwinds.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(main())
