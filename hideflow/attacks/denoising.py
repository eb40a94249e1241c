"""The reconstruction attack on a released table's numeric columns."""

import numpy as np
import pyarrow as pa

from hideflow.arrays import Flags, Floats
from hideflow.attacks.reconstruction import Reconstruction, reconstruct
from hideflow.guarantee import Exhibit
from hideflow.sources.coded import values_of
from hideflow.sources.values import as_text, parse_numbers
from hideflow.table.bins import as_floats
from hideflow.table.column import Column
from hideflow.table.encoded import Encoded


def denoise(table: Encoded, shown: pa.Table) -> tuple[Reconstruction | None, Floats | None]:
    """How near the attackers come, and their best guess at each row's numbers."""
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


def exhibit(found: Reconstruction) -> Exhibit:
    def spelled(figure: float | None) -> str:
        return "" if figure is None else f"{figure:.3f}"

    column, least = min(found.columns.items(), key=lambda item: item[1])
    return Exhibit(
        title="Recovering the numbers",
        basis="measured",
        text=[
            "An attacker filters the released numbers to get the true ones back. An error of 0 is "
            "an exact copy, and 1 is no better than guessing each column's mean.",
            f"The strongest ({found.strongest.attacker}) is left with an error of "
            f"{found.error.value:.3f}, and of {least:.3f} in {column!r}, its best column. "
            "The proved bounds bind only a filter of that rank.",
        ],
        header=["Attacker", "Error", "95% interval", "Rank", "Lower bound", "Upper bound"],
        rows=[
            [
                each.attacker,
                spelled(each.error.value),
                f"{each.error.low:.3f} to {each.error.high:.3f}",
                "" if each.k is None else str(each.k),
                spelled(each.lower_bound),
                spelled(each.upper_bound),
            ]
            for each in found.attackers
        ],
    )
