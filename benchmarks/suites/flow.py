"""A small release beside an empty Prefect flow, the trail's commands, validation and the report.

The release is of 1,500 generated rows and five public columns, with nothing cached. The empty flow
has as many tasks, and Prefect's default settings but for telemetry. The goal is at most 1.5 times
its time, a ratio of 0.67. Each side either starts its own server, in a new home or in one whose
database exists, or uses one `prefect server start`, whose time and memory count for neither.

The trail is lengthened with entries of full size (about 24 kB). Its baselines are a bare Python
program that reads each entry, and one that checks each signature and hashes each entry and file.
`run` and `reproduce` use the running server. Validation has 11 checks, and stands beside the same
expectations given to Great Expectations on a frame. The report stands beside pandas counting each
column and pair of columns in both tables.
"""

import itertools
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import Call, Command, Comparison
from benchmarks.releasing import KEY, assignments, hideflow
from benchmarks.server import QUIET, env, running_server
from hideflow.census import census

PEERS = Path(__file__).parents[1] / "peers"
ROWS = 1_500
GOAL = 1 / 1.5
PUBLIC = ["age", "sex", "education", "marital-status", "occupation"]
PROTECTION = {
    "id": "record",
    "private": ["income"],
    "public": PUBLIC,
    "drop": ["hours", "region"],
    "budget": {"leakage": 0.1},
    "columns": {"age": {"bins": 4}},
}
RECIPIENT = 'recipients.lab = { purpose = "Timing", expires = 2999-01-01 }'


def comparisons(bench):
    for rows in (100_000, 1_000_000):
        against = {"Great Expectations on a frame": Call(validate_frame, rows)}
        yield Comparison("validate", rows, "rows", Call(validate, rows), against, goal=None)
    for rows in (20_000, 200_000):
        against = {"pandas counting": Call(count, rows)}
        yield Comparison("report", rows, "rows", Call(report, rows), against, goal=None)
    if not (bench.wants("small release") or bench.wants("trail")):
        return

    project = Project(bench.scratch)
    with running_server(bench.scratch / "server") as server:
        tasks = project.warm_up(server)
        ours = project.command("running", "run", "policy.toml", server=server)
        yield small_release(
            "on a running server", ours, project.empty_flow("client", tasks, server)
        )
        if bench.wants("trail"):
            for entries in (1_000, 10_000):
                yield from on_a_trail(project, entries, server)
    for home in ("new", "used"):
        project.keep_only_the_database("own")
        ours = project.command("own", "run", "policy.toml")
        yield small_release(f"in a {home} home", ours, project.empty_flow("empty", tasks))


def small_release(where, ours, empty):
    against = {"An empty Prefect flow": empty}
    return Comparison(f"small release {where}", ROWS, "rows", ours, against, GOAL)


def on_a_trail(project, entries, server):
    name, short = f"trail-{entries}", f"short-{entries}"
    for copy in (name, short):
        shutil.copytree(project.folder / "first", project.folder / copy)
    lengthen(project.folder / name, entries)
    bare = sys.executable, PEERS / "bare_trail.py"
    reading = {"Reading each entry": Command(*bare, "read", project.folder / name)}
    checking = {"Signatures and hashes": Command(*bare, "check", project.folder / name)}
    draft = "run", "policy.toml", "--draft"
    person = census(ROWS, seed=11).record[0]
    for words, against in (
        (draft, {"A trail of one entry": project.command(short, *draft, server=server)}),
        (("reject", "c-draft1", "--reason", "Timing"), reading),
        (("approve", f"c-draft{entries + 1}", "--reason", "Timing"), reading),
        (("export", "c-0001", "--recipient", "lab", "--to", f"sent-{entries}"), reading),
        (("log",), reading),
        (("show", "c-0001"), reading),
        (("reproduce", "c-0001"), {}),
        (("verify",), checking),
        (("evidence", f"{name}.jsonl"), checking),
        (("prune", "--keep-days", "90"), reading),
        (("erase", str(person)), checking),
        (("key", "--rotate"), reading),
    ):
        ours = project.command(name, *words, server=server)
        yield Comparison(f"trail: {words[0]}", entries, "entries", ours, against, goal=None)


class Project:
    def __init__(self, folder):
        self.folder = folder
        census(ROWS, seed=11).to_csv(folder / "c.csv", index=False)
        lines = assignments({"name": "c", "source": "c.csv"} | PROTECTION)
        (folder / "policy.toml").write_text("\n".join([*lines, RECIPIENT]))

    def warm_up(self, server):
        """Compiles what an installation would have, leaves a draft, and counts a run's tasks."""
        words = hideflow("first", "run", "policy.toml", "--draft", server=server)
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, check=True)
        return sum(line.endswith(" s") for line in done.stderr.splitlines())

    def command(self, workspace, *words, server=None):
        return Command(*hideflow(workspace, *words, server=server), cwd=self.folder)

    def empty_flow(self, home, tasks, server=None):
        settings = QUIET | {"PREFECT_HOME": self.folder / home} | (server or {})
        words = sys.executable, PEERS / "empty_flow.py", str(tasks)
        return Command(*env(settings), *words, cwd=self.folder)

    def keep_only_the_database(self, workspace):
        for name in ("cache", "releases", "steward", "store", "trail"):
            shutil.rmtree(self.folder / workspace / name, ignore_errors=True)


def lengthen(root, entries):
    """Chains copies of the first entry, without syncing each."""
    from hideflow.trail.chain import Trail
    from hideflow.workspace import Workspace
    from hideflow.workspace.seal import seal

    trail = Trail(Workspace(root, reading=True))
    entry, secret = trail.entry(1), trail.signing_key()
    entry.kind, entry.release = "blocked", None
    entry.artifacts = [a for a in entry.artifacts if not str(a.path).startswith("steward/")]
    for number in range(2, entries + 1):
        entry.number, entry.previous = number, trail.checkpoint(number - 1).sha256
        trail.file(number).write_bytes(seal(entry.model_dump_json().encode() + b"\n", secret))


def validate(timed, rows):
    import pyarrow as pa

    from hideflow import validation
    from hideflow.policy.protection import Protection

    columns = {"age": {"checks": {"min": 0}}, "sex": {"domain": ["female", "male"]}}
    protection = Protection(**PROTECTION | {"columns": columns})
    table = pa.table(census(rows).astype(str))
    validation.validate(table[:100], protection)
    assert timed(validation.validate, table, protection).success


def validate_frame(timed, rows):
    from hideflow.expectations import load_library

    gx, frame = load_library(), census(rows)
    kinds = gx.expectations
    checks = [kinds.ExpectColumnToExist(column=name) for name in ("record", "income", *PUBLIC)]
    checks += [
        kinds.ExpectColumnValuesToNotBeNull(column="record"),
        kinds.ExpectColumnValuesToBeUnique(column="record"),
        kinds.ExpectColumnValuesToBeBetween(column="age", min_value=0),
        kinds.ExpectColumnValuesToBeInSet(column="sex", value_set=["female", "male"]),
    ]
    asset = gx.get_context(mode="ephemeral").data_sources.add_pandas("t").add_dataframe_asset("t")
    batches, suite = (
        asset.add_batch_definition_whole_dataframe("t"),
        gx.ExpectationSuite("t", checks),
    )
    batches.get_batch({"dataframe": frame[:100]}).validate(suite)
    assert timed(lambda: batches.get_batch({"dataframe": frame}).validate(suite)).success


def tables(rows):
    original = census(rows).astype(str)
    return original, original[PUBLIC].assign(occupation=census(rows, seed=1).occupation)


def report(timed, rows):
    import pyarrow as pa

    from hideflow import protect
    from hideflow.policy.protection import Protection
    from hideflow.report.page import audit_page
    from hideflow.table.job import Job

    small = census(ROWS, seed=11)[[*PUBLIC, "income"]]
    audit = protect(small, private=["income"], leakage=0.2, key=KEY).audit
    original, shown = map(pa.table, tables(rows))
    job = Job.first(original, Protection(**PROTECTION), KEY)
    timed(audit_page, "c", audit, None, [], job, shown, repeat=2)


def count(timed, rows):
    groups = [*itertools.combinations(PUBLIC, 1), *itertools.combinations(PUBLIC, 2)]
    both = tables(rows)
    timed(lambda: [table.value_counts(list(group)) for table in both for group in groups], repeat=2)
