"""The stage that reads the source into a stored snapshot."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from hideflow.erasure.tombstones import barred_from, barred_rows
from hideflow.errors import InputError
from hideflow.policy.file import Policy
from hideflow.policy.location import is_database, require_parts
from hideflow.policy.reading import ReadOptions
from hideflow.policy.roles import Wanted
from hideflow.sources import snapshot
from hideflow.sources.accumulate import accumulate
from hideflow.sources.digests import UNORDERED, parts_sha256
from hideflow.sources.labels import encode, rows_with
from hideflow.sources.stored import read_encoded, write_snapshot
from hideflow.tasks.stage import Outcome, stage
from hideflow.trail.chain import Trail
from hideflow.trail.rows import rows_label, rows_so_far
from hideflow.trail.run import Run
from hideflow.workspace import Ref, Workspace
from hideflow.workspace.store import SNAPSHOT_SUFFIX


class Ingested(BaseModel):
    snapshot: Ref
    rows: int
    source_sha256: str
    unordered_sha256: str | None = None  # of a database's rows
    barred: int  # the source's rows of erased people
    notes: list[str] = []  # for the steward, on how the file was read; they hold no cell


def ingest(workspace: Workspace, policy: Policy) -> Outcome[Ingested]:
    """What the trail says about the table goes in as arguments, and so into the cache key."""

    @stage(cache=not is_database(policy.source))
    def ingest(
        workspace: Workspace,
        source: Path,
        parts: list[Path],
        options: ReadOptions,
        wanted: Wanted,
        barred: dict[str, list[str]],
        earlier: Ref | None,
    ) -> Ingested:
        """Read the columns that the policy uses, without the people who were erased."""
        with workspace.scratch() as folder:
            loaded = snapshot.load(source, options, wanted, folder)
        require_same(source, parts)
        table, extract = loaded.encoded, loaded.extract
        if earlier:
            table = accumulate(read_encoded(workspace.store.path(earlier)), table, str(wanted.id))
        kept = without_barred(workspace, table, barred)
        return Ingested(
            snapshot=save_snapshot(workspace, kept),
            rows=kept.num_rows,
            source_sha256=extract.sha256 if extract else parts_sha256(parts),
            unordered_sha256=extract.unordered_sha256 if extract else None,
            barred=table.num_rows - kept.num_rows,
            notes=loaded.notes,
        )

    trail = Trail(workspace)
    earlier = rows_so_far(trail, policy.name) if policy.rows == "new" else None
    wanted = Wanted.of(policy, typed=policy.format == "parquet")
    barred = barred_from(trail, policy)
    parts = files_of(policy.source)
    return ingest(workspace, policy.source, parts, policy.read, wanted, barred, earlier)


def files_of(source: Path) -> list[Path]:
    """For a cache key. Nothing but reading a database shows whether it has changed."""
    return [] if is_database(source) else require_parts(source)


def require_same(source: Path, parts: list[Path]) -> None:
    if files_of(source) != parts:
        raise InputError("A part came or went while the source was being read. Run again.")


def without_barred(workspace: Workspace, table: pa.Table, barred: dict[str, list[str]]) -> pa.Table:
    erased = np.zeros(table.num_rows, bool)
    for name, digests in barred.items():
        column = encode(table[name])
        labels = pa.table({name: column.dictionary})
        erased |= rows_with(
            column, pa.array(barred_rows(labels, {name: digests}, workspace.noise_key()))
        )
    return table.filter(~erased) if erased.any() else table


def save_snapshot(workspace: Workspace, table: pa.Table) -> Ref:
    with workspace.scratch() as folder:
        write_snapshot(table, file := folder / f"table{SNAPSHOT_SUFFIX}")
        return workspace.store.put_file(file)


def accept_rows(run: Run, policy: Policy, ingested: Ingested) -> None:
    """Once they are valid, the next file of new rows adds to these, however this run ends."""
    if ingested.unordered_sha256:
        run.note(UNORDERED, ingested.unordered_sha256)
    if policy.rows == "new":
        run.keep(rows_label(policy.name), ingested.snapshot, "snapshot")
        run.save()
