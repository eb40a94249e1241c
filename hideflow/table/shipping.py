"""From drawn cells to the table that ships, and back."""

import pyarrow as pa

from hideflow.errors import BlockedError
from hideflow.sources.coded import either
from hideflow.sources.labels import value_type, whole
from hideflow.sources.values import as_type, differing
from hideflow.table.job import Job


def ship(job: Job, public: pa.Table) -> pa.Table:
    """Any released ids, then the public columns, then the kept ones, in keyed order."""
    return in_keyed_order(job, released_cells(job, public))


def in_keyed_order(job: Job, cells: pa.Table) -> pa.Table:
    order = job.noise.order()
    ids = {name: cells.take(order) for name, cells in _released_ids(job).items()}
    return pa.table(ids | {name: cells[name].take(order) for name in cells.column_names})


def released_cells(job: Job, public: pa.Table) -> pa.Table:
    """In the source's order. A record that was released before keeps the cells that it had."""
    protection, past = job.protection, job.past
    columns = {name: public[name] for name in protection.public}
    columns |= {name: job.cells[name] for name in protection.keep}
    if past.carried is not None:
        columns = {
            name: either(past.drawn, cells, as_type(past.carried[name], value_type(cells), name))
            for name, cells in columns.items()
        }
    return pa.table(columns)


def align(job: Job, shipped: pa.Table) -> pa.Table:
    """The shipped table in the source's order, if it has the form that `ship` gives."""
    protection, past = job.protection, job.past
    ids = protection.identifiers if protection.release_id else []
    allowed = [*ids, *protection.public, *protection.keep]
    if shipped.column_names != allowed or shipped.num_rows != job.cells.num_rows:
        raise BlockedError("The file does not have the policy's columns and the source's rows.")
    aligned = shipped.take(job.noise.places)
    if any(differing(aligned[name], cells).any() for name, cells in _released_ids(job).items()):
        raise BlockedError("The file's ids are not those of its rows.")
    for name in protection.keep:
        if (differing(aligned[name], job.cells[name]) & past.drawn).any():
            raise BlockedError(f"The file changes values of {name!r}, which is kept.")
    carried = pa.table({}) if past.carried is None else past.carried
    for name in carried.column_names:
        if (differing(aligned[name], carried[name]) & ~past.drawn).any():
            raise BlockedError(f"The file changes values of {name!r} that were released before.")
    return aligned


def _released_ids(job: Job) -> dict[str, pa.Array]:
    shown = job.protection.release_id
    ids = {name: whole(job.cells[name]) for name in job.protection.identifiers if shown}
    if shown == "pseudonym":
        return {name: job.noise.pseudonyms(cells, name) for name, cells in ids.items()}
    return ids
