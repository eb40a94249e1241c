"""Each limit, and the inputs that try it. The tests try the cheap ones too."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import hideflow
from benchmarks.studies.limits.inputs import (
    audit,
    baskets,
    endless_query,
    frequent_itemsets,
    header,
    hidden_patterns,
    hierarchy,
    init,
    joint,
    leaky,
    line_of,
    listed_patterns,
    ones,
    parquet,
    parts,
    protect,
    repeated,
    solve_funnel,
    solve_joint,
    sparse_keys,
    spss,
    stray_cell,
    with_policy,
)
from hideflow import bounds


@dataclass(frozen=True)
class Case:
    limit: str
    tried: str
    door: str  # a command, or else a function of the library
    make: Callable  # given a folder: the command's other words, or the call
    says: str  # a part of the refusal
    cheap: bool = False


ROWS, CELLS, COLUMNS = "12,000,000 rows", "120,000,000 cells", "20,000 columns"
LINE, PLAIN, ATTACKED = "16,000,000 characters", "50,000,000 cells", "13,000,000"
CAP = {"caps": [{"column": "s", "value": 1, "certainty": 0.9}]}
NOISE = {"mechanism": "noise", "leakage": None, "distortion": 0.1}
NONE = {"knowledge": "none", "private": [], "public": ["x0"], "drop": ["x1", "s"]}
ORDERED = {"x0": {"type": "number", "bins": list(range(1, 10_001))}}
PAIR = "s,x\n", "a,b\n"

# fmt: off
COMMANDS = [
    Case("Rows", "12,000,001 in CSV", "init", init("t.csv", *PAIR, 12_000_001), ROWS),
    Case("Rows", "10⁹ in gzip", "run", with_policy("t.csv.gz", *PAIR, 10**9), ROWS),
    Case("Rows", "10⁹ in 1,000 parts", "init", parts, ROWS),
    Case("Rows", "10⁹ in JSON Lines", "init", init("t.jsonl.gz", "", '{"s":1}\n', 10**9), ROWS),
    Case("Rows", "10⁸ in Parquet", "init", parquet, ROWS),
    Case("Rows", "12,000,001 in SPSS", "init", spss, ROWS),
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
    Case("Fewest rows searched", "49", "subspaces",
         lambda folder: [repeated(folder, "t.csv", *PAIR, 49)], "at least 50", True),
    Case("Fewest rows", "199", "audit", audit(199), "needs 200", True),
    Case("Baskets", "13,000,001", "rules", baskets("t.dat", 1, 13_000_001), "12,000,000 baskets"),
    Case("Items", "10⁸", "rules", baskets("t.dat", 10, 10**7), "50,000,000 items"),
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
    Case("Listed bins", "10,001", "protect",
         protect(30_000, change=lambda f: f.assign(x0=f.index % 10_001), rules=ORDERED),
         "at most 10,000", True),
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
         protect(36_515, 36_515, mechanism="funnel"), "about 36,500", True),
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
    Case("Frequent itemsets", "2¹⁵", "protect", frequent_itemsets, "10,000 frequent"),
    Case("Patterns to hide", "2¹⁴", "protect", hidden_patterns(13), "10,000"),
]
# fmt: on
