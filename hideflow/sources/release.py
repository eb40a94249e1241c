"""The file that a recipient gets. The same table always gives the same bytes."""

from collections.abc import Callable, Collection
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from hideflow.errors import InputError
from hideflow.sources.coded import batches, cells_from, narrowed, plain, values_of
from hideflow.sources.labels import decode, is_encoded, join, value_type
from hideflow.sources.stored import read_encoded, write_parquet
from hideflow.sources.values import NUMBER, as_text

_BLOCK_BYTES = 1 << 24

# Text that only looks guarded is guarded too, so that reading can tell the two apart.
_FORMULA = r"^'*(?:[\t\r\n]|\s*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}])"


def write_release(table: pa.Table, path: Path) -> None:
    if _is_parquet(path):
        write_parquet(table, path)
        return
    columns = [c if _is_numeric(value_type(c)) else _by_value(_guard, c) for c in table.columns]
    guarded = pa.table(columns, names=_guard(pa.array(table.column_names)).to_pylist())
    with csv.CSVWriter(path, plain(guarded[:0]).schema) as writer:
        for rows in batches(table.num_rows):
            writer.write_table(plain(guarded[rows]))


def read_release(path: Path, encoded: Collection[str] = ()) -> pa.Table:
    """What `write_release` wrote: typed from Parquet, and as text from CSV.

    The `encoded` columns are read in batches into that form, where it saves memory.
    """
    table = read_encoded(path) if _is_parquet(path) else _read_csv(path, encoded)
    named = zip(table.column_names, table.columns, strict=True)
    columns = [narrowed(cells) if name in encoded else decode(cells) for name, cells in named]
    return pa.table(columns, names=table.column_names)


def _read_csv(path: Path, encoded: Collection[str]) -> pa.Table:
    headings = _guard(pa.array(list(encoded), pa.string())).to_pylist()
    with csv.open_csv(
        path,
        read_options=csv.ReadOptions(block_size=_BLOCK_BYTES),
        parse_options=csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        convert_options=csv.ConvertOptions(
            column_types=dict.fromkeys(headings, pa.dictionary(pa.int32(), pa.string())),
            default_column_type=pa.string(),
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    ) as reader:
        pieces = [[_by_value(_unguard, cells) for cells in batch.columns] for batch in reader]
        names = _unguard(pa.array(reader.schema.names)).to_pylist()
    columns = [join(list(column)) for column in zip(*pieces, strict=True)]
    return pa.table(columns or [pa.array([], pa.string())] * len(names), names=names)


def _by_value(change: Callable[[pa.Array], pa.Array], cells: pa.Array) -> pa.Array:
    values, indices = values_of(cells)
    return cells_from(change(as_text(values)), indices, encoded=is_encoded(cells))


def _is_parquet(path: Path) -> bool:
    if path.suffix not in (".csv", ".parquet"):
        raise InputError(f"A release's name ends in .csv or .parquet, unlike {path.name}.")
    return path.suffix == ".parquet"


def _is_numeric(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _needs_guard(text: pa.Array) -> pa.Array:
    formulas = pc.match_substring_regex(text, _FORMULA).fill_null(False)
    numbers = pc.match_substring_regex(text.filter(formulas), NUMBER)
    return pc.replace_with_mask(formulas, formulas, pc.invert(numbers))


def _guard(text: pa.Array) -> pa.Array:
    if not (guarded := _needs_guard(text)).true_count:
        return text
    return pc.if_else(guarded, pc.binary_join_element_wise("'", text, ""), text)


def _unguard(text: pa.Array) -> pa.Array:
    if not (marked := pc.starts_with(text, "'")).true_count:
        return text
    rest = pc.utf8_slice_codeunits(text, 1)
    return pc.if_else(pc.and_(marked, _needs_guard(rest)), rest, text)
