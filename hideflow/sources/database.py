"""DuckDB with nothing fetched and no cell in an error, and Parquet read through it."""

import errno
import glob
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from hideflow.arrays import Flags
from hideflow.errors import InputError
from hideflow.sources.labels import Column, compact
from hideflow.sources.sheet import Cells, Sheet, Source, stack
from hideflow.sql import query

READ_ROWS = 1 << 18
_HASHED_FROM = 1 << 16  # cells; fewer are not worth a connection


def connect(scratch: Path | None = None) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_community_extensions": False,
            "temp_directory": str(scratch or ""),
        }
    )
    return database.execute(query("configure"))


def fetch(
    database: duckdb.DuckDBPyConnection, name: str, path: Path, complaint: str, **values: object
) -> Iterator[pa.RecordBatch]:
    """Run a query on one file. DuckDB's errors quote cells, so they are replaced, not chained."""
    fault: Exception = InputError(complaint)
    try:
        values["path"] = glob.escape(str(path.absolute()))
        # A query with parameters would be run to its end before the first batch came.
        for key, value in values.items():
            database.execute(f"SET VARIABLE {key} = $1", [value])
        yield from database.sql(query(name)).to_arrow_reader(READ_ROWS)
        return
    except duckdb.OutOfMemoryException:
        fault = MemoryError()
    except duckdb.IOException:
        fault = OSError(errno.EIO, "DuckDB could not read the file")
    except (duckdb.Error, pa.ArrowException, OSError):
        pass
    raise fault


def fetch_columns(
    database: duckdb.DuckDBPyConnection, name: str, path: Path, complaint: str, **values: object
) -> list[Cells]:
    batches = fetch(database, name, path, complaint, **values)
    return stack([Cells(_own_copy(column)) for column in batch.columns] for batch in batches)


def _own_copy(column: pa.Array) -> pa.Array:
    """One column of a batch would keep all the others in memory."""
    compacted = compact(column)
    return pa.concat_arrays([column]) if compacted is column else compacted


def row_hashes(columns: list[Column]) -> NDArray[np.uint64]:
    """Quick and unkeyed. They hold for one version of DuckDB."""
    with connect() as database:
        database.register("cells", pa.table(columns, names=list(map(str, range(len(columns))))))
        hashes, done = np.empty(len(columns[0]), np.uint64), 0
        for batch in database.sql(query("row_hashes")).to_arrow_reader(READ_ROWS):
            hashes[done : done + len(batch)] = batch[0]
            done += len(batch)
    return hashes


def may_repeat(cells: Column) -> Flags:
    """Every cell that equals another, and few besides. It needs far less memory than counting."""
    if len(cells) < _HASHED_FROM:
        return np.ones(len(cells), bool)
    hashes = row_hashes([cells])
    ordered = np.sort(hashes)
    shared = pa.array(ordered[1:][ordered[1:] == ordered[:-1]]).unique()
    return np.asarray(pc.is_in(pa.array(hashes), shared))


def read_parquet(source: Source) -> Sheet:
    complaint = f"{source.path.name} is not a whole Parquet file. Export it again."
    names = None
    # DuckDB would rename columns that repeat or that differ only in case.
    with suppress(pa.ArrowException, OSError):
        names = pq.read_schema(source.path).names
    if names is None:
        raise InputError(complaint)
    with connect(source.scratch) as database:
        return Sheet(names, fetch_columns(database, "read_parquet", source.path, complaint))
