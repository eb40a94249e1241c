"""A table or query of a PostgreSQL server, read in one read-only transaction.

The driver's messages can quote the URL, the query and cells, so only their code is passed on.
"""

import os
from collections.abc import Generator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.errors import InputError
from hideflow.policy.location import server_url
from hideflow.policy.reading import ReadOptions
from hideflow.sources.labels import encode, relabel
from hideflow.sources.sheet import Cells, Sheet
from hideflow.sql import query, quoted

_CONNECT_SECONDS = "30"
_FAULTS = {
    "42P01": "There is no such table. Spell it in its exact case, as schema.table if need be.",
    "42703": "The query names a column that does not exist.",
    "42501": "The user may not read it. Grant SELECT on it.",
    "42601": "[read] query is not one well-formed SELECT.",
    "25006": "hideflow only reads, and the query would write.",
    "0A000": "hideflow only reads, so [read] query must be one plain SELECT.",
}
_OTHER_FAULT = (
    "The query failed or would write, or the connection broke. Try it in psql: the server's own "
    "message is withheld, as it may quote a cell."
)


def batches(variable: str, options: ReadOptions) -> Generator[Sheet, None, None]:
    url, select = server_url(variable), _select(options)
    try:
        from adbc_driver_postgresql import dbapi  # type: ignore[import-untyped]
    except ImportError:
        raise InputError("To read PostgreSQL, run: pip install 'hideflow[postgres]'") from None
    os.environ.setdefault("PGCONNECT_TIMEOUT", _CONNECT_SECONDS)  # or it would wait for ever
    fault = (
        f"Could not connect to the PostgreSQL server of {variable}. Check that it is running, and "
        f'try the URL with: psql "${variable}"'
    )
    code = None
    try:
        with dbapi.connect(url) as connection, connection.cursor() as cursor:
            fault = ""
            cursor.execute(query("postgres_reading"))
            cursor.fetchall()
            yield from _read(cursor, select)
        return
    except dbapi.Error as error:
        code = error.sqlstate
    except (pa.ArrowException, OSError):
        pass
    state = f" (SQLSTATE {code})" if code else ""
    advice = _FAULTS.get(code or "", _OTHER_FAULT)
    raise InputError(fault or f"PostgreSQL could not give the source's rows{state}. {advice}")


def _select(options: ReadOptions) -> str:
    if options.table:
        return f"SELECT * FROM {'.'.join(map(quoted, options.table.split('.')))}"
    if not options.query:
        raise InputError('Say what to read, with [read] table = "people" or query = "SELECT ...".')
    return options.query.rstrip("; \t\r\n")


def _read(cursor: Any, select: str) -> Generator[Sheet, None, None]:
    """As a subquery it can only select. Columns go by their place, because names may repeat."""
    schema = cursor.adbc_execute_schema(f"SELECT * FROM (\n{select}\n) AS source")
    if not (places := [f"c{place}" for place in range(len(schema))]):
        return
    wanted = ", ".join(_asked(place, field) for place, field in zip(places, schema, strict=True))
    cursor.execute(f"SELECT {wanted} FROM (\n{select}\n) AS source ({', '.join(places)})")
    for batch in cursor.fetch_record_batch():
        columns = zip(batch.columns, schema, strict=True)
        yield Sheet(schema.names, [_cells(column, field) for column, field in columns])


def _opaque_name(field: pa.Field) -> str | None:
    """The name of a type that Arrow lacks, such as numeric, uuid or inet."""
    return field.type.type_name if isinstance(field.type, pa.OpaqueType) else None


def _asked(place: str, field: pa.Field) -> str:
    if _opaque_name(field) == "numeric":
        return f"nullif(trim_scale({place})::text, 'NaN')"
    if pa.types.is_temporal(field.type) and not pa.types.is_interval(field.type):
        return f"{place}::text"  # Arrow has no infinite date
    return f"{place}::text" if isinstance(field.type, pa.BaseExtensionType) else place


def _cells(column: pa.Array, field: pa.Field) -> Cells:
    if pa.types.is_timestamp(field.type):  # in the form that `as_text` gives a timestamp
        encoded = encode(column)
        text = pc.replace_substring_regex(encoded.dictionary, r" 00:00:00$", "")
        column = relabel(encoded, text)
    is_stored = _opaque_name(field) == "numeric" or pa.types.is_temporal(field.type)
    return Cells(column, np.ones(len(column), bool) if is_stored else None)
