"""JSON Lines: an object on each line, whose keys are the columns."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.errors import InputError
from hideflow.sources.database import connect, fetch
from hideflow.sources.numbers import canonical_numbers
from hideflow.sources.sheet import Cells, Sheet, Source

MAX_KEYS = 10_000


def read_json_lines(source: Source) -> Sheet:
    name, decoded = source.path.name, source.scratch / "decoded"
    fix = "Write one JSON object on each line, with each of its keys once."
    decoded.write_text(source.text(), encoding="utf-8", newline="")
    with connect(source.scratch) as database:
        records = fetch(database, "read_json_lines", decoded, f"{name} is not JSON Lines. {fix}")[0]
    if records.null_count:
        row = pc.index(records.is_null(), True).as_py() + 1
        raise InputError(f"Row {row} of {name} is not a whole JSON object. {fix}")
    if not len(records):
        return Sheet([], [])
    keys = pa.chunked_array([chunk.keys for chunk in records.chunks]).dictionary_encode()
    keys = keys.combine_chunks()
    if len(keys.dictionary) > MAX_KEYS:
        raise InputError(f"{name} has over {MAX_KEYS:,} keys. Give every line the same keys.")
    values = pa.chunked_array([chunk.items for chunk in records.chunks]).cast(pa.large_string())
    values = values.combine_chunks()
    sizes = np.concatenate([np.diff(chunk.offsets) for chunk in records.chunks])
    places = np.full((len(keys.dictionary), len(records)), -1)
    places[keys.indices.to_numpy(), np.repeat(np.arange(len(sizes)), sizes)] = np.arange(
        len(values)
    )
    columns = [_decode(values.take(pa.array(rows, mask=rows < 0))) for rows in places]
    return Sheet(keys.dictionary.to_pylist(), columns)


def _decode(column: pa.Array) -> Cells:
    encoded = column.cast(pa.string()).dictionary_encode()
    written = encoded.dictionary
    if pc.any(pc.or_(pc.starts_with(written, "["), pc.starts_with(written, "{"))).as_py():
        return Cells(pa.chunked_array([pc.make_struct(column, field_names=["json"])]))
    quoted, escaped = pc.starts_with(written, '"'), pc.match_substring(written, "\\")
    bare = pc.if_else(pc.or_(quoted, pc.equal(written, "NaN")), None, written)
    strings = pc.if_else(quoted, pc.utf8_slice_codeunits(written, 1, -1), None)
    unescaped = pa.array(map(json.loads, written.filter(escaped).to_pylist()), pa.string())
    text = pc.coalesce(
        pc.replace_with_mask(strings, escaped, unescaped), canonical_numbers(bare, "."), bare
    )
    stored = np.asarray(bare.is_valid().take(encoded.indices).fill_null(False))
    return Cells(pa.chunked_array([text.take(encoded.indices)]), stored)
