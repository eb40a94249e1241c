"""Inputs past each of hideflow's limits, made cheaply. The tests try the smallest of them too."""

import gzip
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

import hideflow
from hideflow import bounds

POLICY = 'name = "t"\nsource = "{}"\nprivate = ["s"]\npublic = ["x"]\n[budget]\nleakage = 0.1\n'
BLOCK = 1 << 22


@dataclass(frozen=True)
class Case:
    limit: str
    tried: str
    door: str  # a command, or else a function of the library
    make: Callable  # given a folder: the command's other words, or the call
    says: str  # a part of the refusal
    cheap: bool = False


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


ROWS, CELLS, COLUMNS = "12,000,000 rows", "120,000,000 cells", "20,000 columns"
LINE, PLAIN, ATTACKED = "16,000,000 characters", "50,000,000 cells", "13,000,000"
CAP = {"caps": [{"column": "s", "value": 1, "certainty": 0.9}]}
NOISE = {"mechanism": "noise", "leakage": None, "distortion": 0.1}
NONE = {"knowledge": "none", "private": [], "public": ["x0"], "drop": ["x1", "s"]}
PAIR = "s,x\n", "a,b\n"

# fmt: off
COMMANDS = [
    Case("Rows", "12,000,001 in CSV", "init", init("t.csv", *PAIR, 12_000_001), ROWS),
    Case("Rows", "10⁹ in gzip", "run", with_policy("t.csv.gz", *PAIR, 10**9), ROWS),
    Case("Rows", "10⁹ in 1,000 parts", "init", parts, ROWS),
    Case("Rows", "10⁹ in JSON Lines", "init", init("t.jsonl.gz", "", '{"s":1}\n', 10**9), ROWS),
    Case("Rows", "10⁸ in Parquet", "init", parquet, ROWS),
    Case("Rows", "an endless SQLite query", "init", endless_query, ROWS),
    Case("Cells", "1,200,001 × 100", "init",
         init("t.csv.gz", header(100), ones(100), 1_200_001), CELLS),
    Case("Cells", "10⁶ × 5,000", "subspaces",
         lambda folder: [repeated(folder, "t.csv.gz", header(5000), ones(5000), 10**6)], CELLS),
    Case("Columns", "20,001", "init",
         init("t.csv", header(20_001), ones(20_001), 1), COLUMNS, True),
    Case("Columns", "10⁶", "init", init("t.csv", header(10**6), ones(10**6), 1), COLUMNS),
    Case("Columns", "20,001 JSON keys", "init", sparse_keys, COLUMNS, True),
    Case("Line", "16,000,001", "init", init("t.csv", "s,x\n", "a", 16_000_001), LINE, True),
    Case("Line", "10¹⁰ in gzip", "init", init("t.csv.gz", "", "a", 10**10), LINE, True),
    Case("Line", "an open quote, then 10⁹ rows", "init",
         init("t.csv.gz", 's,x\n1,2\n3,"', "a,b\n", 10**9), "row 2 below the header has a stray"),
    Case("Line", "10⁹ rows, each too short", "init",
         init("t.csv.gz", "s,x\n1,2\n", "a\n", 10**9), "row 2 below the header has too few"),
    Case("A column's text", "10 GB", "curve",
         with_policy("t.csv.gz", "s,x\n", f"a,{'b' * 1000}\n", 10**7), "2 GB of text"),
    Case("Unpacked size", "10 GB", "init", init("t.parquet.gz", "", "a", 10**10), "when unpacked"),
    Case("A worksheet's area", "a cell at XFD1048576", "init", stray_cell, "100,000,000", True),
    Case("A file held whole", "a policy of 10 GB", "curve",
         lambda folder: [repeated(folder, "t.toml.gz", "", "# a\n", 25 * 10**8)], "100,000,000"),
    Case("Bins", "1,001", "curve",
         with_policy("t.csv", *PAIR, 1, "[columns.x]\nbins = 1001"), "1000", True),
    Case("Cells, if not mapped", "500,001 × 100", "audit", audit(500_001, 4, 2, 99), PLAIN),
    Case("Rows × private values", "130,001 × 100", "audit", audit(130_001, 4, 100), ATTACKED),
    Case("Columns searched", "5,001", "subspaces",
         lambda folder: [repeated(folder, "t.csv", header(5001), ones(5001), 50)], "5,000 columns"),
    Case("Baskets", "10⁹", "rules", baskets("t.dat.gz", 1, 10**9), "past the limit"),
    Case("Items", "10¹⁰", "rules", baskets("t.dat.gz", 1000, 10**7), "past the limit"),
    Case("Itemsets", "2²¹", "rules", baskets("t.dat", 21, 10), "2,000,000"),
    Case("Itemsets", "2¹⁰⁰⁰", "rules", baskets("t.dat", 1000, 1000), "2,000,000"),
    Case("Rules", "3¹⁵", "rules", baskets("t.dat", 15, 10), "5,000,000"),
    Case("Itemsets examined", "2¹⁹", "patterns", listed_patterns(18), "500,000"),
    Case("Itemsets examined", "2²⁰¹", "patterns", listed_patterns(200), "500,000"),
]

CALLS = [
    Case("Fewest rows", "199", "protect", protect(199), "at least 200", True),
    Case("Rows", "12,000,001", "protect", protect(12_000_001), ROWS),
    Case("Cells", "10,000,001 × 12", "protect", protect(10_000_001, 4, 2, 11), CELLS),
    Case("Cells, if not mapped", "5,000,001 × 10, with noise", "protect",
         protect(5_000_001, 4, 2, 9, **NOISE), PLAIN),
    Case("Cells, if not mapped", "500,001 × 100, reduced", "protect",
         protect(500_001, 4, 2, 99), PLAIN),
    Case("Rows × private values", "130,001 × 100, with caps", "protect",
         protect(130_001, 4, 100, mapping=CAP), ATTACKED, True),
    Case("Rows × private values", "130,001 × 100, in the funnel", "protect",
         protect(130_001, 4, 100, mechanism="funnel"), ATTACKED, True),
    Case("People in a sample", "500 with 7,000,000 rows", "protect",
         protect(7 * 10**6, change=lambda f: f.assign(p=f.index % 500), person="p"), "few people"),
    Case("A rare secret in a sample", "10 of 7,000,000 rows", "protect",
         protect(7 * 10**6, change=lambda f: f.assign(s=f.index < 10)), "all but 10 rows"),
    Case("Private values", "129", "protect", protect(1000, 4, 129), "limit is 128", True),
    Case("Values of a category", "501 in 1,000 rows", "protect",
         protect(1000, change=lambda f: f.assign(x0=f.index % 501)), "identifies people", True),
    Case("Values in a hierarchy", "3,001", "protect", hierarchy, "at most 3,000"),
    Case("Distinct rows", "500,001", "protect", protect(500_001, 500_001), "500,000", True),
    Case("Distinct rows", "10⁷", "protect", protect(10**7, 10**7), "500,000"),
    Case("Distinct rows × private values", "150,001 × 100", "protect",
         protect(150_001, 150_001, 100), "15,000,000", True),
    Case("Distinct rows, for the dual", "100,001", "protect",
         protect(100_001, 100_001, solver="dual"), "100,000"),
    Case("Distinct rows, for the dual", "500,000, with caps", "protect",
         protect(500_000, 500_000, mapping=CAP), "100,000"),
    Case("Distinct rows, for the dual", "100,001", "solve_joint",
         solve_joint(100_001, 2), "100,000", True),
    Case("The same × private values", "40,001 × 100", "protect",
         protect(40_001, 40_001, 100, solver="dual"), "4,000,000"),
    Case("The same × private values", "40,001 × 100", "solve_joint",
         solve_joint(40_001, 100), "4,000,000", True),
    Case("The same × known values", "40,000 × 2 × 200", "protect",
         protect(40_000, 40_000, change=leaky, mapping={"known": ["x0"]}), "4,000,000"),
    Case("Distinct rows, for CVXPY", "301", "protect",
         protect(3000, 301, change=leaky, solver="cvxpy"), "at most 300"),
    Case("Distinct rows, for CVXPY", "100,000", "protect",
         protect(100_000, 100_000, change=leaky, solver="cvxpy"), "at most 300"),
    Case("The funnel's work", "36,515 distinct rows", "protect",
         protect(36_515, 36_515, mechanism="funnel"), "about 36,500"),
    Case("The funnel's work", "500,000 distinct rows", "protect",
         protect(500_000, 500_000, mechanism="funnel"), "about 36,500"),
    Case("The funnel's work", "10⁶ symbols", "solve_funnel",
         solve_funnel(10**6), "about 36,500", True),
    Case("A domain, if not Hamming", "129 bins", "protect",
         protect(300, rules={"x0": {"type": "number", "bins": list(range(128))}}, **NONE),
         "limit of 128", True),
    Case("A domain, if not Hamming", "3,000 values", "solve_prior_free",
         lambda _: partial(hideflow.solve_prior_free, line_of(3000), distortion=0.1),
         "limit of 128"),
    Case("Pairs of x and y", "501²", "zero_leakage",
         lambda _: partial(bounds.zero_leakage, joint(501, 2), line_of(501)), "250,000", True),
    Case("Columns, with noise", "2,001", "protect", protect(300, 4, 2, 2003, **NOISE), "2,000"),
    Case("Columns, if reduced", "5,001", "protect", protect(300, 4, 2, 5001), "5,000 columns"),
    Case("Classes", "21", "protect", hidden_patterns(3, 21), "2 to 20", True),
    Case("Patterns to hide", "2¹⁴", "protect", hidden_patterns(13), "10,000"),
]
# fmt: on
