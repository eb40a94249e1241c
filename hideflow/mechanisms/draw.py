"""Drawing the released table from a mapping."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.mechanisms.noise import Noise
from hideflow.policy.protection import Protection
from hideflow.sources.values import as_type
from hideflow.table.encoded import Encoded
from hideflow.table.past import Past


def draw(
    table: Encoded, mapping: SparseMatrix, protection: Protection, noise: Noise, past: Past
) -> pa.Table:
    """Any released ids, then the public columns, then the kept ones, in keyed order."""
    outputs = table.tuples[pick_outputs(table, mapping, noise, past)]
    columns = {}
    for j, column in enumerate(table.public, start=len(table.keep)):
        uniforms = noise.uniforms(f"bin {past.generation} {column.name}")
        columns[column.name] = column.render(outputs[:, j], uniforms)
    columns |= {column.name: column.cells for column in table.keep}
    if past.carried is not None:
        columns = {
            name: pc.if_else(past.drawn, cells, as_type(past.carried[name], cells.type, name))
            for name, cells in columns.items()
        }
    return pa.table(released_ids(table, protection, noise) | columns).take(noise.order())


def pick_outputs(table: Encoded, mapping: SparseMatrix, noise: Noise, past: Past) -> Ints:
    """Invert each row's cumulative distribution."""
    uniforms: Floats = noise.uniforms(f"mapping {past.generation}")
    cumulative = np.concatenate([[0], np.cumsum(mapping.data)])
    first, last = mapping.indptr[table.symbols], mapping.indptr[table.symbols + 1]
    levels = cumulative[first] + uniforms * (cumulative[last] - cumulative[first])
    edges = np.clip(np.searchsorted(cumulative, levels, "right") - 1, first, last - 1)
    return np.asarray(mapping.indices[edges], np.int64)


def released_ids(table: Encoded, protection: Protection, noise: Noise) -> dict[str, pa.Array]:
    ids = {protection.id: table.ids, protection.person: table.person_ids}
    if protection.release_id == "pseudonym":
        ids = {name: noise.pseudonyms(cells, name) for name, cells in ids.items() if name}
    return {name: cells for name, cells in ids.items() if name and protection.release_id}
