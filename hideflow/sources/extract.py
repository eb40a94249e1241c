"""A database's rows as text, so that they give the same release as a file of them."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa

from hideflow.policy.location import variable_of
from hideflow.policy.reading import ReadOptions
from hideflow.sources import postgres, sqlite
from hideflow.sources.database import row_hashes
from hideflow.sources.labels import decode, is_plain
from hideflow.sources.sheet import Cells, Extract, Sheet, as_stored, stack


def read_database(source: Path, options: ReadOptions) -> Sheet:
    """The rows keep the database's order, so that a row's number in a message can be looked up."""
    variable = variable_of(source)
    names: list[str] = []
    in_order, total = hashlib.sha256(), 0

    def columns_of_each(batches: Iterator[Sheet]) -> Iterator[list[Cells]]:
        nonlocal total
        for batch in batches:
            names[:] = batch.names
            columns = [as_stored(cells) for cells in batch.columns]
            # A column that cannot be read must be dropped, so it has no bearing on a release.
            hashes = row_hashes(
                [decode(c.values) if is_plain(c.values) else pa.nulls(batch.rows) for c in columns]
            )
            in_order.update(hashes.tobytes())
            total = (total + int(hashes.sum(dtype=np.uint64))) % 2**64
            yield columns

    batches = postgres.batches(variable, options) if variable else sqlite.batches(source, options)
    with closing(batches):
        columns = stack(columns_of_each(batches))
    in_order.update(json.dumps(names).encode())
    unordered = hashlib.sha256(json.dumps([names, total]).encode())
    return Sheet(names, columns, extract=Extract(in_order.hexdigest(), unordered.hexdigest()))
