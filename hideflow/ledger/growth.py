"""More bins for values that lie beyond all earlier ones, such as each month's dates."""

import numpy as np

from hideflow.arrays import Flags, Floats
from hideflow.table.bins import equal_count_edges
from hideflow.table.column import Column

LEAST_ROWS = 20
LEAST_SHARE = 0.1  # of the new rows


def grown_edges(column: Column, new: Flags) -> Floats:
    """Every earlier row stays in its bin, so the values that were released keep their meaning."""
    assert column.numbers is not None and column.edges is not None
    placed, edges = ~np.isnan(column.positions[column.codes]), column.edges
    earlier, arrived = column.numbers[placed & ~new], column.numbers[placed & new]
    # The outer bins reach as far as what stands for them, and their earlier rows.
    covered = np.concatenate([earlier, edges, column.positions[~np.isnan(column.positions)]])
    if not len(covered):
        return edges
    rows_per_bin = (len(earlier) or len(arrived)) / (len(edges) + 1)

    def inner_edges(beyond: Floats) -> Floats | None:
        if len(beyond) < max(LEAST_ROWS, LEAST_SHARE * len(arrived)):
            return None
        return equal_count_edges(beyond, max(round(len(beyond) / rows_per_bin), 1))

    below, above = arrived[arrived < covered.min()], arrived[arrived > covered.max()]
    if (lower := inner_edges(below)) is not None:
        edges = np.concatenate([lower, [covered.min()], edges])
    if (upper := inner_edges(above)) is not None:
        edges = np.concatenate([edges, [above.min()], upper])
    return np.unique(edges)
