"""The stage that reads the source into a stored snapshot."""

from pathlib import Path

from pydantic import BaseModel

from hideflow.erasure.tombstones import barred_from, barred_rows
from hideflow.policy.file import Policy
from hideflow.policy.reading import ReadOptions
from hideflow.policy.roles import Wanted
from hideflow.sources import snapshot
from hideflow.sources.accumulate import accumulate
from hideflow.tasks import files
from hideflow.tasks.stage import Outcome, stage
from hideflow.trail.chain import Trail
from hideflow.trail.rows import rows_label, rows_so_far
from hideflow.trail.run import Run
from hideflow.workspace import Ref, Workspace
from hideflow.workspace.store import file_sha256


class Ingested(BaseModel):
    snapshot: Ref
    rows: int
    source_sha256: str
    barred: int  # the source's rows of erased people
    notes: list[str] = []  # for the steward, on how the file was read; they hold no cell


def ingest(workspace: Workspace, policy: Policy) -> Outcome[Ingested]:
    """What the trail says about the table goes in as arguments, and so into the cache key."""

    @stage()
    def ingest(
        workspace: Workspace,
        source: Path,
        options: ReadOptions,
        wanted: Wanted,
        barred: dict[str, list[str]],
        earlier: Ref | None,
    ) -> Ingested:
        """Read the columns that the policy uses, without the people who were erased."""
        with workspace.scratch() as folder:
            loaded = snapshot.load(source, options, wanted, folder)
        table, dropped = loaded.table, 0
        if earlier:
            table = accumulate(files.load_table(workspace, earlier), table, str(wanted.id))
        if barred:
            erased = barred_rows(table, barred, workspace.noise_key())
            table, dropped = table.filter(~erased), int(erased.sum())
        return Ingested(
            snapshot=files.save_table(workspace, table),
            rows=table.num_rows,
            source_sha256=file_sha256(source),
            barred=dropped,
            notes=loaded.notes,
        )

    trail = Trail(workspace)
    earlier = rows_so_far(trail, policy.name) if policy.rows == "new" else None
    wanted = Wanted.of(policy, typed=policy.format == "parquet")
    barred = barred_from(trail, policy)
    return ingest(workspace, policy.source, policy.read, wanted, barred, earlier)


def accept_rows(run: Run, policy: Policy, ingested: Ingested) -> None:
    """Once they are valid, the next file of new rows adds to these, however this run ends."""
    if policy.rows == "new":
        run.keep(rows_label(policy.name), ingested.snapshot, "snapshot")
        run.save()
