"""Reading a source and storing its snapshot, beside DuckDB and pandas storing it as Parquet. The
table is generated: an id, a date, two numbers and three categories. The peers only parse; hideflow
also finds the header, checks quotes and sizes, tidies every cell, respells numbers and dates, and
looks for labels that are near twins. The goal applies only where a peer has a parser of its own.
Then the later steps on the same table: validation with five checks, bins and tuples, the release's
file, and the command `init`, which also starts Python and measures every column."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.harness import HIDEFLOW, Call, Command, Comparison, MissingError
from benchmarks.peers import reading as peers

KINDS = {"born": "date", "pay": "number", "hours": "number"}
CHECKED = {
    "hours": {"type": "number", "checks": {"min": 0, "max": 99, "max_missing": 0.1}},
    "code9": {"domain": [f"kind {n}" for n in range(9)]},
    "code99": {"checks": {"pattern": r"kind \d+"}},
}
LARGE, MIDDLING, SMALL = (100_000, 1_000_000), (20_000, 200_000), (5_000, 50_000)
PARTS = 50
# Each with its sizes, whether DuckDB reads it unaided, and the goal against pandas.
FORMATS = {
    "CSV": ("t.csv", LARGE, True, 2),
    "gzipped CSV": ("t.csv.gz", LARGE, True, 2),
    f"{PARTS} CSV parts": ("part-*.csv", LARGE, True, 2),
    "JSON Lines": ("t.jsonl", LARGE, True, 2),
    "Parquet": ("t.parquet", LARGE, True, None),
    "xlsx": ("t.xlsx", SMALL, False, None),
    "SPSS": ("t.sav", MIDDLING, False, None),
    "Stata": ("t.dta", MIDDLING, False, 2),
    "SQLite": ("t.sqlite", MIDDLING, False, None),
}


def payroll(rows):
    random = np.random.default_rng(11)
    days = np.datetime64("1950-01-01") + random.integers(20_000, size=rows)
    codes = {k: pa.array([f"kind {n}" for n in range(k)]) for k in (2, 9, 99)}
    return pa.table(
        {
            "id": np.char.add("P", random.permutation(rows).astype(str)),
            "born": pa.array(days).cast(pa.string()),
            "pay": random.lognormal(10, 1, rows).round(2),
            "hours": random.integers(1, 60, rows),
            **{f"code{k}": kinds.take(random.integers(k, size=rows)) for k, kinds in codes.items()},
        }
    )


def saved(bench, name, rows):
    import duckdb

    (folder := bench.scratch / str(rows)).mkdir(exist_ok=True)
    if any(folder.glob(name)):
        return folder / name
    path, table = folder / name, payroll(rows)
    if "*" in name:
        for part in range(PARTS):
            piece = table.slice(part * rows // PARTS, rows // PARTS)
            duckdb.from_arrow(piece).to_csv(str(path).replace("*", f"{part:02}"))
    elif path.suffix == ".xlsx":
        table.to_pandas().to_excel(path, index=False, engine="xlsxwriter")
    elif path.suffix == ".sav":
        import pyreadstat

        pyreadstat.write_sav(table.to_pandas(), path)
    elif path.suffix == ".dta":
        table.to_pandas().to_stata(path, write_index=False, version=118)
    elif path.suffix == ".sqlite":
        with closing(sqlite3.connect(path)) as database:
            table.to_pandas().to_sql("payroll", database, index=False)
    elif path.suffix == ".parquet":
        table.to_pandas().to_parquet(path)
    else:
        duckdb.from_arrow(table).query("cells", f"COPY cells TO '{path}'")
    return path


def protection():
    from hideflow.policy.protection import Protection

    return Protection(
        id="id",
        private=["code2"],
        public=[*KINDS, "code9", "code99"],
        columns={name: {"type": kind} for name, kind in KINDS.items()} | CHECKED,
        budget={"leakage": 0.1},
    )


def loaded(source, **options):
    from hideflow.policy.reading import ReadOptions
    from hideflow.policy.roles import Wanted
    from hideflow.sources.snapshot import load

    return load(source, ReadOptions(**options), Wanted.of(protection())).encoded


def ingest(timed, source, output, url=None):
    from hideflow.sources.stored import write_snapshot

    options = {}
    if url:
        os.environ["PAYROLL"], options = url, {"table": "payroll"}
    timed(lambda: write_snapshot(loaded(source, **options), output), repeat=peers.WARM_REPEAT)


def validate(timed, source):
    from hideflow.validation import validate

    assert timed(validate, loaded(source), protection(), repeat=peers.WARM_REPEAT).success


def encode(timed, source):
    from hideflow.table.encoded import encode

    timed(encode, loaded(source), protection(), repeat=peers.WARM_REPEAT)


def write(timed, source, output):
    from hideflow.sources.release import write_release

    timed(write_release, loaded(source), output, repeat=peers.WARM_REPEAT)


def files(bench):
    output = bench.scratch / "output.parquet"
    for label, (name, sizes, is_ducks, goal) in FORMATS.items():
        for rows in sizes if bench.wants(f"read {label}") else ():
            both = saved(bench, name, rows), output
            against = {"pandas": Call(peers.by_pandas, *both)}
            if is_ducks:
                against["DuckDB"] = Call(peers.by_duckdb, *both)
            yield Comparison(f"read {label}", rows, "rows", Call(ingest, *both), against, goal)


def later_steps(bench):
    output = bench.scratch / "output.csv"
    for rows in LARGE:
        source = saved(bench, "t.parquet", rows)
        against = {"Great Expectations, on a frame": Call(peers.validate_frame, source)}
        yield Comparison("validation", rows, "rows", Call(validate, source), against, None)
    for rows in LARGE:
        source = saved(bench, "t.parquet", rows)
        against = {"pandas": Call(peers.encode_by_pandas, source, list(KINDS))}
        yield Comparison("bins and tuples", rows, "rows", Call(encode, source), against)
    for rows in LARGE:
        both = saved(bench, "t.parquet", rows), output
        against = {
            "pandas": Call(peers.write_by_pandas, *both),
            "DuckDB": Call(peers.write_by_duckdb, *both),
        }
        yield Comparison("write a CSV release", rows, "rows", Call(write, *both), against)
    for rows in LARGE:
        source = saved(bench, "t.csv", rows)
        words = "init", source, "--private", "code2", "--force", "-o", bench.scratch / "t.toml"
        against = {"pandas, only reading": Call(peers.by_pandas, source, output)}
        yield Comparison("`init`", rows, "rows", Command(HIDEFLOW, *words), against, None)


def server(bench):
    import pytest

    from tests import postgres

    try:
        with postgres.server() as url:
            for rows in MIDDLING:
                postgres.store(url, "payroll", payroll(rows))
                keys = Path("env:PAYROLL"), bench.scratch / "output.parquet", url
                against = {"pandas": Call(peers.by_pandas, *keys)}
                yield Comparison(
                    "read PostgreSQL", rows, "rows", Call(ingest, *keys), against, None
                )
    except pytest.skip.Exception as reason:
        raise MissingError(reason.msg) from None


def comparisons(bench):
    yield from files(bench)
    yield from later_steps(bench)
    if bench.wants("read PostgreSQL"):
        yield from server(bench)
