"""Drawing the released table from a mapping."""

import numpy as np
import pyarrow as pa

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.mechanisms.noise import Noise
from hideflow.policy.protection import Protection
from hideflow.table.encoded import Encoded


def draw(table: Encoded, mapping: SparseMatrix, protection: Protection, noise: Noise) -> pa.Table:
    """The id if it is released, then the public columns, then the kept ones, in keyed order."""
    outputs = table.tuples[_pick(mapping, table.symbols, noise.uniforms("mapping"))]
    columns = {}
    if protection.release_id:
        columns[protection.id] = table.ids if protection.release_id is True else noise.pseudonyms()
    for j, column in enumerate(table.public, start=len(table.keep)):
        columns[column.name] = column.render(outputs[:, j], noise.uniforms(f"bin {column.name}"))
    columns |= {column.name: column.cells for column in table.keep}
    return pa.table(columns).take(noise.order())


def _pick(mapping: SparseMatrix, symbols: Ints, uniforms: Floats) -> Ints:
    """Invert each symbol's cumulative distribution."""
    cumulative = np.concatenate([[0], np.cumsum(mapping.data)])
    first, last = mapping.indptr[symbols], mapping.indptr[symbols + 1]
    levels = cumulative[first] + uniforms * (cumulative[last] - cumulative[first])
    edges = np.clip(np.searchsorted(cumulative, levels, "right") - 1, first, last - 1)
    return np.asarray(mapping.indices[edges], np.int64)
