"""How the commands fare with a long trail, against a short one."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hideflow.census import census
from hideflow.trail.chain import Trail
from hideflow.trail.checkpoint import Checkpoint
from hideflow.workspace import Workspace
from hideflow.workspace.seal import seal

ENTRIES = 10_000
REPEATS = 3
POLICY = """
name = "c"
source = "c.csv"
id = "record"
private = ["income"]
public = ["age", "sex", "education"]
budget.leakage = 0.15
columns.age.bins = [25, 35, 45, 55]
"""


def seconds(workspace: Path, command: str) -> tuple[float, float]:
    """Of the clock, and of the processor, which other work on the machine disturbs less."""
    program = Path(sys.executable).with_name("hideflow")
    arguments = [str(program), *command.split(), "--workspace", str(workspace)]
    before = os.times()
    subprocess.run(arguments, cwd=workspace.parent, check=True, capture_output=True)
    after = os.times()
    return after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4])


def lengthen(trail: Trail) -> None:
    """Chain copies of the first entry, which is of full size, without syncing each."""
    entry, secret, sealed = trail.entry(1), trail.signing_key(), trail.file(1).read_bytes()
    for number in range(2, ENTRIES + 1):
        entry.number, entry.previous = number, Checkpoint.of(number - 1, sealed).sha256
        sealed = seal(entry.model_dump_json().encode() + b"\n", secret)
        trail.file(number).write_bytes(sealed)


def main() -> None:
    with TemporaryDirectory() as name:
        short, long = Path(name, "short"), Path(name, "long")
        table = census(1500)[["record", "age", "sex", "education", "income"]]
        table.to_csv(Path(name, "c.csv"), index=False)
        Path(name, "p.toml").write_text(POLICY)
        draft = "run p.toml --draft"
        seconds(short, draft)
        seconds(short, "prune --keep-days 90")
        shutil.copytree(short, long)
        lengthen(Trail(Workspace(long)))
        print(f"Seconds, median of {REPEATS}: with a short trail, with {ENTRIES:,} entries, ratio")
        for command in ("log", "verify", draft):
            pairs = [(seconds(short, command), seconds(long, command)) for _ in range(REPEATS)]
            for measure, few, many in zip(("clock", "CPU"), *np.median(pairs, axis=0), strict=True):
                print(f"{command:<20}{measure:<6}{few:>7.2f}{many:>7.2f}{many / few:>7.2f}")


if __name__ == "__main__":
    main()
