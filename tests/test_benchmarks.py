"""The benchmark harness measures, limits and reports what it should."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the harness reads /proc")

SUITE = '''
"""A suite with known answers."""
import subprocess, sys, time
from benchmarks.harness import Call, Command, Comparison

def burn(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until:
        pass

def work(timed, seconds, megabytes=0):
    burn(0.2), b"x" * 200_000_000
    timed(lambda: (b"x" * megabytes * 10**6, burn(seconds)))
    return {"answer": 42, "stages": {"all": seconds}}

def endless(timed, note):
    child = subprocess.Popen(["sleep", "100"], start_new_session=True)
    open(note, "w").write(str(child.pid))
    timed(burn, 100)

def greedy(timed):
    timed(lambda: (b"x" * 100_000_000, time.sleep(100)))

def broken(timed):
    raise ValueError("no luck")

def comparisons(bench):
    yield Comparison("even", 1, "row", Call(work, 0.02), {"slow": Call(work, 0.2)})
    yield Comparison("even", 2, "rows", Call(work, 0.2, 60), {"quick": Call(work, 0.02)})
    child = f"import {__name__} as m; held = b'x' * 80_000_000; m.burn(0.2); print('said')"
    command = Command(sys.executable, "-c", child, figures=lambda out, _: {"it": out.strip()})
    yield Comparison("child", 1, "row", command, {
        "endless": Call(endless, str(bench.data / "pid"), seconds=0.2),
        "greedy": Call(greedy, gigabytes=0.05),
        "absent": Call(work, 1, needs="no_such_peer"),
        "broken": Call(broken),
    })
    yield Comparison("data", 1, "row", Call(work, bench.data / "absent.csv"))
'''


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy of the harness, with one suite."""
    folder = tmp_path_factory.mktemp("benchmarks")
    shutil.copytree(Path(__file__).parents[1] / "benchmarks", folder / "benchmarks")
    (folder / "benchmarks/suites/known.py").write_text(SUITE)
    return folder


def benchmarks(checkout, *options):
    words = [sys.executable, "-m", "benchmarks", "known", "--cpu", "--data", ".", *options]
    return subprocess.run(words, cwd=checkout, capture_output=True, text=True)


@pytest.fixture(scope="module")
def done(checkout):
    return benchmarks(checkout)


@pytest.fixture(scope="module")
def rows(done):
    """By the side that each stands against, or else by its work."""
    lines = [line for line in done.stdout.splitlines() if line.startswith("| ")]
    header, *cells = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return {row[4] or row[0]: dict(zip(header, row, strict=True)) for row in cells}


def cpu_and_megabytes(cell):
    return map(float, re.search(r"([\d.]+) s CPU, (\d+) MB", cell).groups())


def test_set_up_counts_in_neither_time_nor_memory(rows):
    cpu, megabytes = cpu_and_megabytes(rows["slow"]["hideflow"])
    assert 0.02 <= cpu < 0.2 and megabytes < 60
    cpu, megabytes = cpu_and_megabytes(rows["quick"]["hideflow"])
    assert cpu >= 0.2 and 60 < megabytes < 150


def test_a_command_is_measured_and_read(rows):
    cpu, megabytes = cpu_and_megabytes(rows["endless"]["hideflow"])
    assert cpu >= 0.2 and 80 < megabytes < 160
    assert rows["endless"]["Notes"] == "it said"


def test_only_missed_goals_are_marked(rows):
    assert "missed" not in rows["slow"]["Ratio"] and "answer 42" in rows["slow"]["Notes"]
    assert "missed 2x" in rows["quick"]["Ratio"] and "for 2x, missed" in rows["quick"]["Growth"]
    assert "all 0.2 s (**10x for 2x, missed**)" in rows["quick"]["Notes"]


def test_limits_end_a_side_and_its_children(rows, checkout):
    assert re.fullmatch(r"over [\d.]+x: unfinished", rows["endless"]["Ratio"])
    assert rows["greedy"]["Theirs"].startswith("over 0.05 GB")
    child = Path("/proc", (checkout / "pid").read_text(), "stat")
    assert not child.exists() or child.read_text().split()[2] == "Z"


def test_what_is_missing_is_skipped_and_a_crash_fails_the_run(rows, done, checkout):
    assert rows["absent"]["Theirs"] == "skipped: no no_such_peer in --peers"
    assert rows["data"]["hideflow"] == "skipped: no absent.csv in --data"
    assert rows["broken"]["Notes"] == "broken: ValueError: no luck"
    assert done.returncode == 1
    assert benchmarks(checkout, "--only", "data").returncode == 0
