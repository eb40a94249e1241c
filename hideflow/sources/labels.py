"""Columns as labels and indices, so that each value is held once and worked on once.

A label is never null. Labels may repeat: a column of mostly distinct cells is its own labels.
"""

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Flags

Column: TypeAlias = pa.Array | pa.ChunkedArray
BATCH_ROWS = 1 << 20
# A column of under about 50,000 values repeats more than 2% of the cells in such a glance.
_GLANCE, _MOSTLY = 2048, 0.98


def is_encoded(column: Column) -> bool:
    return bool(pa.types.is_dictionary(column.type))


def value_type(column: Column) -> pa.DataType:
    return column.type.value_type if is_encoded(column) else column.type


def is_text(column: Column) -> bool:
    kind = value_type(column)
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_plain(column: Column) -> bool:
    unusable = (pa.types.is_nested, pa.types.is_binary, pa.types.is_interval)
    return not any(is_kind(value_type(column)) for is_kind in unusable)


def compact(column: Column) -> Column:
    """Encoded, unless its cells are too varied for that to save anything."""
    if is_encoded(column) or not is_plain(column) or is_varied(column):
        return column
    return whole(column.dictionary_encode())


def is_varied(column: Column) -> bool:
    glance = decode(column[:_GLANCE]).drop_null()
    return bool(len(glance.unique()) > _MOSTLY * len(glance))


def shrink(column: Column) -> Column:
    """Compact, with the narrowest indices. Arithmetic on those would overflow."""
    column = compact(column)
    if not is_encoded(column):
        return column
    column = whole(column)
    return _indexed(_narrow(column.indices, len(column.dictionary)), column.dictionary)


def _narrow(indices: pa.Array, labels: int) -> pa.Array:
    return indices.cast(pa.from_numpy_dtype(narrowest(labels)), safe=False)


def narrowest(labels: int) -> type[np.signedinteger[Any]]:
    return np.int8 if labels < 2**7 else np.int16 if labels < 2**15 else np.int32


def encode(column: Column) -> pa.DictionaryArray:
    if pa.types.is_null(value_type(column)):
        column = pa.nulls(len(column), pa.string())
    column = whole(compact(column))
    return relabel(column, column.dictionary) if is_encoded(column) else _indexed(None, column)


def relabel(column: pa.DictionaryArray, labels: pa.Array) -> pa.DictionaryArray:
    """The cells of a label that is now null become missing."""
    return _indexed(column.indices, labels)


def decode(column: Column) -> Column:
    return column.cast(column.type.value_type) if is_encoded(column) else column


def rows_with(column: pa.DictionaryArray, flags: pa.Array, *, missing: bool = False) -> Flags:
    """From a flag for each label to one for each row."""
    if not (flags.true_count or (missing and column.null_count)):
        return np.zeros(len(column), bool)
    return np.asarray(flags.take(column.indices).fill_null(missing))


def join(pieces: list[Column]) -> pa.ChunkedArray:
    """Pieces of one column, whose values are of one type."""
    coded = sum(len(piece) for piece in pieces if is_encoded(piece))
    if 2 * coded > sum(map(len, pieces)):
        encoded = [encode(piece) for piece in pieces]
        if 2 * sum(len(piece.dictionary) for piece in encoded) < coded:
            return pa.chunked_array([_concatenated(encoded)])
    chunks = [chunk for piece in pieces for chunk in _chunks(piece)]
    return pa.chunked_array([decode(chunk) for chunk in chunks], value_type(pieces[0]))


def _concatenated(pieces: list[pa.DictionaryArray]) -> pa.DictionaryArray:
    merged = pa.concat_arrays([piece.dictionary for piece in pieces]).dictionary_encode()
    starts = np.cumsum([0, *(len(piece.dictionary) for piece in pieces)])
    places = _narrow(merged.indices, len(merged.dictionary))
    indices = [places[at:].take(p.indices) for at, p in zip(starts, pieces, strict=False)]
    return _indexed(pa.concat_arrays(indices), merged.dictionary)


def _chunks(column: Column) -> list[pa.Array]:
    return list(column.chunks) if isinstance(column, pa.ChunkedArray) else [column]


def whole(column: Column) -> pa.Array:
    """In one piece, with no copy if it is one already."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _indexed(indices: pa.Array | None, labels: pa.Array) -> pa.DictionaryArray:
    if labels.null_count:
        kept = np.asarray(labels.is_valid())
        places = pa.array(np.cumsum(kept, dtype=np.int32) - 1, mask=~kept)
        indices, labels = places if indices is None else places.take(indices), pc.drop_null(labels)
    elif indices is None:
        indices = pa.array(np.arange(len(labels), dtype=np.int32))
    return pa.DictionaryArray.from_arrays(indices, labels, safe=False)
