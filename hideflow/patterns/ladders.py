"""Where each cell stands in its hierarchy, and which items a recipient then sees.

Each value has a ladder from itself to the root, and a cell stands on one rung. Items are labels, as
in the file, so two rungs of a column that are spelled alike are one item, whatever their levels.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Flags, Floats, Ints
from hideflow.mining.itemsets import Itemsets
from hideflow.mining.lookup import Sets
from hideflow.mining.transactions import Transactions
from hideflow.sources.values import as_text

ROOT = "*"
Label = str | None
Paths = list[list[str]]


@dataclass
class _Rungs:
    items: list[int] = field(default_factory=list)
    heights: list[float] = field(default_factory=list)
    above: list[int] = field(default_factory=list)

    def add(self, items: list[int], heights: list[float]) -> int:
        """Add a ladder, and return its lowest rung."""
        foot = len(self.items)
        self.items += items
        self.heights += heights
        self.above += [*range(foot + 1, foot + len(items)), -1]
        return foot


class Ladders:
    """Items are numbered: every column's labels, then "generalized" for each column, then
    "generalized anywhere in the row". A value with no path goes straight to `*`, and a column
    that is absent from `hierarchies` never changes.
    """

    def __init__(
        self,
        cells: pa.Table,
        hierarchies: Mapping[str, Paths],
        others: pa.Table | None = None,
    ) -> None:
        """`others` holds further cells that will be looked up."""
        self.names: list[str] = cells.column_names
        self.movable = [index for index, name in enumerate(self.names) if name in hierarchies]
        self.labels: list[Label] = []
        self._spans: list[slice] = []
        self._general: list[bool] = []
        rungs, feet = _Rungs(), []
        for name in self.names:
            text = as_text(cells[name])
            values = text.unique().sort()  # so that the source's order plays no part
            extra = [] if others is None else as_text(others[name]).unique().to_pylist()
            paths = hierarchies.get(name)
            foot_of = self._add_column(rungs, values.to_pylist(), paths, extra)
            feet.append(np.array(foot_of, np.int64)[pc.index_in(text, values).to_numpy()])
        # A label that is on no ladder of a cell stands alone, as far from the truth as the root.
        self._alone = np.array([rungs.add([item], [1]) for item in range(len(self.labels))])
        self.feet: Ints = np.column_stack(feet)
        self.item: Ints = np.array(rungs.items)
        self.above: Ints = np.array(rungs.above)  # -1 at the top
        self.height: Floats = np.array(rungs.heights, float)  # the share of the way to the root
        self.general: Flags = np.array(self._general)[self.item]
        self.first_flag = len(self.labels)
        self.row_flag = self.first_flag + len(self.names)
        self.item_count = self.row_flag + 1
        self._toward: dict[int, Ints] = {}

    def _add_column(
        self, rungs: _Rungs, values: list[Label], paths: Paths | None, extra: list[Label]
    ) -> list[int]:
        path_of: dict[Label, list[str]] = {path[0] or None: path[1:] for path in paths or []}
        tops = {path[-1] for path in paths or []}
        # A root such as "Europe" is no ancestor of a missing cell.
        if any(value not in path_of for value in values):
            tops.add(ROOT)
        root, top = (tops.pop(), []) if len(tops) == 1 else (ROOT, [ROOT])
        first, item_of, feet = len(self.labels), dict[Label, int](), []
        for value in values:
            path: list[Label] = [value]
            if paths is not None:
                path += [*path_of[value], *top] if value in path_of else [root]
            # A level that repeats the label below it changes nothing, so it is no rung.
            levels = [n for n in range(len(path)) if n == 0 or path[n] != path[n - 1]]
            items = [item_of.setdefault(path[n], first + len(item_of)) for n in levels]
            feet.append(rungs.add(items, [n / max(len(path) - 1, 1) for n in levels]))
        for label in extra:
            item_of.setdefault(label, first + len(item_of))
        groups = {label for path in path_of.values() for label in path} - set(path_of)
        self.labels += item_of
        self._spans.append(slice(first, len(self.labels)))
        self._general += [paths is not None and (v in (root, ROOT) or v in groups) for v in item_of]
        return feet

    @cached_property
    def column_of(self) -> Ints:
        """Of each item; -1 for the row's flag."""
        columns = np.arange(len(self.names))
        sizes = [span.stop - span.start for span in self._spans]
        return np.concatenate([np.repeat(columns, sizes), columns, [-1]])

    @cached_property
    def is_general(self) -> Flags:
        """Of each item."""
        return np.concatenate([self._general, np.ones(len(self.names) + 1, bool)])

    def items(self, rungs: Ints) -> Ints:
        """The items of each row, with -1 for a flag that it lacks."""
        general = self.general[rungs]
        flags = np.column_stack([general, general.any(axis=1)])
        numbers = np.arange(self.first_flag, self.item_count)
        return np.ascontiguousarray(np.hstack([self.item[rungs], np.where(flags, numbers, -1)]))

    def transactions(self, rungs: Ints) -> Transactions:
        items = self.items(rungs)
        # These add nothing to a pattern, and each would multiply the itemsets: a generalization
        # that every row shows, and the flag of a column with a single general label.
        items[:, (items == items[:1]).all(axis=0) & self.is_general[items[0]]] = -1
        lone = np.flatnonzero([sum(self._general[span]) < 2 for span in self._spans])
        items[:, len(self.names) + lone] = -1
        return Transactions.from_matrix(items, self.item_count)

    def plain(self, itemsets: Itemsets) -> Itemsets:
        """Without the itemsets that have a flag which another of their items implies."""
        items: Sets = itemsets.items
        general = self.is_general[items] & (items >= 0)
        columns = np.sort(np.where(general, self.column_of[items], -1), axis=1)
        twice = ((columns[:, 1:] == columns[:, :-1]) & (columns[:, 1:] >= 0)).any(axis=1)
        implied = (items == self.row_flag).any(axis=1) & (general.sum(axis=1) > 1)
        return itemsets.take(~twice & ~implied)

    def toward(self, item: int) -> Ints:
        """For each rung, the lowest one from there up that shows the item, or -1."""
        if item not in self._toward:
            shows = self.item == item if item < self.first_flag else self.general
            found = np.full(len(self.item), -1)
            rungs = np.arange(len(self.item))
            while (seeking := (rungs >= 0) & (found < 0)).any():
                found = np.where(seeking & shows[rungs], rungs, found)
                rungs = np.where(rungs >= 0, self.above[rungs], -1)
            self._toward[item] = found
        return self._toward[item]

    def alone(self, shown: pa.Table) -> Ints:
        """Rungs that show these cells, whichever values they came from."""
        items = [
            pc.index_in(as_text(shown[name]), pa.array(self.labels[span], pa.string())).to_numpy()
            + span.start
            for name, span in zip(self.names, self._spans, strict=True)
        ]
        return np.asarray(self._alone[np.column_stack(items)])

    def locate(self, shown: pa.Table) -> tuple[Ints, Flags]:
        """The rung of each shown cell, and whether it is the true value or an ancestor of it."""
        alone, rungs = self.alone(shown), self.feet
        while (climbing := (rungs >= 0) & (self.item[rungs] != self.item[alone])).any():
            rungs = np.where(climbing, self.above[rungs], rungs)
        return np.where(rungs >= 0, rungs, alone), rungs >= 0

    def spell(self, rungs: Ints) -> pa.Table:
        labels = pa.array(self.labels, pa.string())
        return pa.table([labels.take(self.item[column]) for column in rungs.T], self.names)
