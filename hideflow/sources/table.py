"""A table file's cells, whatever its format."""

import gzip
import shutil
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from hideflow.errors import InputError
from hideflow.policy.reading import ReadOptions
from hideflow.policy.roles import Wanted, as_named, require_distinct
from hideflow.sources import statistical
from hideflow.sources.cells import tidy
from hideflow.sources.database import read_parquet
from hideflow.sources.delimited import read_delimited
from hideflow.sources.json_lines import read_json_lines
from hideflow.sources.layout import records_of
from hideflow.sources.sheet import Sheet, Source
from hideflow.sources.workbook import read_workbook
from hideflow.text import require_file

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
    require_file(path)
    with TemporaryDirectory(dir=scratch) as folder:
        if path.suffix.lower() == ".gz":
            path = _unpacked(path, Path(folder))
        named, optional = (wanted.named, wanted.optional) if wanted else ([], [])
        source = Source(path, options, named, optional, Path(folder))
        return records_of(_READERS.get(path.suffix.lower(), read_delimited)(source), source)


def _unpacked(path: Path, scratch: Path) -> Path:
    plain = scratch / "unpacked" / path.stem
    plain.parent.mkdir()
    faults = (gzip.BadGzipFile, EOFError, zlib.error)
    with suppress(*faults), gzip.open(path) as packed, plain.open("wb") as file:
        shutil.copyfileobj(packed, file)
        return plain
    raise InputError(f"{path.name} is not a whole gzip file. Copy or export it again.")
