"""Reading the shipped file back: is it what the mapping allows, and what did it cost?"""

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from hideflow.arrays import Ints, SparseMatrix
from hideflow.errors import BlockedError
from hideflow.mechanisms.draw import released_ids
from hideflow.mechanisms.noise import Noise
from hideflow.policy.protection import Protection
from hideflow.sources.values import as_text
from hideflow.table.column import Column
from hideflow.table.encoded import Encoded, distinct_rows
from hideflow.table.past import Past


class ColumnCost(BaseModel):
    column: str
    changed: float  # the share of cells that went to another category or bin
    histogram_shift: float  # total variation
    bins: int | None
    binning_error: float | None  # mean distance from a value to its bin's, over the column's range


class Cost(BaseModel):
    distortion: float
    cells_changed: float
    rows_changed: float
    columns: list[ColumnCost]


def read_codes(
    table: Encoded, shipped: pa.Table, protection: Protection, noise: Noise, past: Past
) -> Ints:
    """The codes that the file shows for each source row; -1 for a value no longer in the table."""
    ids = released_ids(table, protection, noise)
    allowed = [*ids, *protection.public, *protection.keep]
    if shipped.column_names != allowed or shipped.num_rows != table.rows:
        raise BlockedError("The file does not have the policy's columns and the source's rows.")
    aligned = shipped.take(np.argsort(noise.order()))
    if not all(as_text(aligned[name]).equals(as_text(cells)) for name, cells in ids.items()):
        raise BlockedError("The file's ids are not those of its rows.")
    carried = pa.table({}) if past.carried is None else past.carried
    for name in carried.column_names:
        now, before = (as_text(side[name].filter(~past.drawn)) for side in (aligned, carried))
        if not now.equals(before):
            raise BlockedError(f"The file changes values of {name!r} that were released before.")
    return np.column_stack([column.recognise(aligned[column.name]) for column in table.released])


def drawn_symbols(table: Encoded, shown: Ints, mapping: SparseMatrix, past: Past) -> Ints:
    """Each drawn row's output. For any other row, some output that it could have had."""
    outputs = mapping.indices[mapping.indptr[table.symbols]].astype(np.int64)
    tuples, symbols = distinct_rows(np.vstack([table.tuples, shown[past.drawn]]) + 1)
    if len(tuples) == len(table.tuples):
        outputs[past.drawn] = symbols[len(table.tuples) :]
        if (mapping[table.symbols, outputs] > 0).all():
            return outputs
    raise BlockedError("The file holds rows that the mapping could not have given, in that order.")


def measure_cost(table: Encoded, shown: Ints) -> Cost:
    distance, released = table.distance, shown[:, len(table.keep) :]
    original = distance.inputs[table.symbols]
    changed, apart = original != released, distance.by_column(original, released)
    return Cost(
        distortion=distance.weights @ np.where(released.T < 0, 1, apart).mean(axis=1),
        cells_changed=changed.mean(),
        rows_changed=changed.any(axis=1).mean(),
        columns=[_column_cost(column, released[:, j]) for j, column in enumerate(table.public)],
    )


def _column_cost(column: Column, released: Ints) -> ColumnCost:
    shift = np.bincount(column.codes + 1) - np.bincount(released + 1, minlength=column.size + 1)
    error = None
    if column.numbers is not None:
        placed = ~np.isnan(column.positions[column.codes])
        values, rounded = column.numbers[placed], column.positions[column.codes][placed]
        spread = np.ptp(values) if placed.any() else 0
        error = np.abs(values - rounded).mean() / spread if spread else 0.0
    return ColumnCost(
        column=column.name,
        changed=(column.codes != released).mean(),
        histogram_shift=np.abs(shift).sum() / 2 / len(released),
        bins=None if column.numbers is None else column.size,
        binning_error=error,
    )
