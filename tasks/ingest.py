"""The stage that reads the source into a stored snapshot."""

import pyarrow.parquet as pq
from pydantic import BaseModel

from hideflow.erasure.tombstones import barred_from, barred_rows
from hideflow.policy.file import Policy
from hideflow.sources import snapshot
from hideflow.sources.accumulate import accumulate
from hideflow.sources.release import write_parquet
from hideflow.tasks import files
from hideflow.tasks.stage import Outcome, stage
from hideflow.trail.chain import Trail
from hideflow.trail.rows import rows_label, rows_so_far
from hideflow.trail.run import Run
from hideflow.workspace import Ref, Workspace
from hideflow.workspace.store import SNAPSHOT_SUFFIX, file_sha256


class Ingested(BaseModel):
    snapshot: Ref
    rows: int
    source_sha256: str
    barred: int  # the source's rows of erased people


def ingest(workspace: Workspace, policy: Policy) -> Outcome[Ingested]:
    """What the trail says about the table goes in as arguments, and so into the cache key."""

    @stage(ignore={"name", "format", "budget", "mapping", "columns"})
    def ingest(
        workspace: Workspace, policy: Policy, barred: dict[str, list[str]], earlier: Ref | None
    ) -> Ingested:
        """Read the columns that the policy uses, without the people who were erased."""
        with workspace.scratch() as folder:
            file = folder / f"source{SNAPSHOT_SUFFIX}"
            rows, dropped = snapshot.ingest(policy.source, policy.read, policy, file), 0
            if barred or earlier:
                table = pq.ParquetFile(file).read()
                if earlier:
                    table = accumulate(files.load_table(workspace, earlier), table, str(policy.id))
                erased = barred_rows(table, barred, workspace.noise_key())
                write_parquet(table.filter(~erased), file)
                rows, dropped = int((~erased).sum()), int(erased.sum())
            stored = workspace.store.put_file(file)
        source_sha256 = file_sha256(policy.source)
        return Ingested(snapshot=stored, rows=rows, source_sha256=source_sha256, barred=dropped)

    trail = Trail(workspace)
    earlier = rows_so_far(trail, policy.name) if policy.rows == "new" else None
    return ingest(workspace, policy, barred_from(trail, policy), earlier)


def accept_rows(run: Run, policy: Policy, ingested: Ingested) -> None:
    """Once they are valid, the next file of new rows adds to these, however this run ends."""
    if policy.rows == "new":
        run.keep(rows_label(policy.name), ingested.snapshot, "snapshot")
        run.save()
