"""Basket files: a basket a line, or id and item pairs.

Inside hideflow a basket is one text cell, with its items in canonical order between spaces, so that
their order gives nothing away. A space within an item is held as a control character.
"""

import csv
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Ints
from hideflow.errors import InputError
from hideflow.mining.transactions import NO_ITEM, Integers, Transactions
from hideflow.sources.room import MAX_ROWS
from hideflow.sources.values import as_text
from hideflow.text import runs_of, text_blocks

COLUMN = "items"
LINE_SUFFIXES = ("", ".dat", ".txt", ".basket")
MOST_ITEMS = 50_000_000
_RUN = 1 << 20  # characters that are split at a time
_INNER_SPACE = "\x01"


class Baskets(NamedTuple):
    rows: Transactions
    names: list[str]  # in canonical order: whole numbers by size, and then the others as text


def holds_lines(path: Path, delimiter: str | None) -> bool:
    """Whether a file may hold a basket a line. A CSV file is a table unless told otherwise."""
    suffix = path.suffix.lower()
    return suffix in LINE_SUFFIXES or (delimiter is not None and suffix in (".csv", ".tsv"))


def read_lines(
    path: Path,
    delimiter: str | None = None,
    encoding: str | None = None,
    missing: Sequence[str] = (),
) -> pa.Table:
    return pa.table({COLUMN: join_cells(*read_items(path, delimiter, encoding, missing))})


def read_items(
    path: Path,
    delimiter: str | None = None,
    encoding: str | None = None,
    missing: Sequence[str] = (),
) -> Baskets:
    """Items lie between blanks, or else between delimiters as in CSV. Empty lines are skipped."""
    if not holds_lines(path, delimiter):
        raise InputError(
            f"Say what {path.name} holds. For a table, list its columns under public; for id and "
            'item pairs, set id = "COLUMN"; for a basket a line, set [read] delimiter.'
        )
    parts, lines, entries = [], 0, 0
    blocks = text_blocks(path, encoding, "Save it as UTF-8, or set [read] encoding.")
    for block in runs_of(blocks, _RUN):
        parts.append(_split(block.removesuffix("\n"), delimiter, path))
        lines, entries = lines + len(parts[-1]), entries + len(parts[-1].values)
        _check_size(lines, entries)
    lists = pa.concat_arrays(parts or [_split("", delimiter, path)])
    rows, names = _number(lists.offsets.to_numpy(), lists.values, missing, tidy=True)
    if not names:
        raise InputError(f"{path.name} is empty. Point source at a file with baskets.")
    starts = np.append(0, rows.starts[1:][rows.lengths > 0])
    return Baskets(replace(rows, starts=starts), names)


def write_lines(table: pa.Table, path: Path, delimiter: str | None = None) -> None:
    cells = as_text(table[COLUMN]).to_pylist()
    with path.open("w", encoding="utf-8", newline="") as file:
        if delimiter is None:
            file.writelines(f"{cell}\n" for cell in cells)
        else:
            baskets = ([_spelt(item) for item in cell.split(" ")] for cell in cells)
            csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(baskets)


def group_pairs(pairs: pa.Table, id_column: str, item_column: str) -> pa.Table:
    """A row for each id, in order of appearance. Any other column must agree within a basket."""
    for name, key in ((id_column, "id"), (item_column, "[rules] item")):
        if name not in pairs.column_names:
            raise InputError(f"The pairs have no column {name!r}. Set {key} to one of theirs.")
        text = pc.utf8_trim_whitespace(as_text(pairs[name])).fill_null("")
        if (row := pc.index(text, "").as_py()) >= 0:
            raise InputError(f"Column {name!r}, row {row + 1} is empty. Fill or remove the row.")
    owners = _codes(pairs[id_column])
    firsts = np.unique(owners, return_index=True)[1]
    shared = pairs.drop_columns(item_column)
    for name in shared.column_names:
        codes = _codes(shared[name])
        if (differing := np.flatnonzero(codes != codes[firsts][owners])).size:
            raise InputError(
                f"Column {name!r}, row {differing[0] + 1} differs from the basket's first row. "
                "Give each basket one value, or list the column under drop."
            )
    _check_size(len(firsts), len(owners))
    items = as_text(pairs[item_column]).take(np.argsort(owners, kind="stable"))
    baskets = _number(np.append(0, np.bincount(owners).cumsum()), items, tidy=True)
    return shared.take(firsts).append_column(COLUMN, join_cells(*baskets))


def spread_pairs(table: pa.Table, id_column: str, item_column: str) -> pa.Table:
    """The inverse of `group_pairs`. Baskets whose id is not released are numbered from 1."""
    if id_column not in table.column_names:
        table = table.add_column(0, id_column, pa.array(np.arange(1, table.num_rows + 1)))
    baskets, names = split_cells(table[COLUMN])
    items = pa.array(names, pa.string()).take(baskets.items)
    return table.drop_columns(COLUMN).take(baskets.owners).append_column(item_column, items)


def split_cells(cells: pa.Array | pa.ChunkedArray) -> Baskets:
    lists = _words(as_text(cells).fill_null(""))
    rows, names = _number(lists.offsets.to_numpy(), lists.values)
    return Baskets(rows, [_spelt(name) for name in names])


def join_cells(baskets: Transactions, names: Sequence[str]) -> pa.Array:
    held = pa.array([name.replace(" ", _INNER_SPACE) for name in names], pa.string())
    return pc.binary_join(pa.ListArray.from_arrays(baskets.starts, held.take(baskets.items)), " ")


def _split(text: str, delimiter: str | None, path: Path) -> pa.ListArray:
    lines = pc.split_pattern(pa.array([text], pa.string()), "\n").values
    if delimiter is None:
        return _words(lines)
    if '"' not in text:
        return pc.split_pattern(lines, delimiter)
    with suppress(csv.Error):
        # A quote that is left open swallows the next line, so one is added.
        rows = list(csv.reader([*text.split("\n"), ""], delimiter=delimiter, skipinitialspace=True))
        if len(rows) > len(lines):
            return pa.array(rows[:-1], pa.list_(pa.string()))
    raise InputError(
        f"{path.name} has a quote that is not closed on its line, or a huge item. Correct it."
    )


def _words(lines: pa.Array) -> pa.ListArray:
    from hideflow.sources.words import split_words  # commands that read no baskets skip Numba

    return split_words(lines)


def _check_size(baskets: int, items: int) -> None:
    for count, most, what in ((baskets, MAX_ROWS, "baskets"), (items, MOST_ITEMS, "items")):
        if count > most:
            raise InputError(f"The source is past the limit of {most:,} {what}. Use a sample.")


def _number(
    starts: Integers, items: pa.Array, missing: Sequence[str] = (), *, tidy: bool = False
) -> Baskets:
    encoded = items.dictionary_encode()
    words, entries = encoded.dictionary, encoded.indices
    if tidy and not _is_plain(words):
        words = pc.replace_substring_regex(pc.utf8_trim_whitespace(words), r"[^\P{Zs} ]", " ")
        odd = pc.match_substring_regex(words, r"[\p{Cc}\p{Zl}\p{Zp}]")
        if (word := pc.index(odd, True).as_py()) >= 0:
            basket = np.searchsorted(starts, pc.index(entries, word).as_py(), side="right")
            raise InputError(
                f"Basket {basket} has an item with a tab, a line break or another control "
                "character. Remove it, or check [read] delimiter and encoding."
            )
    distinct = words.unique()
    distinct = distinct.filter(pc.invert(pc.is_in(distinct, pa.array(["", *missing]))))
    plain = distinct.sort().to_pylist()
    names = [*sorted(filter(str.isdecimal, plain), key=len), *filterfalse(str.isdecimal, plain)]
    numbers = pc.index_in(words, pa.array(names, pa.string())).fill_null(NO_ITEM)
    rows = Transactions.from_runs(starts, numbers.take(entries).to_numpy(), len(names))
    return Baskets(rows, names)


def _is_plain(words: pa.Array) -> bool:
    """Whether tidying would change nothing. Its patterns take longer to compile than to run."""
    plain = pc.and_(pc.utf8_is_printable(words), pc.equal(words, pc.utf8_trim_whitespace(words)))
    return bool(pc.all(plain).as_py())


def _codes(column: pa.ChunkedArray) -> Ints:
    return np.asarray(as_text(column).dictionary_encode(null_encoding="encode").indices, np.int64)


def _spelt(item: str) -> str:
    return item.replace(_INNER_SPACE, " ")
