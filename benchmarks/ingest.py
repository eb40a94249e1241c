"""Reading, storing and validating a large table of ten columns: time, peak memory and growth.

Each measurement has a process of its own. Imports are not timed, but count towards memory.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CODES = (2, 5, 9, 40, 300, 3000)
GENERATE = """
COPY (
    SELECT 'P' || lpad(((i * 7919) % {rows})::VARCHAR, 8, '0') AS id,
        DATE '1950-01-01' + (hash(i, 'born') % 20000)::INTEGER AS born,
        ((hash(i, 'pay') % 9000000) / 100)::DECIMAL(9, 2) AS pay,
        nullif(hash(i, 'hours') % 60, 0)::INTEGER AS hours,
        {codes}
    FROM range({rows}) AS numbers(i)
) TO '{path}'
"""
SETTINGS = {
    "id": "id",
    "private": ["code2"],
    "public": ["born", "pay", "hours", *(f"code{size}" for size in CODES[1:])],
    "budget": {"leakage": 0.1},
    "columns": {
        "born": {"type": "date"},
        "pay": {"type": "number", "checks": {"min": 0}},
        "hours": {"type": "number", "checks": {"max": 60, "max_missing": 0.05}},
        "code5": {"domain": [f"kind {number}" for number in range(5)]},
        "code300": {"checks": {"pattern": r"kind \d+"}},
    },
}


def generate(path, rows):
    import duckdb

    codes = ", ".join(f"'kind ' || (hash(i, {n}) % {n}) AS code{n}" for n in CODES)
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(GENERATE.format(rows=rows, codes=codes, path=path))


def measure(source):
    import great_expectations  # noqa: F401

    from hideflow.policy.protection import Protection
    from hideflow.policy.reading import ReadOptions
    from hideflow.policy.roles import Wanted
    from hideflow.sources.digests import parts_sha256
    from hideflow.sources.snapshot import load
    from hideflow.sources.stored import read_encoded, write_snapshot
    from hideflow.validation import validate

    def clocks():
        return time.perf_counter(), time.process_time()

    protection, stored = Protection(**SETTINGS), source.with_name("snapshot")
    times = [clocks()]
    parts_sha256([source])
    write_snapshot(
        load(source, ReadOptions(), Wanted.of(protection), source.parent).encoded, stored
    )
    times.append(clocks())
    assert validate(read_encoded(stored), protection).success
    times.append(clocks())
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    print(json.dumps([times, int(peak) * 1024]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--formats", nargs="+", default=["csv", "parquet"])
    parser.add_argument("--cpu", action="store_true", help="count CPU time, not wall time")
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.measure:
        return measure(given.measure)
    print("| Format | Rows | Ingest, s | Validation, s | Peak, GB | Growth |\n" + "|---" * 6 + "|")
    for ending in given.formats:
        first = None
        for rows in given.rows:
            with tempfile.TemporaryDirectory() as folder:
                generate(source := Path(folder, f"table.{ending}"), rows)
                output = subprocess.check_output([sys.executable, __file__, "--measure", source])
            times, peak = json.loads(output)
            start, read, end = (pair[given.cpu] for pair in times)
            first = first or end - start
            figures = f"{read - start:.1f} | {end - read:.1f} | {peak / 1e9:.2f}"
            print(f"| {ending} | {rows:,} | {figures} | {(end - start) / first:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
