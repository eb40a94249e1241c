"""Telling a sheet's records and columns from what people put around them."""

import re

import numpy as np
import pyarrow.compute as pc

from hideflow.arrays import Flags
from hideflow.errors import InputError
from hideflow.sources.labels import Column, encode, is_encoded, rows_with
from hideflow.sources.sheet import Sheet, Source, is_blank, rows_where

_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)


class NoRowsError(InputError):
    """Of several parts, some may be empty."""


def records_of(sheet: Sheet, source: Source) -> Sheet:
    """With a name for every column that holds anything."""
    if not sheet.rows:
        raise NoRowsError(f"{source.path.name} has no rows. Point source at a table with data.")
    columns = sheet.columns
    names = [name.strip() for name in sheet.names]
    if sheet.laid_out:
        _refuse_other_rows(Sheet(names, columns), source)
    in_use = [i for i, name in enumerate(names) if name or not is_blank(columns[i].values).all()]
    if not any(names) and in_use:  # with no header, only the margins are not columns
        in_use = list(range(in_use[-1] + 1))
    given = source.options.names
    if given and not (any(names) and source.options.header is None):
        if not len(in_use) <= len(given) <= len(columns):
            raise InputError(
                f"[read] names lists {len(given)} columns, and {source.path.name} has "
                f"{len(in_use)}. Name each column once, in order, and check [read] delimiter."
            )
        return Sheet(list(given), columns[: len(given)], sheet.notes)
    names = [names[i] or f"column{i + 1}" for i in in_use]
    return Sheet(names, [columns[i] for i in in_use], sheet.notes)


def _refuse_other_rows(sheet: Sheet, source: Source) -> None:
    def is_name(cells: Column, name: str) -> Flags:
        if is_encoded(cells):
            column = encode(cells)
            named = pc.equal(pc.utf8_trim_whitespace(column.dictionary), name)
            return rows_with(column, named, missing=not name)
        return np.asarray(pc.equal(pc.utf8_trim_whitespace(cells).fill_null(""), name))

    file = source.path.name
    repeats = rows_where(sheet.columns, lambda cells, place: is_name(cells, sheet.names[place]))
    if len(sheet.names) > 1 and len(repeats):
        raise InputError(
            f"In {file}, row {repeats[0] + 1} repeats the header, as when files are joined. "
            "Remove it."
        )
    if source.options.footer is not None:
        return
    last = [(cells.values[-1].as_py() or "").strip() for cells in sheet.columns]
    is_total = any(
        _TOTAL.fullmatch(cell) and is_name(cells.values, cell).sum() == 1
        for cell, cells in zip(last, sheet.columns, strict=True)
    )
    first, *others = filter(None, last) if any(last) else [""]
    is_note = len(last) > 2 and not others and len(first.split()) > 1 and first in last[:2]
    if is_total or (
        is_note and not is_name(sheet.columns[last.index(first)].values, first)[:-1].any()
    ):
        raise InputError(
            f"The last row of {file} looks like {'a row of totals' if is_total else 'a note'}. "
            "Set [read] footer to the number of rows to skip at the end: 0 if it is a record."
        )
