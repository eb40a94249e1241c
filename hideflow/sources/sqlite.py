"""A table or query of a SQLite file, which is opened read-only."""

import sqlite3
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path

import pyarrow as pa

from hideflow.errors import InputError
from hideflow.policy.reading import ReadOptions
from hideflow.sources.sheet import Cells, Sheet, columns_of, from_objects
from hideflow.sql import query, quoted
from hideflow.text import require_file

_BATCH_CELLS = 1 << 20
_LOCK_SECONDS = 30
# Even a read-only connection could write other files, by ATTACH or VACUUM INTO.
_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
_ONE_SELECT = "hideflow only reads, so [read] query must be one SELECT."
_FAULTS = {
    "SQLITE_NOTADB": "It is not a SQLite database. Copy or export it again.",
    "SQLITE_CORRUPT": "It is damaged. Copy or export it again.",
    "SQLITE_BUSY": "Another program keeps it locked. Run again when that is done.",
    "SQLITE_AUTH": _ONE_SELECT,
}
_OTHER_FAULT = (
    "Check that [read] query is one SELECT, and try it in sqlite3: SQLite's own message is "
    "withheld, as it may quote a cell."
)


def batches(path: Path, options: ReadOptions) -> Generator[Sheet, None, None]:
    require_file(path)
    try:
        address = f"{path.absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, _LOCK_SECONDS, uri=True)) as database:
            database.set_authorizer(_only_reading)
            cursor = database.execute(options.query or _whole_table(database, path, options.table))
            names = [column[0] for column in cursor.description or []]
            while names and (rows := cursor.fetchmany(_BATCH_CELLS // len(names))):
                yield Sheet(names, [_cells(column) for column in columns_of(rows)])
        return
    except sqlite3.Error as error:
        advice = _FAULTS.get(getattr(error, "sqlite_errorname", ""), _OTHER_FAULT)
    raise InputError(f"{path.name} could not be read. {advice}")


def _only_reading(action: int, *_: str | None) -> int:
    return sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY


def _whole_table(database: sqlite3.Connection, path: Path, table: str | None) -> str:
    tables = [name for (name,) in database.execute(query("sqlite_tables"))]
    fitting = [name for name in tables if table is None or name.lower() == table.lower()]
    if len(fitting) != 1:
        listed = ", ".join(map(repr, tables)) or "it has none"
        raise InputError(f"Set [read] table to one of the tables of {path.name}: {listed}.")
    return f"SELECT * FROM {quoted(fitting[0])}"


def _cells(column: Sequence[object]) -> Cells:
    """In SQLite each cell has a type of its own, whatever its column declares."""
    kinds = set(map(type, column)) - {type(None)}
    if bytes in kinds:
        return Cells(pa.array([None if cell is None else b"" for cell in column]))
    return from_objects(column, kinds)
