"""The attacker knows a person's true values, and takes the nearest released row for theirs."""

import numpy as np
import pyarrow as pa
from scipy.special import betaincinv

from hideflow.arrays import Floats, Ints
from hideflow.attacks.evidence.numbers import as_numbers_shown
from hideflow.attacks.results import Interval
from hideflow.compiled import kernel
from hideflow.sources.coded import Indices, batches
from hideflow.sources.values import text_codes
from hideflow.table.column import Column
from hideflow.table.encoded import Encoded
from hideflow.table.tally import first_rows, number_rows

SOUGHT_ROWS = 2000
LEAST_SOUGHT = 200
MAX_COMPARISONS = 1e9
MAX_COLUMN_COST = 4.0  # so that one outlying number does not decide
TIE = 1e-9


def linked(table: Encoded, shown: pa.Table, symbols: Ints) -> Interval:
    """How often that is right. `symbols` numbers the distinct rows of `shown`."""
    first, sizes = first_rows(symbols), np.bincount(symbols)
    cells = len(first) * len(table.released)
    count = int(np.clip(MAX_COMPARISONS / cells, LEAST_SOUGHT, SOUGHT_ROWS))
    sought = np.random.default_rng(0).choice(table.rows, min(count, table.rows), replace=False)
    columns = [_Costs(column, shown[column.name], sought, first) for column in table.released]
    starts = np.cumsum([0, *(len(costs.first) for costs in columns)])
    places = np.column_stack([costs.of_symbols for costs in columns]) + starts[:-1]
    step = max(1, 2_000_000 // starts[-1])
    hits, ends = 0.0, _ends_of_runs(places)
    for rows in batches(len(sought), step):
        costs = np.hstack([column.for_rows(rows) for column in columns])
        hits += _chances_of_own(costs, places, ends, sizes, symbols[sought[rows]]).sum()
    share = hits / len(sought)
    if len(sought) == table.rows:
        return Interval(value=share, low=share, high=share)
    low, high = betaincinv(hits + 0.5, len(sought) - hits + 0.5, [0.025, 0.975])  # Jeffreys
    return Interval(value=share, low=min(low, share), high=max(high, share))


class _Costs:
    """How far each of a column's released values is from a row's true one. A stranger's is 1."""

    def __init__(self, column: Column, cells: pa.Array, sought: Ints, symbol_rows: Ints) -> None:
        codes = number_rows([text_codes(cells)], len(cells))
        self.first, self.of_symbols = first_rows(codes), codes[symbol_rows]
        self._own, self._located = column.codes[sought], column.locate(cells.take(self.first))
        wide = (self._located < 0)[codes]
        self._pairs = np.unique(column.codes[wide] * np.int64(len(self.first)) + codes[wide])
        self._breadth = np.bincount(codes) / len(codes)
        self._numbers = self._truth = None
        if column.rule.kind != "category":
            truth = as_numbers_shown(column, column.cells)
            finite = np.isfinite(truth)
            if finite.any() and (spread := truth.std(where=finite) * np.sqrt(2)) > 0:
                self._truth = truth[sought] / spread
                self._numbers = as_numbers_shown(column, cells)[self.first] / spread

    def for_rows(self, rows: slice) -> Floats:
        """For some of the sought rows."""
        own = self._own[rows, None].astype(np.int64)
        costs: Floats = (own != self._located).astype(float)
        # A value that the original lacks is a wider one, and a reader knows what it covers.
        wide = np.flatnonzero(self._located < 0)
        covers = np.isin(own * len(self.first) + wide, self._pairs)
        costs[:, wide] = np.where(covers, self._breadth[wide] / 2, 1)
        if self._truth is None or self._numbers is None:
            return costs
        apart: Floats = np.minimum((self._truth[rows, None] - self._numbers) ** 2, MAX_COLUMN_COST)
        return np.where(np.isnan(apart), costs, apart)


@kernel
def _ends_of_runs(places: Ints) -> Indices:
    """By row and column, the next row that differs from it there or in an earlier column."""
    ends = np.full(places.shape, len(places), np.int32)
    for y in range(len(places) - 2, -1, -1):
        same = True
        for j in range(places.shape[1]):
            same = same and places[y, j] == places[y + 1, j]
            ends[y, j] = ends[y + 1, j] if same else y + 1
    return ends


@kernel
def _chances_of_own(costs: Floats, places: Ints, ends: Indices, sizes: Ints, own: Ints) -> Floats:
    """The rows are sorted, so once a few columns are too far, the run that shares them is too."""
    chances = np.zeros(len(own))
    for i in range(len(own)):
        limit, ties, y = 0.0, 0, 0
        for place in places[own[i]]:
            limit += costs[i, place]
        while y < len(places):
            total, following = 0.0, y + 1
            for j in range(places.shape[1]):
                total += costs[i, places[y, j]]
                if total > limit + TIE:
                    following = ends[y, j]
                    break
            if total < limit - TIE:
                ties = 0
                break
            ties += sizes[y] * (total <= limit + TIE)
            y = following
        chances[i] = 1 / ties if ties else 0
    return chances
