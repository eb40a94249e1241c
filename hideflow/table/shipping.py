"""From drawn cells to the table that ships, and back."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.errors import BlockedError
from hideflow.sources.values import as_text, as_type
from hideflow.table.job import Job


def ship(job: Job, public: pa.Table) -> pa.Table:
    """Any released ids, then the public columns, then the kept ones, in keyed order.

    A record that was released before keeps the cells that it had then.
    """
    protection, past = job.protection, job.past
    columns = {name: public[name] for name in protection.public}
    columns |= {name: job.cells[name] for name in protection.keep}
    if past.carried is not None:
        columns = {
            name: pc.if_else(past.drawn, cells, as_type(past.carried[name], cells.type, name))
            for name, cells in columns.items()
        }
    return pa.table(_released_ids(job) | columns).take(job.noise.order())


def align(job: Job, shipped: pa.Table) -> pa.Table:
    """The shipped table in the source's order, if it has the form that `ship` gives."""
    protection, past, ids = job.protection, job.past, _released_ids(job)
    allowed = [*ids, *protection.public, *protection.keep]
    if shipped.column_names != allowed or shipped.num_rows != job.cells.num_rows:
        raise BlockedError("The file does not have the policy's columns and the source's rows.")
    aligned = shipped.take(np.argsort(job.noise.order()))
    if not all(_same(aligned[name], cells) for name, cells in ids.items()):
        raise BlockedError("The file's ids are not those of its rows.")
    for name in protection.keep:
        if not _same(aligned[name].filter(past.drawn), job.cells[name].filter(past.drawn)):
            raise BlockedError(f"The file changes values of {name!r}, which is kept.")
    carried = pa.table({}) if past.carried is None else past.carried
    for name in carried.column_names:
        if not _same(aligned[name].filter(~past.drawn), carried[name].filter(~past.drawn)):
            raise BlockedError(f"The file changes values of {name!r} that were released before.")
    return aligned


def _released_ids(job: Job) -> dict[str, pa.Array]:
    shown = job.protection.release_id
    ids = {name: job.cells[name].combine_chunks() for name in job.protection.identifiers if shown}
    if shown == "pseudonym":
        return {name: job.noise.pseudonyms(cells, name) for name, cells in ids.items()}
    return ids


def _same(cells: pa.Array, others: pa.Array) -> bool:
    return bool(as_text(cells).equals(as_text(others)))
