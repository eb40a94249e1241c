"""Drawing from a mapping among the table's own tuples."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pyarrow as pa

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.compiled import kernel, spread
from hideflow.mechanisms.interface import Drawn
from hideflow.sources.coded import batches
from hideflow.table.job import Job


def draw(job: Job, mapping: SparseMatrix) -> Drawn:
    table = job.table
    outputs = pick_outputs(mapping, table.symbols, job.uniforms("mapping"))
    return Drawn(render_tuples(job, outputs), table.symbols, outputs)


def render(job: Job, codes: Ints) -> pa.Table:
    """The cells for these codes of the public columns."""
    return _rendered(job, codes.T)


def render_tuples(job: Job, symbols: Ints) -> pa.Table:
    """The public cells of these tuples of the table."""
    public = job.table.tuples[:, len(job.table.keep) :]
    return _rendered(job, (codes.astype(np.int32)[symbols] for codes in public.T))


def _rendered(job: Job, codes: Iterable[Ints]) -> pa.Table:
    return pa.table(
        {
            c.name: c.render(own, job.uniforms(f"bin {c.name}") if c.needs_noise else None)
            for c, own in zip(job.table.public, codes, strict=True)
        }
    )


def pick_outputs(mapping: SparseMatrix, symbols: Ints, uniforms: Floats) -> Ints:
    """Invert each row's cumulative distribution."""
    cumulative = np.concatenate([[0], np.cumsum(mapping.data)])
    pick = partial(_picked, cumulative, np.asarray(mapping.indptr, np.int64))
    parts, outputs = list(batches(len(symbols))), np.empty(len(symbols), np.int64)
    picked = spread(pick, ((symbols[rows], uniforms[rows]) for rows in parts))
    for rows, edges in zip(parts, picked, strict=True):
        outputs[rows] = mapping.indices[edges]
    return outputs


def _picked(cumulative: Floats, starts: Ints, partition: tuple[Ints, Floats]) -> Ints:
    symbols, uniforms = partition
    first, last = starts[symbols], starts[symbols + 1]
    levels = cumulative[first] + uniforms * (cumulative[last] - cumulative[first])
    return _edges_at(levels, cumulative, first, last)


@kernel
def _edges_at(levels: Floats, cumulative: Floats, first: Ints, last: Ints) -> Ints:
    """A search among a row's own few edges stays in the cache, as one among all would not."""
    edges = np.empty_like(first)
    for row, level in enumerate(levels):
        inner = cumulative[first[row] + 1 : last[row]]
        edges[row] = first[row] + np.searchsorted(inner, level, side="right")
    return edges
