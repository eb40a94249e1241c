"""A database's rows as text, so that they give the same release as a file of them."""

import hashlib
import json
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa

from hideflow.policy.location import variable_of
from hideflow.policy.reading import ReadOptions
from hideflow.sources import postgres, sqlite
from hideflow.sources.database import row_hashes
from hideflow.sources.labels import decode, is_plain
from hideflow.sources.sheet import Cells, Extract, Sheet, Source, as_stored, stack


def read_database(source: Source) -> Sheet:
    """The rows keep the database's order, so that a row's number in a message can be looked up."""
    reading = _Reading()
    with closing(reading.batches(source.path, source.options)) as batches:
        columns = stack(source.admit(reading.names, batch) for batch in batches)
    return Sheet(reading.names, columns, extract=reading.digests())


def digests_of(path: Path, options: ReadOptions) -> Extract:
    """Without keeping any row."""
    reading = _Reading()
    for _ in reading.batches(path, options):
        pass
    return reading.digests()


class _Reading:
    def __init__(self) -> None:
        self.names: list[str] = []
        self._in_order, self._total = hashlib.sha256(), 0

    def batches(self, path: Path, options: ReadOptions) -> Generator[list[Cells], None, None]:
        variable = variable_of(path)
        sheets = postgres.batches(variable, options) if variable else sqlite.batches(path, options)
        with closing(sheets):
            for sheet in sheets:
                self.names, columns = sheet.names, [as_stored(cells) for cells in sheet.columns]
                # A column that cannot be read must be dropped, so it has no bearing on a release.
                unread = pa.nulls(sheet.rows)
                hashes = row_hashes(
                    [decode(c.values) if is_plain(c.values) else unread for c in columns]
                )
                self._in_order.update(hashes.tobytes())
                self._total = (self._total + int(hashes.sum(dtype=np.uint64))) % 2**64
                yield columns

    def digests(self) -> Extract:
        in_order = self._in_order.copy()
        in_order.update(json.dumps(self.names).encode())
        unordered = hashlib.sha256(json.dumps([self.names, self._total]).encode())
        return Extract(in_order.hexdigest(), unordered.hexdigest())
