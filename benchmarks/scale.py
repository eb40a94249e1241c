"""`hideflow run` on generated tables of ten columns: time and peak memory, by size and by stage.

Memory is the most that the command and its Prefect server held at once, sampled from /proc.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyarrow import csv

from hideflow.census import census

HIDEFLOW = Path(sys.executable).with_name("hideflow")
BATCH = 250_000
POLICY = """
name = "people"
source = "people.csv"
id = "record"
private = ["income"]
public = ["age", "sex", "education", "marital-status", "occupation", "hours", "region", "home"]
[budget]
leakage = 0.05
[columns.age]
bins = 5
[columns.hours]
bins = 4
"""


def generate(path, start, stop):
    """Adds these records to the file."""
    with path.open("ab") as file:
        for first in range(start, stop, BATCH):
            frame = census(min(BATCH, stop - first), seed=first)
            frame["record"] += first
            owns = np.random.default_rng([1, first]).random(len(frame)) < frame["age"] / 80
            frame["home"] = np.where(owns, "owned", "rented")
            options = csv.WriteOptions(include_header=first == 0)
            csv.write_csv(pa.Table.from_pandas(frame), file, options)


def resident(pid):
    """Bytes, with those of its descendants."""
    total = 0
    with suppress(OSError):
        total += int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(map(resident, children.read_text().split()))
    return total


def run(folder, name):
    before, started, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter(), 0
    command = [HIDEFLOW, "run", "people.toml", "--json", "--workspace", "workspace"]
    with (folder / "result").open("w") as result:
        process = subprocess.Popen(command, cwd=folder, stdout=result)
        while process.poll() is None:
            peak = max(peak, resident(process.pid))
            time.sleep(0.05)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    found = json.loads((folder / "result").read_text())
    if found.get("status") != "published":
        sys.exit(f"{name}: {found}")
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(
        f"{name}: {wall:.0f} s, {cpu:.0f} s of CPU, {peak / 1e9:.2f} GB; leakage "
        f"{found['leakage']:.4f}, distortion {found['distortion']:.4f}",
        flush=True,
    )
    return wall


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument(
        "--month", action="store_true", help="then add 5%% more rows, and run again"
    )
    options, times = parser.parse_args(), []
    for rows in options.rows:
        with TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "people.toml").write_text(POLICY)
            generate(folder / "people.csv", 0, rows)
            times.append(run(folder, f"{rows:,} rows"))
            if options.month:
                generate(folder / "people.csv", rows, rows + rows // 20)
                run(folder, f"{rows // 20:,} more")
    if len(times) > 1:
        print(f"{options.rows[-1] / options.rows[0]:g}x rows: {times[-1] / times[0]:.1f}x the time")
