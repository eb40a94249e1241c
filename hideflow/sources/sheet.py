"""What the reader of each format is asked, and what it returns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Flags
from hideflow.policy.reading import ReadOptions
from hideflow.policy.roles import is_header
from hideflow.sources import labels
from hideflow.sources.values import as_text
from hideflow.text import text_blocks


@dataclass(frozen=True)
class Source:
    path: Path
    options: ReadOptions
    named: list[str]  # by which a header is known; empty without a policy
    optional: list[str]
    scratch: Path

    def is_header(self, cells: Sequence[str]) -> bool:
        return is_header(cells, self.named or self.options.names, self.optional)

    def blocks(self) -> Iterator[str]:
        fix = 'Save it as UTF-8, or set [read] encoding, such as "windows-1252".'
        return text_blocks(self.path, self.options.encoding, fix)

    def text(self) -> str:
        return "".join(self.blocks())


@dataclass(frozen=True)
class Cells:
    values: labels.Column  # which may be encoded
    # In a column of text, the cells that the file stored as numbers or dates: no spelling applies.
    stored: Flags | None = None

    def filter(self, rows: Flags) -> "Cells":
        return Cells(self.values.filter(rows), None if self.stored is None else self.stored[rows])


@dataclass(frozen=True)
class Extract:
    """What stands in for a file's digest, where rows come from a database."""

    sha256: str  # of the rows in the order that they came, as a ledger may match them by place
    unordered_sha256: str  # of the same rows in any order


@dataclass(frozen=True)
class Sheet:
    names: list[str]
    columns: list[Cells]
    notes: list[str] = field(default_factory=list)
    laid_out: bool = False  # by a person, so that rows below the header may not be records
    extract: Extract | None = None

    @property
    def rows(self) -> int:
        return len(self.columns[0].values) if self.columns else 0


def is_text(column: labels.Column) -> bool:
    kind = labels.value_type(column)
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_blank(column: labels.Column) -> Flags:
    if labels.is_encoded(column):
        encoded = labels.encode(column)
        return labels.rows_with(encoded, pa.array(is_blank(encoded.dictionary)), missing=True)
    if is_text(column):
        blank = pc.or_(pc.equal(pc.binary_length(column), 0), pc.utf8_is_space(column))
        return np.asarray(blank.fill_null(True))
    return np.asarray(column.is_null(nan_is_null=True))


def as_stored(cells: Cells) -> Cells:
    """Typed values as text, marked so that no spelling is applied to them."""
    if is_text(cells.values) or not labels.is_plain(cells.values):
        return cells
    encoded = labels.encode(cells.values)
    text = pc.if_else(
        encoded.dictionary.is_null(nan_is_null=True), None, as_text(encoded.dictionary)
    )
    return Cells(labels.relabel(encoded, text), np.ones(len(encoded), bool))


def stack(batches: Iterable[list[Cells]]) -> list[Cells]:
    """Batches of the same columns, one below the other. Each is compacted as it comes."""
    kept = [[Cells(labels.shrink(c.values), c.stored) for c in batch] for batch in batches]
    pieces = [list(column) for column in zip(*kept, strict=True)]
    kept.clear()
    columns = [joined(pieces.pop(0)) for _ in range(len(pieces))]
    pa.default_memory_pool().release_unused()
    return columns


def joined(pieces: list[Cells]) -> Cells:
    """Pieces of several types meet as text."""
    if len(pieces) == 1:
        return pieces[0]
    if not all(labels.is_plain(piece.values) for piece in pieces):
        blank = np.concatenate([is_blank(piece.values) for piece in pieces])
        return Cells(pa.StructArray.from_arrays([blank], ["unread"], mask=pa.array(blank)))
    if len({labels.value_type(piece.values) for piece in pieces}) > 1:
        pieces = [as_stored(piece) for piece in pieces]
    values = labels.join([piece.values for piece in pieces])
    if all(piece.stored is None for piece in pieces):
        return Cells(values)
    stored = [np.zeros(len(p.values), bool) if p.stored is None else p.stored for p in pieces]
    return Cells(values, np.concatenate(stored))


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
