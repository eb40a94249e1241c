"""Reading the shipped file back: is it what the mapping allows, and what did it cost?"""

import numpy as np
import pyarrow as pa

from hideflow.arrays import Ints, SparseMatrix
from hideflow.attacks.results import ColumnCost, Cost
from hideflow.errors import BlockedError
from hideflow.sources.coded import batches
from hideflow.table.column import Column
from hideflow.table.encoded import Encoded
from hideflow.table.past import Past
from hideflow.table.tally import distinct_rows


def read_codes(table: Encoded, shown: pa.Table) -> Ints:
    """The codes that the file shows for each source row; -1 for a value no longer in the table."""
    codes = np.empty((table.rows, len(table.released)), np.int32, order="F")
    for place, column in enumerate(table.released):
        codes[:, place] = column.recognise(shown[column.name])
    return np.asarray(codes)


def drawn_symbols(
    table: Encoded, forms: Ints, form_of: Ints, mapping: SparseMatrix, past: Past
) -> Ints:
    """Each drawn row's output. For any other row, some output that it could have had.

    The file shows the codes `forms[form_of]`.
    """
    own, theirs = np.split(distinct_rows(np.vstack([table.tuples, forms]))[1], [len(table.tuples)])
    symbol_of = np.full(len(own) + len(theirs), -1)
    symbol_of[own] = np.arange(len(own))
    outputs, possible = symbol_of[theirs][form_of], mapping.indices[mapping.indptr[:-1]]
    for rows in batches(table.rows):
        symbols, drawn = table.symbols[rows], past.drawn[rows]
        found = outputs[rows] = np.where(drawn, outputs[rows], possible[symbols])
        if found.min() < 0 or not (mapping[symbols, found] > 0).all():
            raise BlockedError(
                "The file holds rows that the mapping could not have given, in that order."
            )
    return outputs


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
