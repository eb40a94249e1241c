"""DuckDB, with nothing fetched, nothing spilt to disk and no cell in an error."""

import errno
import glob
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hideflow.arrays import Flags
from hideflow.errors import InputError
from hideflow.sources.labels import Column
from hideflow.sql import query

READ_ROWS = 1 << 18
_BATCH_CELLS = 1 << 24
_HASHED_FROM = 1 << 16  # cells; fewer are not worth a query


def connect() -> duckdb.DuckDBPyConnection:
    return _database(os.getpid()).cursor().execute(query("configure"))


@cache
def _database(process: int) -> duckdb.DuckDBPyConnection:
    """Starting one takes longer than reading a small file. Its threads do not survive a fork."""
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_community_extensions": False,
            "enable_external_file_cache": False,
            "temp_directory": "",
        }
    )


def batch_rows(columns: int) -> int:
    return min(READ_ROWS, _BATCH_CELLS // max(columns, 1))


def fetch(name: str, path: Path, complaint: str, rows: int = READ_ROWS) -> Iterator[pa.RecordBatch]:
    """Run a query on one file. DuckDB's errors quote cells, so they are replaced, not chained."""
    fault: Exception = InputError(complaint)
    try:
        with connect() as database:
            # A query with parameters would be run to its end before the first batch came.
            database.execute("SET VARIABLE path = $1", [glob.escape(str(path.absolute()))])
            yield from database.sql(query(name)).to_arrow_reader(rows)
        return
    except duckdb.OutOfMemoryException:
        fault = MemoryError()
    except duckdb.IOException:
        fault = OSError(errno.EIO, "DuckDB could not read the file")
    except (duckdb.Error, pa.ArrowException, OSError):
        pass
    raise fault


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
