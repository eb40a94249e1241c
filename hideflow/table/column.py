"""One column as small integers, and the way back to cells."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Floats, Ints
from hideflow.policy.columns import DEFAULT_BINS, ColumnRule
from hideflow.sources.coded import Indices, cells_from, values_of
from hideflow.sources.labels import is_encoded
from hideflow.sources.values import as_numbers, as_text, as_type, parse_numbers
from hideflow.table.bins import as_floats, bin_labels, equal_count_edges, spell
from hideflow.table.tally import first_rows


@dataclass(frozen=True)
class Column:
    """`codes` numbers each row's category or bin, from 0. The other arrays are indexed by code."""

    name: str
    rule: ColumnRule
    cells: pa.Array
    codes: Ints  # held in 32 bits, so widen them before multiplying
    examples: Ints  # a row that has the code; in a bin, the median
    positions: Floats  # the code's place on a number line, or NaN where it has none
    labels: pa.Array
    representatives: pa.Array
    numbers: Floats | None = None  # each row's exact value, where codes are bins
    edges: Floats | None = None

    @property
    def size(self) -> int:
        return len(self.examples)

    @property
    def needs_noise(self) -> bool:
        return self.rule.release == "draw" and self.numbers is not None

    def of_rows(self, rows: Ints, cells: pa.Array) -> "Column":
        """These rows, which have these cells, with the whole column's codes."""
        numbers = None if self.numbers is None else self.numbers[rows]
        return replace(self, cells=cells, codes=self.codes[rows], numbers=numbers)

    def render(self, codes: Ints, uniforms: Floats | None) -> pa.Array:
        """The cells to release. They depend on the codes and the noise, never on the source row."""
        if not self.needs_noise:
            return cells_from(self._faces, codes, encoded=is_encoded(self.cells))
        assert uniforms is not None and self.numbers is not None
        counts = np.bincount(self.codes)
        ranks = (np.cumsum(counts) - counts)[codes] + (uniforms * counts[codes]).astype(np.int64)
        return self.cells.take(np.lexsort((self.numbers, self.codes))[ranks])

    def recognise(self, released: pa.Array | pa.ChunkedArray) -> Ints:
        """The code of each released cell, or -1 where `render` could not have written it."""
        possible, codes = self._faces, np.arange(self.size)
        if self.needs_noise:
            possible, _, first = occurring(self.cells)[:3]
            codes = self.codes[first]
        values, indices = values_of(released)
        found = pc.index_in(as_text(values), as_text(possible), skip_nulls=False)
        return _spread(np.append(codes, -1)[found.fill_null(-1).to_numpy()], indices)

    def locate(self, cells: pa.Array | pa.ChunkedArray) -> Ints:
        """The category or bin that each of any cells falls in, or -1."""
        values, indices = values_of(cells)
        return _spread(self._locate(as_text(values)), indices)

    @property
    def _faces(self) -> pa.Array:
        return self.labels if self.rule.release == "label" else self.representatives

    def _locate(self, text: pa.Array) -> Ints:
        found = pc.index_in(text, self.labels, skip_nulls=False).fill_null(-1).to_numpy()
        if self.edges is None or self.rule.kind == "category":
            return np.asarray(found, np.int64)
        numbers = parse_numbers(text, self.rule.kind)[0]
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
        earlier = occurring(released)[0].unique().drop_null()
        numbers = as_numbers(earlier, self.name, self.rule.kind)
        ordinary = np.flatnonzero(~np.isin(numbers, as_floats(self.rule.special)))
        if not len(ordinary):
            return self
        bins = np.searchsorted(self.edges, numbers[ordinary], "right")
        same = np.searchsorted(self.edges, self.positions, "right")[:, None] == bins
        found, which = same.any(axis=1) & ~np.isnan(self.positions), ordinary[same.argmax(axis=1)]
        cells = as_type(earlier.take(which), self.representatives.type, self.name)
        return replace(
            self,
            positions=np.where(found, numbers[which], self.positions),
            representatives=pc.if_else(found, cells, self.representatives),
        )


def encode_column(name: str, cells: pa.Array, rule: ColumnRule, *, exact: bool = False) -> Column:
    """An `exact` column is never binned, because its recipient sees every digit."""
    if rule.kind == "category" or exact:
        return _categories(name, cells, rule)
    values, rows, first, indices = occurring(cells)
    numbers, unreadable = parse_numbers(values, rule.kind)
    if unreadable.any():
        as_numbers(cells, name, rule.kind)  # which names the row
    special = np.unique(as_floats(rule.special))
    ordinary = ~np.isnan(numbers) & ~np.isin(numbers, special)
    if rule.edges:
        edges = as_floats(rule.edges)
    else:
        count = rule.bins if isinstance(rule.bins, int) else DEFAULT_BINS
        edges = equal_count_edges(numbers[ordinary], count, rows[ordinary])
    # Bins come first, then the special values, then missing, which sorts after every number.
    labels = [*bin_labels(edges, rule.kind), *(spell(v, rule.kind) for v in special), None]
    slots = np.where(
        ordinary,
        np.searchsorted(edges, numbers, "right"),
        len(edges) + 1 + np.searchsorted(special, numbers),
    )
    occupied = np.bincount(slots, rows).astype(np.int64)
    used, codes = np.flatnonzero(occupied), (np.cumsum(occupied > 0) - 1)[slots]
    counts, order = occupied[used], np.lexsort((numbers, codes))
    middles = np.cumsum(counts) - counts + (counts - 1) // 2
    medians = order[np.searchsorted(np.cumsum(rows[order]), middles, "right")]
    return Column(
        name,
        rule,
        cells,
        _spread(codes, indices),
        first[medians],
        np.where(ordinary[medians], numbers[medians], np.nan),
        pa.array(labels, pa.string()).take(used),
        values.take(medians),
        numbers[indices],
        edges,
    )


def _categories(name: str, cells: pa.Array, rule: ColumnRule) -> Column:
    values, _, first, indices = occurring(cells)
    text = as_text(values)
    labels = text.unique().sort()
    codes = pc.index_in(text, labels, skip_nulls=False).to_numpy()
    chosen = first_rows(codes)
    # An attacker would use the order of categories that read as numbers or dates.
    numbers, days = parse_numbers(labels, "number")[0], parse_numbers(labels, "date")[0]
    positions = np.where(np.isfinite(numbers), numbers, days)
    by_row = _spread(codes, indices)
    return Column(name, rule, cells, by_row, first[chosen], positions, labels, values.take(chosen))


def occurring(cells: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, Ints, Ints, Indices]:
    """The values that some row has, how many do, the first that does, and each row's value.

    They are in the order of their first rows, so nothing depends on how a column is stored.
    """
    values, indices = values_of(cells)
    first = first_rows(indices, len(values))
    used = np.argsort(first, kind="stable")[: np.count_nonzero(first < len(indices))]
    places = np.zeros(len(values), np.int32)
    places[used] = np.arange(len(used))
    return values.take(used), np.bincount(indices)[used], first[used], places[indices]


def _spread(codes: Indices, indices: Indices) -> Ints:
    return np.asarray(codes.astype(np.int32)[indices])
