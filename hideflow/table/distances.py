"""What it costs to release one value of a column for another, from 0 to 1."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Floats
from hideflow.errors import InputError
from hideflow.sources.hierarchy import read_hierarchy
from hideflow.sources.values import encoded_text
from hideflow.table.column import Column

# A cost is held for each pair of values.
MAX_HIERARCHY_LEAVES, MAX_ORDERED_BINS = 3000, 10_000


def distance_table(column: Column) -> Floats | None:
    """The cost for each pair of codes, or None where every change costs 1."""
    if column.rule.hierarchy is not None:
        return _by_hierarchy(column, read_hierarchy(column.rule.hierarchy))
    if column.rule.metric == "hamming":
        return None
    on_line = column.positions[~np.isnan(column.positions)]
    if len(on_line) < 2:
        return None
    if column.size > MAX_ORDERED_BINS:
        raise InputError(
            f"Column {column.name!r} has {column.size:,} bins, and an ordered distance takes at "
            f'most {MAX_ORDERED_BINS:,}. List fewer edges, or use distance = "hamming".'
        )
    apart = np.abs(np.subtract.outer(column.positions, column.positions)) / np.ptp(on_line)
    table: Floats = np.nan_to_num(apart ** (2 if column.rule.metric == "squared" else 1), nan=1)
    np.fill_diagonal(table, 0)
    return table


def covering_paths(name: str, cells: pa.Array, paths: list[list[str]]) -> dict[str, list[str]]:
    """Each leaf's path to the root, if every one of these text cells has one."""
    path_of = {path[0]: path for path in paths}
    uncovered = pc.and_not(cells.is_valid(), pc.is_in(cells, pa.array(list(path_of), pa.string())))
    if len(rows := np.flatnonzero(uncovered) + 1):
        raise InputError(
            f"The hierarchy of column {name!r} lacks {len(cells.filter(uncovered).unique())} of "
            f"its values (rows at fault: {len(rows):,}, starting with row "
            f"{', '.join(map(str, rows[:3]))}). Add a line for each."
        )
    return path_of


def _by_hierarchy(column: Column, paths: list[list[str]]) -> Floats:
    """The height of two values' lowest common ancestor, over the height of the tree."""
    if column.size > MAX_HIERARCHY_LEAVES:
        raise InputError(
            f"Column {column.name!r} has {column.size:,} values, and a hierarchy takes at most "
            f'{MAX_HIERARCHY_LEAVES:,}. Use distance = "hamming", or merge values.'
        )
    path_of = covering_paths(column.name, encoded_text(column.cells), paths)
    labels = column.labels.to_pylist()
    levels = min(len(path) for path in paths)
    has_root = len({path[levels - 1] for path in paths}) == 1
    height = max(levels - has_root, 1)
    table = np.ones((column.size, column.size))
    for level in reversed(range(height)):
        # Missing, which is the last code, has no relatives.
        ancestors = np.array([path_of[label][level] for label in labels if label is not None])
        known = table[: len(ancestors), : len(ancestors)]
        known[ancestors[:, None] == ancestors] = level / height
    np.fill_diagonal(table, 0)
    return table
