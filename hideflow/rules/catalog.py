"""Tables and baskets as transactions over one list of named items."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from hideflow.arrays import Ints
from hideflow.mining.association import Rule
from hideflow.mining.transactions import NO_ITEM, Transactions, numbered_values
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
        items, names, attributes = [], [], []
        for index, column in enumerate(columns):
            codes, values = numbered_values(stacked(column))
            values = values.drop_null()
            items.append(np.where(codes < len(values), codes + len(names), NO_ITEM))
            names += [f"{column}={value}" for value in values.to_pylist()]
            attributes += [index] * len(values)
        rows = Transactions.from_grid(np.column_stack(items), len(names))
        catalog = Catalog(names, list(columns), np.array(attributes, np.int64))
    ends = np.cumsum([table.num_rows for table in tables])
    spans = zip([0, *ends], ends, strict=False)
    return catalog, [rows.part(start, end) for start, end in spans]


def _places(rows: Transactions) -> Ints | None:
    """Baskets of one width, in which each item always has the same place, are a table."""
    if not (width := rows.width):
        return None
    grid, places = rows.items.reshape(-1, width), np.zeros(rows.item_count, np.int64)
    places[grid] = np.arange(width)
    return places if (places[grid] == np.arange(width)).all() else None
