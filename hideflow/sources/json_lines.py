"""JSON Lines: an object on each line, whose keys are the columns."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.errors import InputError
from hideflow.sources.database import connect, fetch
from hideflow.sources.labels import encode, relabel, rows_with
from hideflow.sources.numbers import canonical_numbers
from hideflow.sources.sheet import Cells, Sheet, Source, joined, stack

MAX_KEYS = 10_000
_FIX = "Write one JSON object on each line, with each of its keys once."


def read_json_lines(source: Source) -> Sheet:
    decoded = source.scratch / "decoded"
    with decoded.open("w", encoding="utf-8", newline="") as file:
        file.writelines(source.blocks())
    return _with_first_lines_keys(source, decoded) or _with_any_keys(source, decoded)


def _with_first_lines_keys(source: Source, decoded: Path) -> Sheet | None:
    """The usual file, which DuckDB reads five times as fast."""
    with suppress(InputError, ValueError, RecursionError), connect(source.scratch) as database:
        first = json.loads(next(source.blocks()))
        if not isinstance(first, dict) or len(first) > MAX_KEYS:
            return None
        batches = fetch(database, "read_json_columns", decoded, "")
        head = next(batches, None)
        # DuckDB renames keys that are empty or that differ only in case.
        if head is not None and head.schema.names == list(first):
            rest = chain([head], batches)
            columns = stack([_decode(c.cast(pa.string())) for c in b.columns] for b in rest)
            return Sheet(list(first), columns)
    return None


def _with_any_keys(source: Source, decoded: Path) -> Sheet:
    name = source.path.name
    pieces: dict[str, list[Cells]] = {}
    rows = 0
    with connect(source.scratch) as database:
        complaint = f"{name} is not JSON Lines. {_FIX}"
        for batch in fetch(database, "read_json_lines", decoded, complaint):
            if (records := batch[0]).null_count:
                row = rows + pc.index(records.is_null(), True).as_py() + 1
                raise InputError(f"Row {row} of {name} is not a whole JSON object. {_FIX}")
            keys = records.keys.dictionary_encode()
            if len({*pieces, *keys.dictionary[: MAX_KEYS + 1].to_pylist()}) > MAX_KEYS:
                raise InputError(
                    f"{name} has over {MAX_KEYS:,} keys. Give every line the same keys."
                )
            found = dict(_columns(records, keys))
            pieces |= {key: [_absent(rows)] * bool(rows) for key in found if key not in pieces}
            for key, column in pieces.items():
                column.append(found.get(key) or _absent(len(records)))
            rows += len(records)
    return Sheet(list(pieces), [joined(pieces.pop(key)) for key in list(pieces)])


def _columns(records: pa.MapArray, keys: pa.DictionaryArray) -> Iterator[tuple[str, Cells]]:
    places = np.full((len(keys.dictionary), len(records)), -1, np.int32)
    owners = np.repeat(np.arange(len(records)), np.diff(records.offsets))
    places[keys.indices.to_numpy(), owners] = np.arange(len(keys))
    values = records.items.cast(pa.string())
    for key, rows in zip(keys.dictionary.to_pylist(), places, strict=True):
        yield key, _decode(values.take(pa.array(rows, mask=rows < 0)))


def _absent(rows: int) -> Cells:
    return Cells(encode(pa.nulls(rows)))


def _decode(column: pa.Array) -> Cells:
    encoded = encode(column)
    written = encoded.dictionary
    if pc.or_(pc.starts_with(written, "["), pc.starts_with(written, "{")).true_count:
        return Cells(pc.make_struct(column, field_names=["json"]))
    quoted = pc.starts_with(written, '"')
    text = pc.binary_slice(written.view(pa.binary()), 1, -1).view(pa.string())
    if (escaped := pc.match_substring(written, "\\")).true_count:
        unescaped = pa.array(map(json.loads, written.filter(escaped).to_pylist()), pa.string())
        text = pc.replace_with_mask(text, escaped, unescaped)
    if not quoted.false_count:
        return Cells(relabel(encoded, text))
    bare = pc.if_else(pc.or_(quoted, pc.equal(written, "NaN")), None, written)
    text = pc.if_else(quoted, text, pc.coalesce(canonical_numbers(bare, "."), bare))
    return Cells(relabel(encoded, text), rows_with(encoded, bare.is_valid()))
