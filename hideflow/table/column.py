"""One column as small integers, and the way back to cells."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Floats, Ints
from hideflow.policy.protection import DEFAULT_BINS, ColumnRule
from hideflow.sources.values import as_numbers, as_text, as_type, try_numbers
from hideflow.table.bins import as_floats, bin_labels, equal_count_edges, spell


@dataclass(frozen=True)
class Column:
    """`codes` numbers each row's category or bin, from 0. The other arrays are indexed by code."""

    name: str
    rule: ColumnRule
    cells: pa.Array
    codes: Ints
    examples: Ints  # a row that has the code; in a bin, the median
    positions: Floats  # the code's place on a number line, or NaN where it has none
    labels: pa.Array
    representatives: pa.Array
    numbers: Floats | None = None  # each row's exact value, where codes are bins
    edges: Floats | None = None

    @property
    def size(self) -> int:
        return len(self.examples)

    def render(self, codes: Ints, uniforms: Floats) -> pa.Array:
        """The cells to release. They depend on the codes and the noise, never on the source row."""
        if self.rule.release == "label":
            return self.labels.take(codes)
        if self.rule.release == "representative" or self.numbers is None:
            return self.representatives.take(codes)
        counts = np.bincount(self.codes)
        ranks = (np.cumsum(counts) - counts)[codes] + (uniforms * counts[codes]).astype(np.int64)
        return self.cells.take(np.lexsort((self.numbers, self.codes))[ranks])

    def recognise(self, released: pa.Array | pa.ChunkedArray) -> Ints:
        """The code of each released cell, or -1 where `render` could not have written it."""
        codes = np.arange(self.size)
        if self.rule.release == "draw":
            possible, codes = self.cells, self.codes
        else:
            possible = self.render(codes, np.zeros(self.size))
        found = pc.index_in(as_text(released), as_text(possible), skip_nulls=False)
        return np.asarray(np.append(codes, -1)[found.fill_null(-1).to_numpy()])

    def locate(self, cells: pa.Array | pa.ChunkedArray) -> Ints:
        """The category or bin that each of any cells falls in, or -1."""
        text = as_text(cells)
        found = pc.index_in(text, self.labels, skip_nulls=False).fill_null(-1).to_numpy()
        if self.edges is None or self.rule.kind == "category":
            return np.asarray(found, np.int64)
        numbers = try_numbers(text, self.rule.kind)[0]
        by_bin, placed = np.full(len(self.edges) + 1, -1), np.flatnonzero(~np.isnan(self.positions))
        by_bin[np.searchsorted(self.edges, self.positions[placed], "right")] = placed
        binned = by_bin[np.searchsorted(self.edges, numbers, "right")]
        return np.asarray(np.where((found >= 0) | np.isnan(numbers), found, binned), np.int64)

    def represented_as(self, released: pa.ChunkedArray) -> "Column":
        """With the values that stood for its bins in this earlier text, so that they stay fixed."""
        if (
            self.edges is None
            or self.rule.release != "representative"
            or self.rule.kind == "category"
        ):
            return self
        earlier = released.unique().drop_null()
        numbers = as_numbers(earlier, self.name, self.rule.kind)
        ordinary = np.flatnonzero(~np.isin(numbers, as_floats(self.rule.special)))
        if not len(ordinary):
            return self
        bins = np.searchsorted(self.edges, numbers[ordinary], "right")
        same = np.searchsorted(self.edges, self.positions, "right")[:, None] == bins
        found, which = same.any(axis=1) & ~np.isnan(self.positions), ordinary[same.argmax(axis=1)]
        cells = as_type(earlier.take(which), self.cells.type, self.name)
        return replace(
            self,
            positions=np.where(found, numbers[which], self.positions),
            representatives=pc.if_else(found, cells, self.representatives),
        )


def encode_column(name: str, cells: pa.Array, rule: ColumnRule, *, exact: bool = False) -> Column:
    """An `exact` column is never binned, because its recipient sees every digit."""
    if rule.kind == "category" or exact:
        return _categories(name, cells, rule)
    numbers = as_numbers(cells, name, rule.kind)
    special = np.unique(as_floats(rule.special))
    ordinary = ~np.isnan(numbers) & ~np.isin(numbers, special)
    if rule.edges:
        edges = as_floats(rule.edges)
    else:
        count = rule.bins if isinstance(rule.bins, int) else DEFAULT_BINS
        edges = equal_count_edges(numbers[ordinary], count)
    # Bins come first, then the special values, then missing, which sorts after every number.
    labels = [*bin_labels(edges, rule.kind), *(spell(v, rule.kind) for v in special), None]
    slots = np.where(
        ordinary,
        np.searchsorted(edges, numbers, "right"),
        len(edges) + 1 + np.searchsorted(special, numbers),
    )
    used, codes, counts = np.unique(slots, return_inverse=True, return_counts=True)
    examples = np.lexsort((numbers, codes))[np.cumsum(counts) - counts + (counts - 1) // 2]
    positions = np.where(ordinary[examples], numbers[examples], np.nan)
    names = pa.array(labels, pa.string()).take(used)
    return Column(
        name, rule, cells, codes, examples, positions, names, cells.take(examples), numbers, edges
    )


def _categories(name: str, cells: pa.Array, rule: ColumnRule) -> Column:
    text = as_text(cells)
    labels = text.unique().sort()
    codes = pc.index_in(text, labels, skip_nulls=False).to_numpy().astype(np.int64)
    examples = np.unique(codes, return_index=True)[1]
    # An attacker would use the order of categories that read as numbers or dates.
    numbers, days = try_numbers(labels, "number")[0], try_numbers(labels, "date")[0]
    positions = np.where(np.isfinite(numbers), numbers, days)
    return Column(name, rule, cells, codes, examples, positions, labels, cells.take(examples))
