"""Between a column of cells, plain or encoded, and NumPy's indices into its values."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hideflow.sources.labels import BATCH_ROWS, Column, decode, encode, is_encoded, narrowest

Indices = NDArray[np.signedinteger[Any]]  # as narrow as may be, so widen them before arithmetic


def values_of(column: Column) -> tuple[pa.Array, Indices]:
    """Values, and each row's place among them. They may repeat, be null, or have no row."""
    encoded = encode(column)
    values, indices = encoded.dictionary, encoded.indices
    if indices.null_count:
        indices = indices.cast(pa.int32()).fill_null(len(values))
        values = pa.concat_arrays([values, pa.nulls(1, values.type)])
    return values, indices.to_numpy()


def cells_from(values: pa.Array, indices: Indices, *, encoded: bool = True) -> pa.Array:
    """`values.take(indices)`, where -1 is missing."""
    valid = np.append(np.asarray(values.is_valid()), False)
    places = np.where(valid, np.cumsum(valid) - 1, -1).astype(narrowest(len(values)))[indices]
    missing = places < 0
    found = pa.array(places, mask=missing if missing.any() else None)
    labels = values.drop_null()
    return pa.DictionaryArray.from_arrays(found, labels) if encoded else labels.take(found)


def narrowed(column: Column) -> Column:
    """An encoded column, in the fewest bytes for each row."""
    return cells_from(*values_of(column)) if is_encoded(column) else column


def either(flags: NDArray[np.bool_], first: Column, second: Column) -> pa.Array:
    """The first's cell where flagged, and else the second's, in the first's form."""
    (ours, own), (theirs, other) = values_of(first), values_of(second)
    indices = np.where(flags, own, other + np.int32(len(ours)))
    return cells_from(pa.concat_arrays([ours, theirs]), indices, encoded=is_encoded(first))


def plain(table: pa.Table) -> pa.Table:
    return pa.table([decode(column) for column in table.columns], names=table.column_names)


def batches(rows: int, size: int = BATCH_ROWS) -> Iterator[slice]:
    """At least one, so that an empty table is written too."""
    return (slice(start, min(start + size, rows)) for start in range(0, max(rows, 1), size))
