"""Where each cell stands in its hierarchy, and which items a recipient then sees.

Each value has a path of nodes from its leaf to the root, and a cell stands on one of them. Items
are labels, as in the file, so two nodes of a column that are spelled alike are one item, whatever
their levels. Stored plans hold node numbers, so the numbering must not change.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Flags, Floats, Ints
from hideflow.compiled import kernel
from hideflow.mining.bitsets import Sets
from hideflow.mining.itemsets import Itemsets
from hideflow.mining.transactions import Items, Transactions, numbered_values
from hideflow.sources.values import as_text

ROOT = "*"
Label = str | None
Paths = list[list[str]]


@dataclass
class _Nodes:
    items: list[int] = field(default_factory=list)
    heights: list[float] = field(default_factory=list)
    parent: list[int] = field(default_factory=list)

    def add(self, items: list[int], heights: list[float]) -> int:
        """Add a path, and return its leaf."""
        leaf = len(self.items)
        self.items += items
        self.heights += heights
        self.parent += [*range(leaf + 1, leaf + len(items)), -1]
        return leaf


class Taxonomy:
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
        nodes, leaves = _Nodes(), []
        for name in self.names:
            codes, values = numbered_values(as_text(cells[name]))
            extra = [] if others is None else as_text(others[name]).unique().to_pylist()
            paths = hierarchies.get(name)
            leaf_of = self._add_column(nodes, values.to_pylist(), paths, extra)
            leaves.append(np.array(leaf_of, np.int64)[codes])
        # A label that is on no path of a cell stands alone, as far from the truth as the root.
        self._alone = np.array([nodes.add([item], [1]) for item in range(len(self.labels))])
        self.leaves: Ints = np.array(leaves).T  # column by column in memory, as they are read
        self.item: Ints = np.array(nodes.items)
        self.parent: Ints = np.array(nodes.parent)  # -1 at the top
        self.height: Floats = np.array(nodes.heights, float)  # the share of the way to the root
        self.general: Flags = np.array(self._general)[self.item]
        self.first_flag = len(self.labels)
        self.row_flag = self.first_flag + len(self.names)
        self.item_count = self.row_flag + 1
        self._toward: dict[int, Ints] = {}

    def _add_column(
        self, nodes: _Nodes, values: list[Label], paths: Paths | None, extra: list[Label]
    ) -> list[int]:
        path_of: dict[Label, list[str]] = {path[0] or None: path[1:] for path in paths or []}
        tops = {path[-1] for path in paths or []}
        # A root such as "Europe" is no ancestor of a missing cell.
        if any(value not in path_of for value in values):
            tops.add(ROOT)
        root, top = (tops.pop(), []) if len(tops) == 1 else (ROOT, [ROOT])
        first, item_of, leaves = len(self.labels), dict[Label, int](), []
        for value in values:
            path: list[Label] = [value]
            if paths is not None:
                path += [*path_of[value], *top] if value in path_of else [root]
            # A level that repeats the label below it changes nothing, so it is no node.
            levels = [n for n in range(len(path)) if n == 0 or path[n] != path[n - 1]]
            items = [item_of.setdefault(path[n], first + len(item_of)) for n in levels]
            leaves.append(nodes.add(items, [n / max(len(path) - 1, 1) for n in levels]))
        for label in extra:
            item_of.setdefault(label, first + len(item_of))
        groups = {label for path in path_of.values() for label in path} - set(path_of)
        self.labels += item_of
        self._spans.append(slice(first, len(self.labels)))
        self._general += [paths is not None and (v in (root, ROOT) or v in groups) for v in item_of]
        return leaves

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

    def transactions(self, nodes: Ints, *, lean: bool = False) -> Transactions:
        """Each row's labels and flags.

        `lean` leaves out what adds nothing to a pattern, but multiplies the itemsets: a
        generalization that every row shows, and the flag of a column with one general label.
        """
        wanted = np.ones(self.item_count, bool)
        if lean:
            columns, first = nodes.T, nodes[0]
            for column in np.flatnonzero(self.general[first]):
                shown = self.item[first[column]]
                wanted[shown] = (self.item[columns[column]] != shown).any()
                wanted[self.first_flag + column] = not self.general[columns[column]].all()
            wanted[self.first_flag : self.row_flag] &= self._has_several_general_labels
            wanted[self.row_flag] = not self.general[columns].any(axis=0).all()
        starts, items = _shown(np.asfortranarray(nodes), self.item, self.general, wanted)
        return Transactions(starts, items, self.item_count)

    @cached_property
    def _has_several_general_labels(self) -> Flags:
        return np.array([sum(self._general[span]) > 1 for span in self._spans])

    def plain(self, itemsets: Itemsets) -> Itemsets:
        """Without the itemsets that have a flag which another of their items implies."""
        items: Sets = itemsets.items
        general = self.is_general[items] & (items >= 0)
        columns = np.sort(np.where(general, self.column_of[items], -1), axis=1)
        twice = ((columns[:, 1:] == columns[:, :-1]) & (columns[:, 1:] >= 0)).any(axis=1)
        implied = (items == self.row_flag).any(axis=1) & (general.sum(axis=1) > 1)
        return itemsets.take(~twice & ~implied)

    def toward(self, item: int) -> Ints:
        """For each node, the lowest one from there up that shows the item, or -1."""
        if item not in self._toward:
            shows = self.item == item if item < self.first_flag else self.general
            found = np.full(len(self.item), -1)
            nodes = np.arange(len(self.item))
            while (seeking := (nodes >= 0) & (found < 0)).any():
                found = np.where(seeking & shows[nodes], nodes, found)
                nodes = np.where(nodes >= 0, self.parent[nodes], -1)
            self._toward[item] = found
        return self._toward[item]

    def alone(self, shown: pa.Table) -> Ints:
        """Nodes that show these cells, whichever values they came from."""
        items = [
            pc.index_in(as_text(shown[name]), pa.array(self.labels[span], pa.string())).to_numpy()
            + span.start
            for name, span in zip(self.names, self._spans, strict=True)
        ]
        return np.asarray(self._alone[np.column_stack(items)])

    def locate(self, shown: pa.Table) -> tuple[Ints, Flags]:
        """The node of each shown cell, and whether it is the true value or an ancestor of it."""
        alone, nodes = self.alone(shown), self.leaves
        while (climbing := (nodes >= 0) & (self.item[nodes] != self.item[alone])).any():
            nodes = np.where(climbing, self.parent[nodes], nodes)
        return np.where(nodes >= 0, nodes, alone), nodes >= 0

    def spell(self, nodes: Ints) -> pa.Table:
        labels = pa.array(self.labels, pa.string())
        return pa.table([labels.take(self.item[column]) for column in nodes.T], self.names)


@kernel
def _shown(nodes: Ints, item: Ints, general: Flags, wanted: Flags) -> tuple[Ints, Items]:
    """Each item is written, and stays only if the end then moves past it."""
    rows, columns = nodes.shape
    row_flag = len(wanted) - 1
    starts, items = np.zeros(rows + 1, np.int64), np.empty(rows * (2 * columns + 1), np.int32)
    end = 0
    for row in range(rows):
        anywhere = False
        for column in range(columns):
            node, flag = np.uint64(nodes[row, column]), row_flag - columns + column
            items[end] = item[node]
            end += wanted[item[node]]
            items[end] = flag
            end += general[node] & wanted[flag]
            anywhere |= general[node]
        items[end] = row_flag
        end = starts[row + 1] = end + (anywhere & wanted[row_flag])
    return starts, items[:end]
