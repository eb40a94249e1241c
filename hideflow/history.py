"""Earlier releases, and the rule that a record is drawn only once."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hideflow.errors import InputError
from hideflow.mechanisms.noise import Noise
from hideflow.report.record import Origin, Record
from hideflow.workspace import Release, Workspace

RECORD_FILE = "report.json"
DRAWS_FILE = "draws.parquet"


def draws_file(noise: Noise, shipped: pa.Table) -> bytes:
    """Each released row as a struct, beside its record's token."""
    buffer = io.BytesIO()
    tokens = _tokens(noise).take(noise.order())
    pq.write_table(pa.table({"token": tokens, "released": shipped.to_struct_array()}), buffer)
    return buffer.getvalue()


def record_of(release: Release) -> Record:
    try:
        return Record.model_validate_json((release.steward_folder / RECORD_FILE).read_bytes())
    except (OSError, ValueError):
        raise InputError(
            f"The steward's files of {release.id} are missing or damaged, so its records could be "
            f"drawn again. Restore {release.steward_folder} from a backup."
        ) from None


def same_release(workspace: Workspace, origin: Origin) -> Release | None:
    """The release already made from these very inputs."""
    releases = workspace.releases(origin.name).published()
    return next((r for r in releases if record_of(r).origin == origin), None)


def second_draw(workspace: Workspace, origin: Origin, noise: Noise) -> str | None:
    """Why publishing would give recipients two draws of some record, if it would."""
    for release in workspace.published():
        earlier = record_of(release).origin
        if not {*earlier.private, *earlier.released} & {*origin.private, *origin.released}:
            continue
        comparable = earlier.id == origin.id and (origin.id or earlier.released == origin.released)
        if comparable:
            drawn = pq.read_table(release.steward_folder / DRAWS_FILE, columns=["token"])["token"]
            repeats = pc.is_in(_tokens(noise), drawn.combine_chunks()).true_count
            problem = f"{repeats:,} of these records were already released in {release.id}."
            if not repeats:
                continue
        else:
            problem = (
                f"{release.id} has columns in common with this table, and may hold its records."
            )
        return (
            f"{problem} A recipient could combine two draws and learn more than either budget "
            "allows, so this one may not be published. Use --draft to compare budgets. If the "
            "earlier release was never shared, or is about other people, use a new workspace."
        )
    return None


def _tokens(noise: Noise) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(noise.tokens))
    return pa.Array.from_buffers(pa.binary(16), len(noise.tokens), [None, buffer])
