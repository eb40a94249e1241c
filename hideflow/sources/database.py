"""DuckDB with nothing fetched and no cell in an error, and Parquet read through it."""

import errno
import glob
from contextlib import suppress
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from hideflow.errors import InputError
from hideflow.sources.sheet import Cells, Sheet, Source
from hideflow.sql import query


def connect(scratch: Path) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_community_extensions": False,
            "temp_directory": str(scratch),
        }
    )
    return database.execute(query("configure"))


def fetch(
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


def read_parquet(source: Source) -> Sheet:
    complaint = f"{source.path.name} is not a whole Parquet file. Export it again."
    names = None
    # DuckDB would rename columns that repeat or that differ only in case.
    with suppress(pa.ArrowException, OSError):
        names = pq.read_schema(source.path).names
    if names is None:
        raise InputError(complaint)
    with connect(source.scratch) as database:
        table = fetch(database, "read_parquet", source.path, complaint)
    return Sheet(names, [Cells(column) for column in table.columns])
