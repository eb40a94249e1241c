"""A released column as an analyst would use it, whatever form its cells have."""

import numpy as np
import pyarrow as pa

from hideflow.arrays import Floats, Ints
from hideflow.attacks.results import RARE_ROWS
from hideflow.sources.values import as_text, try_numbers
from hideflow.table.column import Column


def filled_in(column: Column, cells: pa.ChunkedArray, located: Ints) -> Ints:
    """Each released cell's code. A set, a range or `*` gets that of a cell that it replaced.

    The cell is drawn at random, so it says nothing of the row that the set does not.
    """
    vague = np.flatnonzero(located < 0)
    if not len(vague):
        return located
    forms = as_text(cells.take(vague)).dictionary_encode(null_encoding="encode").indices.to_numpy()
    # A form that few rows have would hand each its own value back, so those draw together.
    forms = np.where(np.bincount(forms)[forms] < RARE_ROWS, -1, forms)
    shuffle = np.random.default_rng(list(column.name.encode())).random(len(vague))
    codes = located.copy()
    codes[vague[np.argsort(forms)]] = column.codes[vague[np.lexsort((shuffle, forms))]]
    return codes


def as_feature(column: Column, cells: pa.ChunkedArray) -> Floats:
    """A category's code, or else a number, for which a label stands as its bin's median."""
    codes = filled_in(column, cells, column.locate(cells))
    if column.rule.kind == "category":
        return codes.astype(float)
    numbers, unreadable = try_numbers(cells, column.rule.kind)
    return np.where(unreadable, column.positions[codes], numbers)
