"""Parquet. Arrow reads the usual types, and keeps text encoded. DuckDB gives each rarer type, such
as a UUID or a time with a zone, one form, whichever program wrote it.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hideflow.errors import InputError
from hideflow.sources.database import batch_rows, fetch
from hideflow.sources.labels import is_encoded, relabel
from hideflow.sources.sheet import Cells, Sheet, Source, stack
from hideflow.sources.stored import coded_columns

_TEXT = (pa.string(), pa.large_string())
_TIMES = (pa.date32(), pa.timestamp("us"), pa.timestamp("ns"))
_USUAL = (*_TEXT, *_TIMES, pa.float32(), pa.float64(), pa.bool_())


def read_parquet(source: Source) -> Sheet:
    complaint = f"{source.path.name} is not a whole Parquet file. Export it again."
    with suppress(pa.ArrowException, OSError):
        metadata = pq.read_metadata(source.path)
        # DuckDB would rename columns that repeat or that differ only in case.
        schema = metadata.schema.to_arrow_schema()
        source.room.expect(schema.names, metadata.num_rows)
        rows = batch_rows(len(schema))
        if all(map(_is_usual, schema.types, metadata.schema)):
            batches = _by_arrow(source.path, metadata, rows)
        else:
            fetched = fetch("read_parquet", source.path, complaint, rows)
            batches = ([Cells(column) for column in batch.columns] for batch in fetched)
        return Sheet(schema.names, stack(source.admit(schema.names, batch) for batch in batches))
    raise InputError(complaint)


def _is_usual(kind: pa.DataType, stored: pq.ColumnSchema) -> bool:
    if pa.types.is_dictionary(kind):
        return kind.value_type in _TEXT
    return bool(pa.types.is_integer(kind) or (kind in _USUAL and stored.physical_type != "INT96"))


def _by_arrow(path: Path, metadata: pq.FileMetaData, rows: int) -> Iterator[list[Cells]]:
    with pq.ParquetFile(path, metadata=metadata, read_dictionary=coded_columns(metadata)) as file:
        for batch in file.iter_batches(rows):
            batch.validate(full=True)  # which finds text that is not UTF-8
            yield [Cells(_as_read(column)) for column in batch.columns]


def _as_read(column: pa.Array) -> pa.Array:
    if not is_encoded(column):
        return column.cast(pa.string()) if column.type in _TEXT else column
    # A file can list labels that no row has.
    used = np.zeros(len(column.dictionary), bool)
    used[column.indices.drop_null().to_numpy()] = True
    return relabel(column, pc.if_else(used, column.dictionary.cast(pa.string()), None))
