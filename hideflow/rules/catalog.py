"""Tables and baskets as transactions over one list of named items."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Ints
from hideflow.mining.association import Rule
from hideflow.mining.transactions import Transactions
from hideflow.policy.rules import Rules
from hideflow.sources import baskets
from hideflow.sources.values import as_text


@dataclass(frozen=True)
class Catalog:
    """A table's items are named column=value, and a missing cell is no item."""

    names: list[str]
    columns: list[str] | None = None  # None for baskets
    attributes: Ints | None = None  # each item's column, or its place in fixed-width baskets

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    def sensitive(self, section: Rules) -> dict[Rule, int]:
        """The rules to hide with their numbers, but for those with an item that no row has."""
        found = {}
        for number, rule in enumerate(section.hide, 1):
            given, outcome = (
                tuple(sorted(self.numbers.get(name, -1) for name in side))
                for side in (rule.antecedent, rule.consequent)
            )
            if -1 not in given + outcome:
                found[Rule(given, outcome)] = number
        return found

    def cells(self, rows: Transactions) -> pa.Table:
        """The rows as text cells again."""
        if self.columns is None or self.attributes is None:
            return pa.table({baskets.COLUMN: baskets.join_cells(rows, self.names)})
        grid = np.full((len(self.columns), len(rows)), -1)
        grid[self.attributes[rows.items], rows.owners] = rows.items
        owners = [self.columns[attribute] for attribute in self.attributes]
        values = [name[len(owner) + 1 :] for name, owner in zip(self.names, owners, strict=True)]
        text = pa.array(values, pa.string())
        return pa.table([text.take(pa.array(row, mask=row < 0)) for row in grid], self.columns)


def itemize(
    tables: Sequence[pa.Table], columns: Sequence[str] | None
) -> tuple[Catalog, list[Transactions]]:
    """With no `columns`, the tables hold baskets. A column that a table lacks is missing in it."""

    def stacked(name: str) -> pa.Array:
        return pa.concat_arrays(
            [
                as_text(table[name])
                if name in table.column_names
                else pa.nulls(table.num_rows, pa.string())
                for table in tables
            ]
        )

    if columns is None:
        rows, names = baskets.split_cells(stacked(baskets.COLUMN))
        catalog = Catalog(names, None, _places(rows))
    else:
        codes, names, sizes = [], [], []
        for column in columns:
            cells = stacked(column)
            values = cells.unique().drop_null().sort()
            codes.append(pc.index_in(cells, values).fill_null(-1).to_numpy())
            names += [f"{column}={value}" for value in values.to_pylist()]
            sizes.append(len(values))
        rows = Transactions.from_codes(np.column_stack(codes), sizes)
        catalog = Catalog(names, list(columns), np.repeat(np.arange(len(sizes)), sizes))
    ends = np.cumsum([table.num_rows for table in tables])
    spans = zip([0, *ends], ends, strict=False)
    return catalog, [rows.take(np.arange(start, end)) for start, end in spans]


def fixed_width(rows: Transactions) -> int | None:
    widths = np.unique(np.diff(rows.starts))
    return int(widths[0]) if len(widths) == 1 else None


def _places(rows: Transactions) -> Ints | None:
    """Baskets of one width, in which each item always has the same place, are a table."""
    if not (width := fixed_width(rows)):
        return None
    seen = np.arange(len(rows.items)) % width
    places = np.zeros(rows.item_count, np.int64)
    places[rows.items] = seen
    return places if (places[rows.items] == seen).all() else None
