"""JSON Lines: an object on each line, whose keys are the columns."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.errors import InputError
from hideflow.sources.database import batch_rows, fetch
from hideflow.sources.labels import encode, relabel, rows_with
from hideflow.sources.numbers import canonical_numbers
from hideflow.sources.sheet import Cells, Sheet, Source, joined, shrunk
from hideflow.text import runs_of

_BATCH_CHARACTERS = 1 << 25
_FIX = "Write one JSON object on each line, with each of its keys once."

Batch = dict[str, Cells]


def read_json_lines(source: Source) -> Sheet:
    pieces: dict[str, list[Cells]] = {}
    rows = 0
    for count, found in _batches(source):
        names = list({**pieces, **found})
        source.room.expect(names, count)
        batch = source.admit(names, [found.get(key) or _absent(count) for key in names])
        for key, cells in zip(names, batch, strict=True):
            if key not in pieces:
                pieces[key] = [shrunk(_absent(rows))] * bool(rows)
            pieces[key].append(shrunk(cells))
        rows += len(batch[0].values) if batch else 0
    return Sheet(list(pieces), [joined(pieces.pop(key)) for key in list(pieces)])


def _batches(source: Source) -> Iterator[tuple[int, Batch]]:
    """Each with its number of rows."""
    decoded, done = source.scratch / "decoded", 0
    for text in runs_of(source.blocks(), _BATCH_CHARACTERS):
        decoded.write_bytes(text.encode())
        usual = _with_first_lines_keys(text[: text.find("\n") + 1], decoded, source)
        for count, batch in usual or _with_any_keys(decoded, source, done):
            done += count
            yield count, batch


def _with_first_lines_keys(line: str, decoded: Path, source: Source) -> list[tuple[int, Batch]]:
    """The usual lines, which DuckDB reads five times as fast. Nothing if they are not."""
    with suppress(ValueError, RecursionError):  # an InputError is one too
        keys = list(first) if isinstance(first := json.loads(line), dict) else []
        source.room.expect(keys)
        batches: list[tuple[int, Batch]] = []
        for batch in fetch("read_json_columns", decoded, "", batch_rows(len(keys))):
            # DuckDB renames keys that are empty or that differ only in case.
            if batch.schema.names != keys:
                return []
            source.room.expect(keys, sum(count for count, _ in batches))
            columns = [_decode(column.cast(pa.string())) for column in batch.columns]
            batches.append((len(batch), dict(zip(keys, columns, strict=True))))
        return batches
    return []


def _with_any_keys(decoded: Path, source: Source, done: int) -> Iterator[tuple[int, Batch]]:
    name = source.path.name
    for batch in fetch("read_json_lines", decoded, f"{name} is not JSON Lines. {_FIX}"):
        if (records := batch[0]).null_count:
            row = done + pc.index(records.is_null(), True).as_py() + 1
            raise InputError(f"Row {row} of {name} is not a whole JSON object. {_FIX}")
        keys = records.keys.dictionary_encode()
        source.room.expect(keys.dictionary.to_pylist(), len(records))
        yield len(records), dict(_columns(records, keys))
        done += len(records)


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
