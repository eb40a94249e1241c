"""Reading the shipped file back as codes, and what the changes cost."""

import numpy as np
import pyarrow as pa

from hideflow.arrays import Ints
from hideflow.attacks.results import ColumnCost, Cost
from hideflow.table.column import Column
from hideflow.table.encoded import Encoded


def read_codes(table: Encoded, shown: pa.Table) -> Ints:
    """The codes that the file shows for each source row; -1 for a value no longer in the table."""
    codes = np.empty((table.rows, len(table.released)), np.int32, order="F")
    for place, column in enumerate(table.released):
        codes[:, place] = column.recognise(shown[column.name])
    return np.asarray(codes)


def locate(table: Encoded, shown: pa.Table) -> Ints:
    """As `read_codes`, where a number need not be its bin's representative."""
    return np.column_stack([column.locate(shown[column.name]) for column in table.released])


def measure_cost(table: Encoded, shown: Ints) -> Cost:
    distance, released = table.distance, shown[:, len(table.keep) :]
    touched, apart, columns = np.zeros(table.rows, bool), [], []
    for column, costs, codes in zip(table.public, distance.tables, released.T, strict=True):
        touched |= (changed := column.codes != codes)
        before, after = column.codes[changed], codes[changed]
        total = len(after) if costs is None else np.where(after < 0, 1, costs[before, after]).sum()
        apart.append(total / table.rows)
        columns.append(_column_cost(column, before, after))
    return Cost(
        distortion=float(distance.weights @ apart),
        cells_changed=sum(cost.changed for cost in columns) / len(columns),
        rows_changed=touched.mean(),
        columns=columns,
    )


def _column_cost(column: Column, before: Ints, after: Ints) -> ColumnCost:
    """From the codes of the cells that changed."""
    bars, rows = column.size + 1, len(column.codes)
    shift = np.bincount(before + 1, minlength=bars) - np.bincount(after + 1, minlength=bars)
    error = None
    if column.numbers is not None:
        gaps = column.positions[column.codes]
        placed = ~np.isnan(gaps)
        gaps -= column.numbers
        high = column.numbers.max(where=placed, initial=-np.inf)
        spread = high - column.numbers.min(where=placed, initial=np.inf)
        error = np.abs(gaps, out=gaps).mean(where=placed) / spread if spread > 0 else 0.0
    return ColumnCost(
        column=column.name,
        changed=len(before) / rows,
        histogram_shift=np.abs(shift).sum() / 2 / rows,
        bins=None if column.numbers is None else column.size,
        binning_error=error,
    )
