"""Store what this version leaves in a workspace, for every later version to open.

    python tests/released/make.py tests/released/format-N.tar.xz

Run it on a released version, when that brings a new format, and never rewrite an archive. The data
is generated, and the keys protect nothing.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1]))
from scenarios import KEY, ROWS, SCENARIOS

HIDEFLOW = Path(sys.executable).with_name("hideflow")
DISPOSABLE = {"prefect", "scratch", "cache"}
APPROVAL = """
approval = true
recipients.university = { purpose = "A study of work", expires = 2999-01-01 }
"""


def hideflow(folder, *arguments):
    done = subprocess.run([HIDEFLOW, *arguments, "--json"], cwd=folder, capture_output=True)
    assert done.returncode == 0, (folder.name, done.stdout, done.stderr)
    return json.loads(done.stdout)


def first_release(folder, scenario):
    """Next month's source waits beside it, so the archive does not depend on the generators."""
    scenario.write(folder, ROWS)
    (source,) = folder.glob("people.*")
    source.rename(folder / f"next{source.suffix}")
    scenario.write(folder)
    hideflow(folder, "run", "policy.toml")


def long_life(folder):
    """Keys of its own, every kind of entry, and a draft that still waits for its approval."""
    scenario = SCENARIOS["mapping"]
    scenario.write(folder)
    policy = folder / "policy.toml"
    policy.write_text(policy.read_text() + APPROVAL)

    def draft():
        return hideflow(folder, "run", "policy.toml")["id"]

    hideflow(folder, "reject", draft(), "--reason", "Not yet")
    release = hideflow(folder, "approve", draft(), "--reason", "As agreed")["id"]
    hideflow(folder, "export", release, "--recipient", "university", "--to", "sent")
    hideflow(folder, "key", "--rotate")
    hideflow(folder, "erase", "r1")
    hideflow(folder, "prune", "--keep-days", "36500")
    hideflow(folder, "evidence", "evidence.jsonl")
    scenario.table.to_csv(folder / "people.csv", index=False)
    draft()


def anonymous(member):
    member.uname = member.gname = ""
    return member


if __name__ == "__main__":
    os.environ["HIDEFLOW_ACTOR"] = "steward"
    with TemporaryDirectory() as root, tarfile.open(sys.argv[1], "x:xz") as archive:
        long_life(Path(root, "long-life"))
        os.environ["HIDEFLOW_NOISE_KEY"] = KEY.hex()
        for name, scenario in SCENARIOS.items():
            first_release(Path(root, name), scenario)
        for project in sorted(Path(root).iterdir()):
            for name in DISPOSABLE:
                shutil.rmtree(project / ".hideflow" / name, ignore_errors=True)
            archive.add(project, project.name, filter=anonymous)
