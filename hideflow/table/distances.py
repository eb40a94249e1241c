"""What it costs to release one value of a column for another, from 0 to 1."""

import numpy as np

from hideflow.arrays import Floats
from hideflow.errors import InputError
from hideflow.sources.hierarchy import read_hierarchy
from hideflow.table.column import Column

MAX_HIERARCHY_LEAVES = 3000


def distance_table(column: Column) -> Floats | None:
    """The cost for each pair of codes, or None where every change costs 1."""
    if column.rule.hierarchy is not None:
        return _by_hierarchy(column, read_hierarchy(column.rule.hierarchy))
    if column.rule.metric == "hamming":
        return None
    on_line = column.positions[~np.isnan(column.positions)]
    if len(on_line) < 2:
        return None
    apart = np.abs(np.subtract.outer(column.positions, column.positions)) / np.ptp(on_line)
    table: Floats = np.nan_to_num(apart ** (2 if column.rule.metric == "squared" else 1), nan=1)
    np.fill_diagonal(table, 0)
    return table


def _by_hierarchy(column: Column, paths: list[list[str]]) -> Floats:
    """The height of two values' lowest common ancestor, over the height of the tree."""
    if column.size > MAX_HIERARCHY_LEAVES:
        raise InputError(
            f"Column {column.name!r} has {column.size:,} values, and a hierarchy takes at most "
            f'{MAX_HIERARCHY_LEAVES:,}. Use distance = "hamming", or merge values.'
        )
    path_of = {path[0]: path for path in paths}
    labels = column.labels.to_pylist()
    uncovered = [code for code, v in enumerate(labels) if v is not None and v not in path_of]
    if uncovered:
        raise InputError(
            f"The hierarchy of column {column.name!r} lacks {len(uncovered)} of its values, first "
            f"that of row {column.examples[uncovered].min() + 1}. Add a line for each."
        )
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
