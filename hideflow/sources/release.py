"""The file that a recipient gets. The same table always gives the same bytes."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from hideflow.errors import InputError
from hideflow.sources.values import NUMBER, as_text

# Text that only looks guarded is guarded too, so that reading can tell the two apart.
_FORMULA = r"^'*(?:[\t\r\n]|\s*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}])"


def write_release(table: pa.Table, path: Path) -> None:
    if _is_parquet(path):
        write_parquet(table, path)
        return
    columns = [
        column if _is_numeric(column.type) else _guard(as_text(column)) for column in table.columns
    ]
    names = _guard(pa.array(table.column_names)).to_pylist()
    csv.write_csv(pa.table(columns, names=names), path)


def read_release(path: Path) -> pa.Table:
    """What `write_release` wrote: typed from Parquet, and as text from CSV."""
    if _is_parquet(path):
        return pq.ParquetFile(path).read()
    table = csv.read_csv(
        path,
        parse_options=csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        convert_options=csv.ConvertOptions(
            default_column_type=pa.string(),
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    names = _unguard(pa.array(table.column_names)).to_pylist()
    return pa.table([_unguard(as_text(column)) for column in table.columns], names=names)


def write_parquet(table: pa.Table, path: Path) -> None:
    """Write cells alone: metadata and dictionaries can hold values that no row shows."""
    columns = [
        column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for column in table.columns
    ]
    pq.write_table(pa.table(columns, names=table.column_names).combine_chunks(), path)


def _is_parquet(path: Path) -> bool:
    if path.suffix not in (".csv", ".parquet"):
        raise InputError(f"A release's name ends in .csv or .parquet, unlike {path.name}.")
    return path.suffix == ".parquet"


def _is_numeric(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _needs_guard(text: pa.Array) -> pa.Array:
    return pc.and_not(
        pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, NUMBER)
    )


def _guard(text: pa.Array) -> pa.Array:
    return pc.if_else(_needs_guard(text), pc.binary_join_element_wise("'", text, ""), text)


def _unguard(text: pa.Array) -> pa.Array:
    rest = pc.utf8_slice_codeunits(text, 1)
    return pc.if_else(pc.and_(pc.starts_with(text, "'"), _needs_guard(rest)), rest, text)
