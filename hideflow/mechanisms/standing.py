"""The cells that rule and pattern hiding start from."""

import pyarrow as pa
import pyarrow.compute as pc

from hideflow.sources.values import as_text
from hideflow.table.job import Job


def standing_cells(job: Job) -> pa.Table:
    """The released columns as text. A row that was released before stands as it was released."""
    past = job.past
    cells = {n: as_text(job.cells[n]) for n in (*job.protection.public, *job.protection.keep)}
    if past.carried is not None:
        cells = {n: pc.if_else(past.drawn, cells[n], as_text(past.carried[n])) for n in cells}
    return pa.table(cells)
