"""A release's ledger: one Parquet row for each of its records, kept by the steward for ever.

| column   | holds                                                                      |
|----------|----------------------------------------------------------------------------|
| token    | the record's keyed token: of its id, or else the same as `cells`           |
| cells    | a keyed digest of its released columns' original cells, and an occurrence  |
| drawn_as | the first part of `cells` when the record was drawn, which reveals an edit |
| person   | a keyed digest of its person, or else of its id                            |
| symbol   | its row of the release's mapping, or -1                                    |
| output   | the column of the mapping that was drawn for it here, or -1                |
| batch    | the number of the policy's release in which its cells were drawn           |
| released | its cells in the release, as text; null once they are withdrawn            |
"""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hideflow.arrays import Bytes, Flags, Ints
from hideflow.errors import InputError
from hideflow.ledger.terms import Terms
from hideflow.mechanisms.interface import Drawn
from hideflow.sources.coded import batches
from hideflow.sources.values import as_text
from hideflow.table.digests import DIGEST_BYTES, as_binary, as_bytes
from hideflow.table.job import Job

LEDGER_FILE = "ledger.parquet"
MAPPING_FILE = "mapping.npz"
_NUMBERS = ("symbol", "output", "batch")
_METADATA = b"hideflow"
_PURGED = b"hideflow purged"


@dataclass(frozen=True)
class Ledger:
    """Only its terms are read at once, and each column when it is asked for."""

    release: str
    terms: Terms
    file: Path
    mapping_file: Path
    rows: int
    columns: list[str]  # the released ones
    purged: bool  # an erasure rewrote it, and deleted its release

    @cached_property
    def records(self) -> pa.Table:
        with _opened(self.release, self.file) as file:
            return file.read()

    @cached_property
    def withdrawn(self) -> Flags:
        if not self.purged:
            return np.zeros(self.rows, bool)
        with _opened(self.release, self.file) as file:
            parts = file.iter_batches(columns=["released"])
            flags = [np.asarray(part["released"].is_null()) for part in parts]
        return np.concatenate([np.zeros(0, bool), *flags])

    def numbers(self, name: str) -> Ints:
        with _opened(self.release, self.file) as file:
            return np.asarray(file.read([name])[name].to_numpy())

    def digests(self, name: str) -> Bytes:
        with _opened(self.release, self.file) as file:
            found = np.empty((self.rows, file.schema_arrow.field(name).type.byte_width), np.uint8)
            start = 0
            for part in file.iter_batches(columns=[name]):
                found[start : (start := start + len(part))] = as_bytes(pa.chunked_array([part[0]]))
        return found

    def released(self, name: str) -> pa.ChunkedArray:
        """One column's cells, encoded. It is found by its place, as a name may hold a dot."""
        with _opened(self.release, self.file) as file:
            leaf = file.metadata.num_columns - len(self.columns) + self.columns.index(name)
        with _opened(self.release, self.file, leaf) as file:
            return released_cells(file.reader.read_all([leaf]))[0]


def read_ledger(release: str, file: Path, mapping_file: Path) -> Ledger:
    with _opened(release, file) as opened:
        mapping_file.stat()
        schema, rows = opened.schema_arrow, opened.metadata.num_rows
        terms = Terms.model_validate_json(schema.metadata[_METADATA])
        columns = [field.name for field in schema.field("released").type]
        return Ledger(release, terms, file, mapping_file, rows, columns, _PURGED in schema.metadata)


@contextmanager
def _opened(release: str, file: Path, *encoded: int) -> Iterator[pq.ParquetFile]:
    with (
        suppress(OSError, ValueError, LookupError, TypeError),
        pq.ParquetFile(file, read_dictionary=encoded, page_checksum_verification=True) as found,
    ):
        yield found
        return
    raise InputError(
        f"The steward's files of {release} are missing or damaged, so its records could "
        f"be drawn again. Restore {file.parent} from a backup."
    )


def released_cells(records: pa.Table) -> pa.Table:
    released = records["released"]
    return pa.table(released.flatten(), names=[field.name for field in released.type])


def ledger_bytes(records: pa.Table, terms: Terms, *, purged: bool = False) -> bytes:
    buffer = io.BytesIO()
    write_ledger([records], terms, buffer, purged=purged)
    return buffer.getvalue()


def write_ledger(
    parts: Iterable[pa.Table], terms: Terms, file: Path | io.BytesIO, *, purged: bool = False
) -> None:
    first = next(parts := iter(parts))
    metadata = {_METADATA: terms.model_dump_json()} | ({_PURGED: "1"} if purged else {})
    with pq.ParquetWriter(
        file,
        first.schema.with_metadata(metadata),
        use_dictionary=[f"released.{field.name}" for field in first["released"].type],
        column_encoding=dict.fromkeys(_NUMBERS, "DELTA_BINARY_PACKED"),
        compression="none",  # digests would not shrink, and the rest is packed already
        write_statistics=False,
        write_page_checksum=True,
    ) as writer:
        for part in chain([first], parts):
            writer.write_table(part)


def list_records(job: Job, released: pa.Table, drawn: Drawn) -> Iterator[pa.Table]:
    """In batches. `released` has the cells that ship, in the source's order."""
    protection, noise, past = job.protection, job.noise, job.past
    names = sorted([*protection.public, *protection.keep])
    person = noise.digests(protection.person) if protection.person else noise.tokens
    for rows in batches(job.cells.num_rows):
        drawn_as, none = noise.by_cells[rows, :DIGEST_BYTES], np.full(rows.stop - rows.start, -1)
        if past.drawn_as is not None:
            drawn_as = np.where(past.drawn[rows, None], drawn_as, past.drawn_as[rows])
        symbols, outputs = (none if a is None else a[rows] for a in (drawn.symbols, drawn.outputs))
        digests = {
            "token": noise.tokens[rows],
            "cells": noise.by_cells[rows],
            "drawn_as": drawn_as,
            "person": person[rows, :DIGEST_BYTES],
        }
        numbers = {
            "symbol": symbols,
            "output": np.where(past.drawn[rows], outputs, -1),
            "batch": past.batches[rows],
        }
        cells = pa.StructArray.from_arrays([as_text(released[name][rows]) for name in names], names)
        yield pa.table(
            {name: as_binary(column) for name, column in digests.items()}
            | {name: column.astype(np.int32) for name, column in numbers.items()}
            | {"released": cells}
        )
