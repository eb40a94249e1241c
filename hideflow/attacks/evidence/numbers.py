"""A release's numbers, as they are shown and as the reconstruction attack recovers them."""

import numpy as np
import pyarrow as pa

from hideflow.arrays import Flags, Floats
from hideflow.attacks.probes.reconstruction import reconstruct
from hideflow.attacks.results import Reconstruction
from hideflow.sources.coded import values_of
from hideflow.sources.values import as_text, parse_numbers
from hideflow.table.bins import as_floats
from hideflow.table.column import Column
from hideflow.table.encoded import Encoded

# How near the filters come, and their best guess at each row's numbers.
Denoised = tuple[Reconstruction | None, Floats | None]


def denoise(table: Encoded, shown: pa.Table) -> Denoised:
    columns = [column for column in table.public if column.rule.kind == "number"]
    if not columns:
        return None, None
    original = np.column_stack([_ordinary(column, column.cells) for column in columns])
    released = np.column_stack([as_numbers_shown(c, shown[c.name]) for c in columns])
    return reconstruct(original, released, None, table.persons, names=[c.name for c in columns])


def as_numbers_shown(column: Column, cells: pa.Array) -> Floats:
    """What each cell says of the number: itself, or for a range, the mean of those it covers."""
    numbers, worded = _read(column, cells)
    if (
        worded.any()
        and (worded := worded & np.isfinite(truth := _ordinary(column, column.cells))).any()
    ):
        labels = np.asarray(as_text(cells).filter(worded).dictionary_encode().indices)
        numbers[worded] = (np.bincount(labels, truth[worded]) / np.bincount(labels))[labels]
    return numbers


def _ordinary(column: Column, cells: pa.Array) -> Floats:
    return _read(column, cells)[0]


def _read(column: Column, cells: pa.Array) -> tuple[Floats, Flags]:
    """The ordinary numbers, and the cells that are words."""
    values, indices = values_of(cells)
    numbers, worded = parse_numbers(values, "date" if column.rule.kind == "date" else "number")
    numbers[np.isin(numbers, as_floats(column.rule.special))] = np.nan
    return numbers[indices], worded[indices]
