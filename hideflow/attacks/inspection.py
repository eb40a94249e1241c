"""Reading the shipped file back: is it what the mapping allows, and what did it cost?"""

import numpy as np
import pyarrow as pa

from hideflow.arrays import Ints, SparseMatrix
from hideflow.attacks.results import ColumnCost, Cost
from hideflow.errors import BlockedError
from hideflow.table.column import Column
from hideflow.table.encoded import Encoded, distinct_rows
from hideflow.table.past import Past


def read_codes(table: Encoded, shown: pa.Table) -> Ints:
    """The codes that the file shows for each source row; -1 for a value no longer in the table."""
    return np.column_stack([column.recognise(shown[column.name]) for column in table.released])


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
    bars = column.size + 1
    shift = np.bincount(column.codes + 1, minlength=bars) - np.bincount(
        released + 1, minlength=bars
    )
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
