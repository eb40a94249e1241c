"""Inputs past hideflow's limits, made cheaply."""

import gzip
import sqlite3
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

import hideflow

POLICY = 'name = "t"\nsource = "{}"\nprivate = ["s"]\npublic = ["x"]\n[budget]\nleakage = 0.1\n'
BLOCK = 1 << 22


def repeated(folder, name, head, line, times):
    """A gzip file may be many members in a row, so only one block is ever compressed."""
    pack = gzip.compress if name.endswith(".gz") else bytes
    each = max(BLOCK // len(line), 1)
    block = pack(line.encode() * each)
    with (folder / name).open("wb") as file:
        file.write(pack(head.encode()))
        file.writelines([block] * (times // each))
        file.write(pack(line.encode() * (times % each)))
    return name


def init(name, head, line, times):
    return lambda folder: [repeated(folder, name, head, line, times), "--private", "s"]


def with_policy(name, head, line, times, more=""):
    def make(folder):
        source = repeated(folder, name, head, line, times)
        (folder / "policy.toml").write_text(POLICY.format(source) + more)
        return ["policy.toml"]

    return make


def header(columns):
    return ",".join(["s", *(f"c{n}" for n in range(columns - 1))]) + "\n"


def ones(columns):
    return ",".join("1" * columns) + "\n"


def parquet(folder):
    piece = pa.table({"s": np.zeros(10**7, np.int8)})
    with pq.ParquetWriter(folder / "t.parquet", piece.schema) as writer:
        for _ in range(10):
            writer.write_table(piece)
    return ["t.parquet", "--private", "s"]


def spss(folder):
    import pyreadstat

    frame = pd.DataFrame({"s": np.zeros(12_000_001)})
    pyreadstat.write_sav(frame, folder / "t.sav", row_compress=True)
    return ["t.sav", "--private", "s"]


def parts(folder):
    first = folder / repeated(folder, "0.csv.gz", "s,x\n", "a,b\n", 10**6)
    for number in range(1, 1000):
        (folder / f"{number}.csv.gz").write_bytes(first.read_bytes())
    return ["*.csv.gz", "--private", "s"]


def endless_query(folder):
    sqlite3.connect(folder / "t.sqlite").close()
    query = "WITH RECURSIVE n(s) AS (SELECT 1 UNION ALL SELECT 1 - s FROM n) SELECT s FROM n"
    return ["t.sqlite", "--private", "s", "--read", f"query={query}"]


def sparse_keys(folder):
    (folder / "t.jsonl").write_text("".join(f'{{"k{n}": 1}}\n' for n in range(20_001)))
    return ["t.jsonl", "--private", "s"]


def stray_cell(folder):
    with xlsxwriter.Workbook(folder / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["s", "x"])
        sheet.write("XFD1048576", "stray")
    return ["t.xlsx", "--private", "s"]


def table(rows, distinct=4, values=2, columns=2):
    """So many distinct rows of the public columns `x0`, `x1`..., and values of the private `s`."""
    number, base = np.arange(rows, dtype=np.int32), int(np.ceil(distinct**0.5))
    kind = number % distinct
    cells = [kind % base, kind // base, *[(kind % 2).astype(np.int8)] * (columns - 2)]
    frame = pd.DataFrame({f"x{place}": own for place, own in enumerate(cells)}, copy=False)
    frame["s"] = (number // 3 % values).astype(np.int16)
    return frame


def leaky(frame):
    """A table that tells nothing needs no solver, and so meets none of its limits."""
    return frame.assign(s=(frame["x0"] + frame["x1"] > frame["x0"].max()) ^ (frame.index % 7 == 0))


def protect(*shape, change=None, rules=None, **settings):
    def make(folder):
        frame = table(*shape)
        frame = change(frame) if change else frame
        own = {name: {"type": "category"} for name in ("x0", "x1")} | (rules or {})
        keys = {"private": ["s"], "leakage": 0.1, "columns": own} | settings
        return partial(hideflow.protect, frame, **keys)

    return make


def audit(*shape):
    def make(folder):
        frame = table(*shape)
        frame.to_parquet(folder / "original.parquet")
        frame.drop(columns="s").to_parquet(folder / "released.parquet")
        return ["original.parquet", "released.parquet", "--private", "s"]

    return make


def hierarchy(folder):
    (folder / "tree.csv").write_text("".join(f"{n};{n // 50};*\n" for n in range(3001)))
    rules = {"x0": {"hierarchy": str(folder / "tree.csv")}}
    return protect(7000, change=lambda f: f.assign(x0=f.index % 3001), rules=rules)(folder)


def twins(columns, rows=400):
    """Every public column copies the class, so every set of them is a pattern."""
    classes = np.arange(rows) % 2
    return pd.DataFrame({f"x{n}": classes for n in range(columns)} | {"s": classes}).astype(str)


def hidden_patterns(columns, secret=None):
    def make(folder):
        frame = twins(columns)
        frame["s"] = frame["s"] if secret is None else np.arange(len(frame)) % secret
        settings = {"mechanism": "patterns", "patterns": {"support": 0.3, "growth": 5}}
        return partial(hideflow.protect, frame, private=["s"], **settings)

    return make


def frequent_itemsets(folder):
    """One column gives the class away, and 14 others copy each other."""
    frame = twins(1).assign(**{f"y{n}": (np.arange(400) // 2 % 2).astype(str) for n in range(14)})
    settings = {"mechanism": "patterns", "patterns": {"support": 0.6, "growth": 5}}
    return partial(hideflow.protect, frame, private=["s"], **settings)


def listed_patterns(columns):
    def make(folder):
        twins(columns).to_csv(folder / "t.csv", index=False)
        return ["t.csv", "--class", "s"]

    return make


def baskets(name, items, times):
    line = " ".join(map(str, range(items))) + "\n"
    options = ["--baskets", "--support", "2", "--confidence", "0.5"]
    return lambda folder: [repeated(folder, name, "", line, times), *options]


def joint(symbols, values):
    return np.random.default_rng(0).random((symbols, values))


def solve_joint(symbols, values):
    def make(folder):
        costs = hideflow.hamming(table(symbols, symbols).to_numpy()[:, :2])
        return partial(hideflow.solve_joint, joint(symbols, values), costs, distortion=0.1)

    return make


def line_of(symbols):
    return np.abs(np.subtract.outer(*[np.arange(symbols)] * 2)) / symbols


def solve_funnel(symbols):
    return lambda folder: partial(hideflow.solve_funnel, joint(symbols, 2), leakage=0.1)
