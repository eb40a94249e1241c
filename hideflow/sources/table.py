"""A table's cells, from a file of any format, from several parts or from a database."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from hideflow.errors import InputError
from hideflow.policy.location import is_database, require_parts
from hideflow.policy.reading import ReadOptions
from hideflow.policy.roles import Wanted, as_named, require_distinct
from hideflow.sources import statistical
from hideflow.sources.cells import tidy
from hideflow.sources.coded import plain
from hideflow.sources.delimited import read_delimited
from hideflow.sources.extract import read_database
from hideflow.sources.json_lines import read_json_lines
from hideflow.sources.layout import NoRowsError, records_of
from hideflow.sources.parquet import read_parquet
from hideflow.sources.room import Room
from hideflow.sources.sheet import Cells, Sheet, Source, stack
from hideflow.sources.workbook import read_workbook
from hideflow.text import unpacked_copy

_READERS: dict[str, Callable[[Source], Sheet]] = {
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], read_json_lines),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], read_workbook),
    **dict.fromkeys(statistical.READERS, statistical.read_statistical),
    ".arff": statistical.read_arff,
}


def read_table(path: Path, options: ReadOptions = ReadOptions()) -> pa.Table:  # noqa: B008
    """Every column, under the file's own names, with no policy. Missing cells are null.

    Parquet keeps its types, and all else is text. Numbers and dates that the file holds as text
    stay as they are written: `snapshot.load` respells those that a policy gives a type.
    """
    return plain(read_encoded_table(path, options))


def read_encoded_table(path: Path, options: ReadOptions) -> pa.Table:
    """As `read_table`, with each column of few values encoded."""
    sheet = read_sheet(path, options)
    require_distinct(sheet.names)
    spelt = as_named(sheet.names, list(options.columns))
    columns = [
        tidy(cells.values, options.spelling(name).missing or [])
        for name, cells in zip(spelt, sheet.columns, strict=True)
    ]
    return pa.table(columns, names=sheet.names)


def read_sheet(
    path: Path, options: ReadOptions, wanted: Wanted | None = None, scratch: Path | None = None
) -> Sheet:
    """The records as the file holds them. Working copies go in a private folder in `scratch`."""
    named, optional = (wanted.named, wanted.optional) if wanted else ([], [])
    room = Room(path.name, wanted.drop if wanted else [])
    if is_database(path):
        sheet = read_database(source := Source(path, options, named, optional, Path(), room))
        return replace(records_of(sheet, source), extract=sheet.extract)
    parts = require_parts(path)
    if options.table or options.query:
        raise InputError(
            f"[read] table and query are for a database, and {path.name} is read as a file. Remove "
            "them; or, if it is SQLite, end its name in .sqlite or .db."
        )

    def read(part: Path) -> Sheet:
        suffix = Path(part.name.lower().removesuffix(".gz")).suffix
        reader = _READERS.get(suffix, read_delimited)
        with TemporaryDirectory(dir=scratch) as folder:
            if part.suffix.lower() == ".gz" and reader not in (read_delimited, read_json_lines):
                part = unpacked_copy(part, Path(folder))
            source = Source(part, options, named, optional, Path(folder), room)
            return records_of(reader(source), source)

    return read(parts[0]) if len(parts) == 1 else _read_parts(parts, read)


def _read_parts(parts: list[Path], read: Callable[[Path], Sheet]) -> Sheet:
    """Columns are matched by name. A spelling is decided later, for all parts together."""
    names: list[str] = []
    notes: list[str] = []
    held: list[Path] = []

    def columns_of_each() -> Iterator[list[Cells]]:
        for part in parts:
            try:
                sheet = read(part)
            except NoRowsError:
                continue
            require_distinct(sheet.names)
            names[:] = names or sheet.names
            held.append(part)
            found = dict(zip(as_named(sheet.names, names), sheet.columns, strict=True))
            if found.keys() != {*names}:
                raise InputError(
                    f"{part} has other columns than {held[0]}. Give every part the same columns, "
                    "or narrow the pattern."
                )
            notes.extend(note for note in sheet.notes if note not in notes)
            yield [found[name] for name in names]

    columns = stack(columns_of_each())
    if not held:
        raise InputError(f"None of the {len(parts):,} parts has rows. Point source at data.")
    return Sheet(names, columns, [f"Parts read: {len(parts):,}.", *notes])
