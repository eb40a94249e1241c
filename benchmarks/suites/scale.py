"""`hideflow run` on a generated CSV file: an id, eight public columns and a private one.

The budget is `leakage = 0.05`. Time and memory include the Prefect server and the report. The
second run in each workspace follows the arrival of 5% more rows.
"""

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.harness import Comparison
from benchmarks.releasing import copying, run
from hideflow.census import census

SIZES, BATCH = (1_000_000, 10_000_000), 250_000
POLICY = {
    "name": "people",
    "source": "people.csv",
    "id": "record",
    "private": ["income"],
    "public": [
        "age",
        "sex",
        "education",
        "marital-status",
        "occupation",
        "hours",
        "region",
        "home",
    ],
    "budget": {"leakage": 0.05},
    "columns": {"age": {"bins": 5}, "hours": {"bins": 4}},
}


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


def comparisons(bench):
    for rows in SIZES:
        folder = bench.scratch / str(rows)
        steps = {"a first release": (0, rows), "the next release": (rows, rows + rows // 20)}
        for name, records in steps.items():
            command = run(folder, POLICY, seconds=600)
            generate(folder / "people.csv", *records)
            yield Comparison(name, rows, "rows", command, copying(folder / "people.csv"), None)
