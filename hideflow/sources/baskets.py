"""Basket files: a basket a line, or id and item pairs.

Inside hideflow a basket is one text cell, with its items in canonical order between spaces, so that
their order gives nothing away. A space within an item is held as a control character.
"""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Ints
from hideflow.errors import InputError
from hideflow.mining.transactions import Transactions
from hideflow.sources.delimited import split_rows
from hideflow.sources.values import as_text
from hideflow.text import read_text

COLUMN = "items"
LINE_SUFFIXES = ("", ".dat", ".txt", ".basket")
_INNER_SPACE = "\x01"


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
    """Items lie between blanks, or else between delimiters as in CSV. Empty lines are skipped."""
    if not holds_lines(path, delimiter):
        raise InputError(
            f"Say what {path.name} holds. For a table, list its columns under public; for id and "
            'item pairs, set id = "COLUMN"; for a basket a line, set [read] delimiter.'
        )
    text = read_text(path, encoding, "Save it as UTF-8, or set [read] encoding.")
    if delimiter is None:
        lists = pc.utf8_split_whitespace(pa.array(text.split("\n"), pa.string()))
    else:
        lists = pa.array(list(split_rows(text, delimiter, path.name)), pa.list_(pa.string()))
    owners = pc.list_parent_indices(lists).to_numpy()
    cells = _gather(owners, lists.flatten(), len(lists), missing)
    cells = cells.filter(pc.not_equal(cells, ""))
    if not len(cells):
        raise InputError(f"{path.name} is empty. Point source at a file with baskets.")
    return pa.table({COLUMN: cells})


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
    cells = _gather(owners, as_text(pairs[item_column]), len(firsts))
    return shared.take(firsts).append_column(COLUMN, cells)


def spread_pairs(table: pa.Table, id_column: str, item_column: str) -> pa.Table:
    """The inverse of `group_pairs`. Baskets whose id is not released are numbered from 1."""
    if id_column not in table.column_names:
        table = table.add_column(0, id_column, pa.array(np.arange(1, table.num_rows + 1)))
    baskets, names = split_cells(table[COLUMN])
    items = pa.array(names, pa.string()).take(baskets.items)
    return table.drop_columns(COLUMN).take(baskets.owners).append_column(item_column, items)


def split_cells(cells: pa.Array | pa.ChunkedArray) -> tuple[Transactions, list[str]]:
    """The baskets, and the names of their items in canonical order."""
    lists = pc.utf8_split_whitespace(as_text(cells).fill_null(""))
    owners = pc.list_parent_indices(lists).to_numpy()
    baskets, names = _number(owners, lists.flatten(), len(lists), ())
    return baskets, [_spelt(name) for name in names]


def join_cells(baskets: Transactions, names: Sequence[str]) -> pa.Array:
    held = pa.array([name.replace(" ", _INNER_SPACE) for name in names], pa.string())
    return pc.binary_join(pa.ListArray.from_arrays(baskets.starts, held.take(baskets.items)), " ")


def _gather(owners: Ints, items: pa.Array, count: int, missing: Sequence[str] = ()) -> pa.Array:
    items = pc.utf8_trim_whitespace(items)
    odd = pc.match_substring_regex(items, r"[\p{Cc}\p{Zl}\p{Zp}]")
    if (entry := pc.index(odd, True).as_py()) >= 0:
        raise InputError(
            f"Basket {owners[entry] + 1} has an item with a tab, a line break or another control "
            "character. Remove it, or check [read] delimiter and encoding."
        )
    return join_cells(*_number(owners, _plain_spaces(items), count, missing))


def _plain_spaces(items: pa.Array) -> pa.Array:
    encoded = items.dictionary_encode()
    return pc.replace_substring_regex(encoded.dictionary, r"\p{Zs}", " ").take(encoded.indices)


def _number(
    owners: Ints, items: pa.Array, count: int, missing: Sequence[str]
) -> tuple[Transactions, list[str]]:
    """Whole numbers come first, by size, and then the other items as text."""
    names = sorted(
        set(items.unique().to_pylist()) - {"", *missing},
        key=lambda name: (0, len(name), name) if name.isdecimal() else (1, 0, name),
    )
    numbers = pc.index_in(items, pa.array(names, pa.string())).fill_null(-1).to_numpy()
    kept = numbers >= 0
    return Transactions.from_pairs(owners[kept], numbers[kept], count, len(names)), names


def _codes(column: pa.ChunkedArray) -> Ints:
    return np.asarray(as_text(column).dictionary_encode(null_encoding="encode").indices, np.int64)


def _spelt(item: str) -> str:
    return item.replace(_INNER_SPACE, " ")
