"""Parquet files of ours, written and read without ever holding all of their cells as text."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from hideflow.sources.labels import BATCH_ROWS, compact, decode, is_varied, value_type

_CODED_BYTES = 3  # for each cell; a column that takes fewer is stored as a dictionary


def write_snapshot(table: pa.Table, path: Path) -> None:
    """Only hideflow reads it, so it goes without what would take a third of the time."""
    few_valued = [name for name in table.column_names if not is_varied(table[name])]
    write_parquet(table, path, use_dictionary=few_valued, write_statistics=False)


def write_parquet(table: pa.Table, path: Path, **options: object) -> None:
    """Write cells alone: metadata and labels can hold values that no row shows."""
    schema = pa.schema({name: value_type(table[name]) for name in table.column_names})
    with pq.ParquetWriter(path, schema, **options) as writer:
        for start in range(0, max(table.num_rows, 1), BATCH_ROWS):
            columns = [decode(column) for column in table.slice(start, BATCH_ROWS).columns]
            writer.write_table(pa.table(columns, schema=schema).combine_chunks())


def read_encoded(path: Path) -> pa.Table:
    """Columns of few values come dictionary-encoded, and the others plain."""
    with pq.ParquetFile(path, read_dictionary=coded_columns(pq.read_metadata(path))) as file:
        names = file.schema_arrow.names
        columns = [compact(file.reader.read_column(n).combine_chunks()) for n in range(len(names))]
    return pa.table(columns, names=names)


def coded_columns(metadata: pq.FileMetaData) -> list[int]:
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    return [
        place
        for place in range(metadata.num_columns)
        if sum(group.column(place).total_uncompressed_size for group in groups)
        < _CODED_BYTES * metadata.num_rows
    ]
