"""A release's ledger: one Parquet row for each of its records, kept by the steward for ever.

| column   | holds                                                                      |
|----------|----------------------------------------------------------------------------|
| token    | the record's keyed token: of its id, or else the same as `cells`           |
| cells    | a keyed digest of its released columns' original cells, and an occurrence  |
| drawn_as | the first part of `cells` when the record was drawn, which reveals an edit |
| person   | a keyed digest of its person, or else of its id                            |
| row      | its place in the table                                                     |
| symbol   | its row of the release's mapping, or -1                                    |
| output   | the column of the mapping that was drawn for it here, or -1                |
| batch    | the number of the policy's release in which its cells were drawn           |
| released | its cells in the release, as text; null once they are withdrawn            |
"""

import io
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hideflow.arrays import Flags, Ints
from hideflow.errors import InputError
from hideflow.ledger.terms import Terms
from hideflow.mechanisms.interface import Drawn
from hideflow.sources.values import as_text
from hideflow.table.job import Job
from hideflow.table.noise import DIGEST_BYTES, as_binary

LEDGER_FILE = "ledger.parquet"
MAPPING_FILE = "mapping.npz"
_METADATA = b"hideflow"
_PURGED = b"hideflow purged"


@dataclass(frozen=True)
class Ledger:
    release: str
    terms: Terms
    records: pa.Table
    mapping_file: Path
    purged: bool = False  # an erasure rewrote it, and deleted its release

    @property
    def withdrawn(self) -> Flags:
        return np.asarray(self.records["released"].is_null(), bool)

    @property
    def columns(self) -> list[str]:
        return [field.name for field in self.records.schema.field("released").type]

    def numbers(self, name: str) -> Ints:
        return np.asarray(self.records[name].to_numpy(), np.int64)


def read_ledger(release: str, file: Path, mapping_file: Path) -> Ledger:
    with suppress(OSError, ValueError, LookupError, TypeError):
        if mapping_file.is_file():
            records = pq.ParquetFile(file).read()
            terms = Terms.model_validate_json(records.schema.metadata[_METADATA])
            return Ledger(release, terms, records, mapping_file, _PURGED in records.schema.metadata)
    raise InputError(
        f"The steward's files of {release} are missing or damaged, so its records could "
        f"be drawn again. Restore {file.parent} from a backup."
    )


def released_cells(records: pa.Table) -> pa.Table:
    released = records["released"]
    return pa.table(released.flatten(), names=[field.name for field in released.type])


def ledger_bytes(records: pa.Table, terms: Terms, *, purged: bool = False) -> bytes:
    buffer = io.BytesIO()
    metadata = {_METADATA: terms.model_dump_json()} | ({_PURGED: "1"} if purged else {})
    pq.write_table(records.replace_schema_metadata(metadata), buffer)
    return buffer.getvalue()


def list_records(job: Job, shipped: pa.Table, drawn: Drawn) -> pa.Table:
    protection, noise, past, rows = job.protection, job.noise, job.past, job.cells.num_rows
    aligned = shipped.take(np.argsort(noise.order()))
    names = sorted([*protection.public, *protection.keep])
    drawn_as = noise.by_cells[:, :DIGEST_BYTES]
    if past.drawn_as is not None:
        drawn_as = np.where(past.drawn[:, None], drawn_as, past.drawn_as)
    person = noise.tokens_of([job.cells[protection.person]]) if protection.person else noise.tokens
    columns = {
        "token": as_binary(noise.tokens),
        "cells": as_binary(noise.by_cells),
        "drawn_as": as_binary(drawn_as),
        "person": as_binary(person[:, :DIGEST_BYTES]),
        "row": np.arange(rows),
        "symbol": np.full(rows, -1) if drawn.symbols is None else drawn.symbols,
        "output": np.where(past.drawn, -1 if drawn.outputs is None else drawn.outputs, -1),
        "batch": past.batches,
        "released": pa.StructArray.from_arrays([as_text(aligned[name]) for name in names], names),
    }
    return pa.table(columns)
