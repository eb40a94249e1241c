"""Reading the shipped file back: is it what the mapping allows, and what did it cost?"""

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from hideflow.arrays import Ints, SparseMatrix
from hideflow.errors import BlockedError
from hideflow.mechanisms.noise import Noise
from hideflow.policy.protection import Protection
from hideflow.sources.values import as_text
from hideflow.table.column import Column
from hideflow.table.encoded import Encoded, distinct_rows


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


def read_outputs(
    table: Encoded, shipped: pa.Table, mapping: SparseMatrix, protection: Protection, noise: Noise
) -> Ints:
    """The symbol that the file shows for each source row. Any surprise blocks the release."""
    allowed = [protection.id] * bool(protection.release_id) + protection.public + protection.keep
    if shipped.column_names != allowed or shipped.num_rows != table.rows:
        raise BlockedError("The file does not have the policy's columns and the source's rows.")
    aligned = shipped.take(np.argsort(noise.order()))
    if protection.release_id:
        ids = table.ids if protection.release_id is True else noise.pseudonyms()
        if not as_text(aligned[protection.id]).equals(as_text(ids)):
            raise BlockedError("The file's ids are not those of its rows.")
    codes = np.column_stack([column.recognise(aligned[column.name]) for column in table.released])
    if codes.min() >= 0:
        tuples, symbols = distinct_rows(np.vstack([table.tuples, codes]))
        outputs = symbols[len(table.tuples) :]
        if len(tuples) == len(table.tuples) and (mapping[table.symbols, outputs] > 0).all():
            return outputs
    raise BlockedError("The file holds rows that the mapping could not have given, in that order.")


def measure_cost(table: Encoded, outputs: Ints) -> Cost:
    released = table.distance.outputs[outputs]
    changed = table.distance.inputs[table.symbols] != released
    return Cost(
        distortion=table.distance.between(table.symbols, outputs).mean(),
        cells_changed=changed.mean(),
        rows_changed=changed.any(axis=1).mean(),
        columns=[_column_cost(column, released[:, j]) for j, column in enumerate(table.public)],
    )


def _column_cost(column: Column, released: Ints) -> ColumnCost:
    shift = np.bincount(column.codes) - np.bincount(released, minlength=column.size)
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
