"""What the steward's page calls a category or a bin."""

import numpy as np
from pydantic import BaseModel

from hideflow.arrays import Floats
from hideflow.table.bins import bin_labels
from hideflow.table.column import Column

LEAST_DIGITS = 5


class Label(BaseModel):
    text: str
    is_cell: bool = False  # someone's value, and not a range or hideflow's own words


def label_of(column: Column, code: int) -> Label:
    """Ask only for a bin, or for a value that `LEAST_PEOPLE` share."""
    if column.edges is not None and not np.isnan(position := column.positions[code]):
        slot = int(np.searchsorted(column.edges, position, "right"))
        return range_labels(column, column.edges)[slot]
    text = column.labels[code].as_py()
    return Label(text=text, is_cell=True) if text else Label(text="(missing)")


def range_labels(column: Column, edges: Floats) -> list[Label]:
    """Long fractions are rounded, as far as keeps them apart."""
    if (edges % 1).any():
        roundings = ([float(f"{e:.{n}g}") for e in edges] for n in range(LEAST_DIGITS, 18))
        edges = np.array(next(found for found in roundings if len(set(found)) == len(edges)))
    return [Label(text=text) for text in bin_labels(edges, column.rule.kind)]
