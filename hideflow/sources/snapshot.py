"""Reading the steward's table into a Parquet snapshot of the columns that the policy uses."""

import errno
import glob
import re
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hideflow.errors import InputError
from hideflow.policy.file import ReadOptions
from hideflow.policy.protection import Protection
from hideflow.policy.roles import check_roles
from hideflow.sources.delimited import find_delimiter, split_rows
from hideflow.sources.release import write_parquet
from hideflow.sources.values import as_text
from hideflow.sql import query
from hideflow.text import read_text, require_file

_ROW_FAULTS = {
    "MISSING COLUMNS": "has fewer cells than the header. Complete it or remove it.",
    "TOO MANY COLUMNS": "has more cells than the header. Quote any cell that holds the delimiter.",
}
_QUOTE_FAULT = 'has a stray or unclosed quote. Quote the whole cell, and write " inside it as "".'


def ingest(
    source: Path, read_options: ReadOptions, protection: Protection, destination: Path
) -> int:
    """Write the snapshot, with columns and rows in the source's order. Return its row count."""
    require_file(source)
    with TemporaryDirectory(dir=destination.parent) as scratch, _connect(scratch) as database:
        if source.suffix.lower() in (".parquet", ".pq"):
            table = _read_parquet(database, source, protection)
        else:
            table = _read_csv(database, source, read_options, protection, Path(scratch))
    if not table.num_rows:
        raise InputError(f"{source.name} has no rows. Point source at a table with data.")
    columns = {
        name: _clean(table[name], name, read_options.missing)
        for name in table.column_names
        if name in protection.used
    }
    write_parquet(pa.table(columns), destination)
    return int(table.num_rows)


def _connect(scratch: str) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_community_extensions": False,
            "temp_directory": scratch,
        }
    )
    return database.execute(query("configure"))


def _fetch(
    database: duckdb.DuckDBPyConnection, name: str, path: Path, complaint: str, **values: object
) -> pa.Table:
    """Run a query on one file. DuckDB's errors quote cells, so they are replaced, not chained."""
    fault: Exception = InputError(complaint)
    try:
        values["path"] = glob.escape(str(path.absolute()))
        return database.sql(query(name), params=values).to_arrow_table()
    except duckdb.OutOfMemoryException:
        fault = MemoryError()
    except duckdb.IOException:
        fault = OSError(errno.EIO, "DuckDB could not read the file")
    except (duckdb.Error, pa.ArrowException, OSError):
        pass
    raise fault


def _read_csv(
    database: duckdb.DuckDBPyConnection,
    source: Path,
    options: ReadOptions,
    protection: Protection | None,
    scratch: Path,
) -> pa.Table:
    text = read_text(
        source,
        options.encoding,
        'Save it as UTF-8 CSV, or set [read] encoding, such as "windows-1252" or "utf-16".',
    ).lstrip("\n")
    if not text.strip():
        raise InputError(f"{source.name} is empty. Point source at a table with data.")
    delimiter = options.delimiter or find_delimiter(
        text,
        f"The first line of {source.name} is not a row of column names. "
        "Remove anything above the header, or set [read] delimiter.",
    )
    names = next(split_rows(text, delimiter, source.name))
    if protection:
        check_roles(protection, names)
    decoded = scratch / "decoded.csv"
    decoded.write_text(text, encoding="utf-8")
    table = _fetch(
        database,
        "read_csv",
        decoded,
        f"{source.name} is not well-formed CSV. Check its quotes, or export it again.",
        delimiter=delimiter,
        columns={f"column{position}": "VARCHAR" for position in range(len(names))},
    )
    if rejected := database.execute(query("first_rejected_row")).fetchone():
        row, fault = rejected
        raise InputError(
            f"In {source.name}, row {row} below the header {_ROW_FAULTS.get(fault, _QUOTE_FAULT)}"
        )
    if any(map(_ends_in_total, table.columns)):
        raise InputError(
            f"The last row of {source.name} looks like a row of totals. "
            "Remove it; or, if it is a record, move it up."
        )
    return table.rename_columns(names)


def _ends_in_total(column: pa.ChunkedArray) -> bool:
    last = column[-1].as_py() if len(column) else None
    if not re.fullmatch(r"(grand )?totals?:?|sum", last or "", re.IGNORECASE):
        return False
    return bool(pc.index(column, last).as_py() == len(column) - 1)


def _read_parquet(
    database: duckdb.DuckDBPyConnection, source: Path, protection: Protection | None
) -> pa.Table:
    complaint = f"{source.name} is not a whole Parquet file. Export it again."
    names = None
    # DuckDB would rename columns that repeat or that differ only in case.
    with suppress(pa.ArrowException, OSError):
        names = pq.read_schema(source).names
    if names is None:
        raise InputError(complaint)
    if protection:
        check_roles(protection, names)
    return _fetch(database, "read_parquet", source, complaint).rename_columns(names)


def _clean(column: pa.ChunkedArray, name: str, missing: list[str]) -> pa.ChunkedArray:
    unusable = (pa.types.is_nested, pa.types.is_binary, pa.types.is_interval)
    if any(is_kind(column.type) for is_kind in unusable):
        raise InputError(
            f"Column {name!r} holds nested, binary or interval values. "
            "Convert it to text, numbers or dates, or list it under drop."
        )
    if not missing:
        return column
    return pc.if_else(pc.is_in(as_text(column), pa.array(missing)), None, column)
