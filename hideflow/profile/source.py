"""A file as a policy would read it, with the [read] keys that this takes."""

from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from hideflow.policy.parsing import parse
from hideflow.policy.reading import ReadOptions
from hideflow.sources.cells import tidy
from hideflow.sources.header import NoHeaderError
from hideflow.sources.labels import encode, is_plain, is_text
from hideflow.sources.proposal import propose
from hideflow.sources.table import read_encoded_table

UNKNOWN = "?"  # unlike NA or None, it is never a real value


@dataclass(frozen=True)
class Source:
    table: pa.Table  # the columns that could be read, with numbers and dates in one spelling
    names: list[str]  # of all columns
    unread: dict[str, str] = field(default_factory=dict)  # the others, each with its reason
    read: dict[str, object] = field(default_factory=dict)
    spellings: dict[str, dict[str, object]] = field(default_factory=dict)  # by column
    on_names: str = ""  # where the names came from, if not from the file or the user


def read_source(path: Path, options: ReadOptions) -> Source:
    read, on_names = options.model_dump(exclude_defaults=True), ""
    try:
        table = read_encoded_table(path, options)
    except NoHeaderError:
        read["header"] = False
        table = read_encoded_table(path, parse(ReadOptions, read))
    if read.get("header") is False and "names" not in read:
        on_names = (
            f"{path.name} has no header, so its columns are called column1 to "
            f"column{table.num_columns}. To name them, add --read names=age,sex,..."
        )
    if "missing" not in read and any(map(_has_unknown, table.columns)):
        read["missing"] = [UNKNOWN]
        tidied = [tidy(c, [UNKNOWN]) if is_text(c) else c for c in table.columns]
        table = pa.table(tidied, names=table.column_names)

    columns, unread, spellings = {}, {}, {}
    for name, found in propose(table, parse(ReadOptions, read)).items():
        if not is_plain(table[name]):
            unread[name] = "nested or binary cells; convert them to text"
        elif found.open_key:
            keys = " or ".join(f"--read {found.open_key}={c}" for c in found.choices)
            unread[name] = f"it can be read in several ways; run init with {keys}"
        else:
            columns[name] = table[name] if found.canonical is None else found.canonical
            if own := {key: value for key, value in found.read.items() if read.get(key) != value}:
                spellings[name] = own
    return Source(pa.table(columns), table.column_names, unread, read, spellings, on_names)


def _has_unknown(column: pa.ChunkedArray) -> bool:
    return is_text(column) and pc.index(encode(column).dictionary, UNKNOWN).as_py() >= 0
