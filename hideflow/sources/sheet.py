"""What the reader of each format is asked, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Flags
from hideflow.policy.reading import ReadOptions
from hideflow.policy.roles import is_header
from hideflow.sources.values import as_text
from hideflow.text import read_text


@dataclass(frozen=True)
class Source:
    path: Path
    options: ReadOptions
    named: list[str]  # by which a header is known; empty without a policy
    optional: list[str]
    scratch: Path

    def is_header(self, cells: Sequence[str]) -> bool:
        return is_header(cells, self.named or self.options.names, self.optional)

    def text(self) -> str:
        fix = 'Save it as UTF-8, or set [read] encoding, such as "windows-1252".'
        return read_text(self.path, self.options.encoding, fix)


@dataclass(frozen=True)
class Cells:
    values: pa.ChunkedArray
    # In a column of text, the cells that the file stored as numbers or dates: no spelling applies.
    stored: Flags | None = None

    def filter(self, rows: Flags) -> "Cells":
        return Cells(self.values.filter(rows), None if self.stored is None else self.stored[rows])


@dataclass(frozen=True)
class Sheet:
    names: list[str]
    columns: list[Cells]
    notes: list[str] = field(default_factory=list)
    laid_out: bool = False  # by a person, so that rows below the header may not be records

    @property
    def rows(self) -> int:
        return len(self.columns[0].values) if self.columns else 0


def is_text(column: pa.Array | pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def is_blank(column: pa.Array | pa.ChunkedArray) -> Flags:
    if is_text(column):
        return np.asarray(pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True))
    return np.asarray(column.is_null(nan_is_null=True))


def from_objects(cells: Sequence[object]) -> Cells:
    """A column in which each cell has a type of its own, as text."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {str}:
        return Cells(pa.chunked_array([pa.array(cells, pa.string())]))
    numbers = pa.array(
        cells if kinds == {float} else [cell if type(cell) is float else None for cell in cells],
        pa.float64(),
        from_pandas=True,
    )
    others = pa.array([None if type(cell) is float else _spell(cell) for cell in cells], "string")
    stored = np.array([type(cell) is not str for cell in cells], bool)
    return Cells(pa.chunked_array([pc.coalesce(as_text(numbers), others)]), stored)


def _spell(cell: object) -> str | None:
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    if isinstance(cell, bool):
        return str(cell).lower()
    return None if cell is None else str(cell)
