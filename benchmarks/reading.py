"""Reading a table in each format, against DuckDB's and pandas' own read of the same file.

The peers only parse. hideflow also finds the header, tidies every cell, checks and respells the
numbers and dates, and looks for labels that are near twins.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from hideflow.policy.protection import Protection
from hideflow.policy.reading import ReadOptions
from hideflow.policy.roles import Wanted
from hideflow.sources.snapshot import load

TEXT = {"dtype": str, "keep_default_na": False}


def payroll(rows):
    random = np.random.default_rng(7)
    days = np.datetime64("1950-01-01") + random.integers(20_000, size=rows)
    return pd.DataFrame(
        {
            "id": np.char.zfill(random.permutation(rows).astype(str), 8),
            "born": days.astype(str),
            "pay": random.lognormal(10, 1, rows).round(2),
            "hours": random.integers(1, 60, rows),
            **{
                f"code{k}": random.choice([f"kind {n}" for n in range(k)], rows) for k in (2, 9, 99)
            },
        }
    )


def ours(path, names, kinds):
    columns = {name: {"type": kind} for name, kind in kinds.items()}
    protection = Protection(public=list(names), columns=columns, budget={"distortion": 0.1})
    return load(path, ReadOptions(), Wanted.of(protection)).table


def peers(path):
    def through(reader, **keys):
        return lambda: getattr(duckdb.connect(), reader)(str(path), **keys).to_arrow_table()

    match path.suffix:
        case ".parquet":
            return through("read_parquet"), partial(pd.read_parquet, path)
        case ".jsonl":
            return through("read_json"), partial(pd.read_json, path, lines=True, dtype=False)
        case ".xlsx":
            return None, partial(pd.read_excel, path, engine="calamine", **TEXT)
    return through("read_csv", all_varchar=True), partial(pd.read_csv, path, **TEXT)


def best(read, rows, clock):
    times = []
    for _ in range(3):
        started = clock()
        assert len(read()) == rows
        times.append(clock() - started)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("diabetes", type=Path, help="diabetic_data.csv, from UCI")
    parser.add_argument("--rows", type=int, default=300_000)
    parser.add_argument("--cpu", action="store_true", help="count CPU time, not wall time")
    given = parser.parse_args()
    clock = time.process_time if given.cpu else time.perf_counter
    visits, frame = pd.read_csv(given.diabetes, **TEXT), payroll(given.rows)
    counts = {name: "number" for name in visits if name.startswith(("num", "time"))}
    kinds = {"born": "date", "pay": "number", "hours": "number"}
    with tempfile.TemporaryDirectory() as name:
        folder, small = Path(name), frame[: given.rows // 10]
        frame.to_csv(folder / "payroll.csv", index=False)
        frame.to_csv(folder / "payroll.csv.gz", index=False, compression="gzip")
        frame.to_parquet(folder / "payroll.parquet")
        frame.to_json(folder / "payroll.jsonl", orient="records", lines=True)
        small.to_excel(folder / "payroll.xlsx", index=False, engine="xlsxwriter")
        cases = [(given.diabetes, visits, counts)] + [
            (path, small if path.suffix == ".xlsx" else frame, kinds)
            for path in sorted(folder.iterdir())
        ]
        print("| File | Rows | hideflow, s | DuckDB, s | pandas, s | Against the faster |")
        print("|---|---|---|---|---|---|")
        for path, table, types in cases:
            readers = [partial(ours, path, table.columns, types), *peers(path)]
            times = [read and best(read, len(table), clock) for read in readers]
            cells = " | ".join(f"{seconds:.2f}" if seconds else "" for seconds in times)
            ratio = min(filter(None, times[1:])) / times[0]
            print(f"| {path.name} | {len(table):,} | {cells} | {ratio:.2f}× |", flush=True)


if __name__ == "__main__":
    main()
