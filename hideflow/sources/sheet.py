"""What the reader of each format is asked, and what it returns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date, datetime, time
from operator import itemgetter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Flags, Ints
from hideflow.policy.reading import ReadOptions
from hideflow.policy.roles import is_header
from hideflow.sources import labels
from hideflow.sources.labels import BATCH_ROWS, is_text
from hideflow.sources.room import Room
from hideflow.sources.values import as_text
from hideflow.text import text_blocks

ENCODING_FIX = 'Save it as UTF-8, or set [read] encoding, such as "windows-1252".'
_THREADED_ROWS = 1 << 14  # fewer are compacted sooner than they are handed to a thread


@dataclass(frozen=True)
class Source:
    path: Path
    options: ReadOptions
    named: list[str]  # by which a header is known; empty without a policy
    optional: list[str]
    scratch: Path
    room: Room

    def is_header(self, cells: Sequence[str]) -> bool:
        return is_header(cells, self.named or self.options.names, self.optional)

    def blocks(self) -> Iterator[str]:
        return text_blocks(self.path, self.options.encoding, ENCODING_FIX)

    def admit(self, names: Sequence[str], columns: list["Cells"]) -> list["Cells"]:
        """A batch without its empty rows, if there is room for it. Every reader calls this."""
        if len(empty := rows_where(columns, lambda cells, _: is_blank(cells))):
            filled = np.ones(len(columns[0].values), bool)
            filled[empty] = False
            columns = [cells.filter(filled) for cells in columns]
        self.room.take(names, [cells.values for cells in columns])
        return columns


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


def is_blank(column: labels.Column) -> Flags:
    if labels.is_encoded(column):
        encoded = labels.encode(column)
        return labels.rows_with(encoded, pa.array(is_blank(encoded.dictionary)), missing=True)
    if is_text(column):
        blank = pc.or_(pc.equal(pc.binary_length(column), 0), pc.utf8_is_space(column))
        return np.asarray(blank.fill_null(True))
    return np.asarray(column.is_null(nan_is_null=True))


def rows_where(columns: list[Cells], test: Callable[[labels.Column, int], Flags]) -> Ints:
    """The rows in which every cell passes. Few are left to test after the first columns."""
    if not columns:
        return np.arange(0)
    first = columns[0].values
    starts = range(0, max(len(first), 1), BATCH_ROWS)
    rows = np.flatnonzero(np.concatenate([test(first[at : at + BATCH_ROWS], 0) for at in starts]))
    for place, cells in enumerate(columns[1:], start=1):
        if len(rows):
            rows = rows[test(cells.values.take(rows), place)]
    return rows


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
    with ThreadPoolExecutor(pa.cpu_count()) as pool:

        def compacted(batch: list[Cells]) -> list[Cells]:
            is_large = batch and len(batch[0].values) >= _THREADED_ROWS
            return list(pool.map(shrunk, batch) if is_large else map(shrunk, batch))

        kept = list(map(compacted, batches))
    pieces = [list(column) for column in zip(*kept, strict=True)]
    kept.clear()
    columns = [joined(pieces.pop(0)) for _ in range(len(pieces))]
    if columns and len(columns[0].values) > BATCH_ROWS:
        pa.default_memory_pool().release_unused()
    return columns


def shrunk(cells: Cells) -> Cells:
    """A column that stays plain is copied, as it could keep its whole batch in memory."""
    values = labels.shrink(cells.values)
    is_same = values is cells.values and isinstance(values, pa.Array)
    return Cells(pa.concat_arrays([values]) if is_same else values, cells.stored)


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


def columns_of(rows: Sequence[Sequence[object]]) -> Iterator[list[object]]:
    """Several times as fast as `zip(*rows)`, which makes an iterator for each row."""
    return (list(map(itemgetter(place), rows)) for place in range(len(rows[0]) if rows else 0))


def from_objects(cells: Sequence[object], kinds: set[type] | None = None) -> Cells:
    """A column in which each cell has a type of its own, as text. `kinds` are those types."""
    kinds = (kinds or set(map(type, cells))) - {type(None)}
    if kinds <= {str}:
        return Cells(pa.chunked_array([pa.array(cells, pa.string())]))
    if kinds in ({int}, {float}, {date}):
        return as_stored(Cells(pa.array(cells)))
    numbers = pa.array(
        [cell if type(cell) is float else None for cell in cells], pa.float64(), from_pandas=True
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
