"""`hideflow run` on all of Diabetes, as examples/diabetes.toml has it. The goal is 3 minutes.

Time and memory include the Prefect server and the report.
"""

import tomllib

from benchmarks.harness import Comparison
from benchmarks.releasing import copying, run
from benchmarks.studies.diabetes import EXAMPLE, PRIVATE, SOURCE

ROWS, SECONDS = 101_766, 180


def comparisons(bench):
    example, source = tomllib.loads(EXAMPLE.read_text()), bench.scratch / "diabetes.csv"
    source.symlink_to(bench.need(SOURCE).resolve())
    for number, (name, private) in enumerate(PRIVATE.items()):
        public = [column for column in example["public"] if column not in private]
        policy = example | {"source": str(source), "private": private, "public": public}
        command = run(bench.scratch / str(number), policy, seconds=SECONDS)
        against = copying(source, as_text=True)
        yield Comparison(f"Diabetes, {name}", ROWS, "rows", command, against, None)
