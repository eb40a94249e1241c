"""Drawing from a mapping among the table's own tuples."""

import numpy as np
import pyarrow as pa

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.mechanisms.interface import Drawn
from hideflow.table.job import Job


def draw(job: Job, mapping: SparseMatrix) -> Drawn:
    table = job.table
    outputs = pick_outputs(mapping, table.symbols, job.uniforms("mapping"))
    return Drawn(render(job, table.tuples[outputs, len(table.keep) :]), table.symbols, outputs)


def render(job: Job, codes: Ints) -> pa.Table:
    """The cells for these codes of the public columns."""
    columns = zip(job.table.public, codes.T, strict=True)
    return pa.table({c.name: c.render(own, job.uniforms(f"bin {c.name}")) for c, own in columns})


def pick_outputs(mapping: SparseMatrix, symbols: Ints, uniforms: Floats) -> Ints:
    """Invert each row's cumulative distribution."""
    cumulative = np.concatenate([[0], np.cumsum(mapping.data)])
    first, last = mapping.indptr[symbols], mapping.indptr[symbols + 1]
    levels = cumulative[first] + uniforms * (cumulative[last] - cumulative[first])
    edges = np.clip(np.searchsorted(cumulative, levels, "right") - 1, first, last - 1)
    return np.asarray(mapping.indices[edges], np.int64)
