"""The columns that a policy uses, under its names and with one spelling for each value."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from hideflow.errors import InputError
from hideflow.policy.location import is_database, require_parts
from hideflow.policy.reading import ReadOptions
from hideflow.policy.roles import Wanted, as_named, check_roles
from hideflow.sources import baskets
from hideflow.sources.cells import count_near_twins, tidy, without_markers
from hideflow.sources.coded import plain
from hideflow.sources.labels import encode, is_plain, is_text, relabel
from hideflow.sources.sheet import Cells, Extract
from hideflow.sources.spelling import Kind, Written, shared_decimal
from hideflow.sources.table import read_sheet
from hideflow.sources.values import as_text, try_numbers

_KINDS: tuple[Kind, ...] = ("number", "date")


@dataclass(frozen=True)
class Snapshot:
    encoded: pa.Table  # columns in the policy's order, and rows in the source's
    notes: list[str]  # for the steward; they hold no cell
    extract: Extract | None = None  # of a database

    @cached_property
    def table(self) -> pa.Table:
        return plain(self.encoded)


def load(
    source: Path, options: ReadOptions, wanted: Wanted, scratch: Path | None = None
) -> Snapshot:
    if wanted.item is None:
        return _load_table(source, options, wanted, scratch)
    if wanted.id is None:
        if is_database(source):
            raise InputError('A database holds baskets as id and item pairs. Set id = "COLUMN".')
        keys = options.delimiter, options.encoding, options.missing or []
        parts = [baskets.read_lines(part, *keys) for part in require_parts(source)]
        return Snapshot(pa.concat_tables(parts), [])
    used = [wanted.item if name == baskets.COLUMN else name for name in wanted.used]
    # The header is known without the item, so that its absence gets a message of its own.
    wanted_pairs = wanted.model_copy(update={"used": used, "optional": [wanted.item]})
    pairs = _load_table(source, options, wanted_pairs, scratch)
    return replace(pairs, encoded=baskets.group_pairs(pairs.table, wanted.id, wanted.item))


def _load_table(
    source: Path, options: ReadOptions, wanted: Wanted, scratch: Path | None
) -> Snapshot:
    if strays := [name for name in options.columns if name not in wanted.named]:
        raise InputError(f"[read.columns] names {strays[0]!r}, which has no role. Correct it.")
    sheet = read_sheet(source, options, wanted, scratch)
    names = as_named(sheet.names, wanted.named)
    if wanted.item is not None and wanted.item not in names:
        raise InputError(f"The pairs have no column {wanted.item!r}. Set [rules] item.")
    check_roles(wanted, names)
    found = dict(zip(names, sheet.columns, strict=True))
    sheet.columns.clear()  # so that each is freed once it is encoded
    present = [name for name in wanted.used if name in found]
    columns = {name: _tidied(name, found.pop(name), options) for name in present}
    found.clear()
    written = {
        name: Written(name, columns[name], kind, options.spelling(name))
        for name, kind in wanted.kinds.items()
        if kind != "category" and name in columns
    }
    for name in wanted.presumed:
        guess = Written(name, columns[name], "number", options.spelling(name))
        if is_text(columns[name].values) and not _has_codes(columns[name].values.dictionary):
            written |= {name: guess} if guess.is_mostly_read else {}
    decimal = shared_decimal(list(written.values()))
    table, notes = {}, list(sheet.notes)
    notes += [
        f"Column {name!r} is not in the source." for name in wanted.used if name not in columns
    ]
    for name, cells in columns.items():
        if column := written.get(name):
            text = column.respelt(decimal if column.kind == "number" else None)
            text = relabel(text, without_markers(text.dictionary, column.spelling.missing or []))
            table[name] = _typed(text, column) if wanted.typed else text
            notes += _how_it_was_read(column, decimal)
        else:
            table[name] = cells.values if wanted.typed else _as_text(cells.values)
            notes += _doubts(name, cells, options, wanted)
    return Snapshot(pa.table(table), notes, sheet.extract)


def _tidied(name: str, cells: Cells, options: ReadOptions) -> Cells:
    if not is_plain(cells.values):
        raise InputError(
            f"Column {name!r} holds nested, binary or interval values. "
            "Convert it to text, numbers or dates, or list it under drop."
        )
    return Cells(tidy(encode(cells.values), options.spelling(name).missing or []), cells.stored)


def _has_codes(text: pa.Array) -> bool:
    """Leading zeros mark a code, which nobody expects to be respelt."""
    digits = pc.and_(pc.ascii_is_decimal(text), pc.greater(pc.binary_length(text), 1))
    return bool(pc.and_(pc.starts_with(text, "0"), digits).true_count)


def _as_text(values: pa.DictionaryArray) -> pa.DictionaryArray:
    return values if is_text(values) else relabel(values, as_text(values.dictionary))


def _typed(text: pa.DictionaryArray, column: Written) -> pa.DictionaryArray:
    """The source's own type, or else the kind's, unless it would change a cell's text."""
    values, labels = column.cells.values, text.dictionary
    if not is_text(values) and as_text(values.dictionary).equals(labels):
        return values
    typed = labels.cast(pa.date32()) if column.kind == "date" else _floats(labels)
    return relabel(text, typed) if as_text(typed).equals(labels) else text


def _floats(text: pa.Array) -> pa.Array:
    return pa.array(try_numbers(text, "number")[0], from_pandas=True)


def _how_it_was_read(column: Written, decimal: str | None) -> list[str]:
    if column.kind == "date" and column.shown:
        return [f'Column {column.name!r} fits only dates = "{column.shown}", and was read so.']
    if column.is_ambiguous:
        return [f'Column {column.name!r} was read with the other columns\' decimal = "{decimal}".']
    return []


def _doubts(name: str, cells: Cells, options: ReadOptions, wanted: Wanted) -> list[str]:
    if not is_text(cells.values) or (cells.stored is not None and cells.stored.all()):
        return []
    labels = cells.values.dictionary
    notes = []
    if count := count_near_twins(labels):
        notes.append(
            f"Column {name!r} has {count:,} labels that differ from another only in letter case, "
            "spacing or punctuation. Each counts as a value of its own."
        )
    if name in wanted.kinds or _has_codes(labels):
        return notes
    for kind in _KINDS:
        written = Written(name, Cells(cells.values), kind, options.spelling(name))
        readings = written.readings.values()
        if readings and not any(text.equals(labels) for text in readings):
            notes.append(
                f"Column {name!r} looks like {kind}s in a spelling of the file's own. It has no "
                f"type, so its cells are compared as they are written. Set its type."
            )
        if readings:
            break
    return notes
