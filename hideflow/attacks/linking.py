"""The attacker knows a person's true values, and takes the nearest released row for theirs."""

import numpy as np
import pyarrow as pa
from scipy.special import betaincinv

from hideflow.arrays import Floats, Ints
from hideflow.attacks.denoising import as_numbers_shown
from hideflow.attacks.scores import Interval
from hideflow.compiled import kernel
from hideflow.table.column import Column
from hideflow.table.encoded import Encoded, distinct_rows

SOUGHT_ROWS = 2000
LEAST_SOUGHT = 200
MAX_COMPARISONS = 1e9
MAX_COLUMN_COST = 4.0  # so that one outlying number does not decide
TIE = 1e-9


def linked(table: Encoded, shown: pa.Table, codes: Ints) -> Interval:
    """How often that is right. `codes` numbers the distinct cells of each released column."""
    tuples, symbols = distinct_rows(codes)
    count = int(np.clip(MAX_COMPARISONS / tuples.size, LEAST_SOUGHT, SOUGHT_ROWS))
    sought = np.random.default_rng(0).permutation(table.rows)[:count]
    columns = [
        _Costs(column, shown[column.name], own)
        for column, own in zip(table.released, codes.T, strict=True)
    ]
    starts = np.cumsum([0, *(len(costs.first) for costs in columns)])
    places, sizes = tuples + starts[:-1], np.bincount(symbols)
    step = max(1, 2_000_000 // starts[-1])
    hits = 0.0
    for rows in np.split(sought, np.arange(step, len(sought), step)):
        costs = np.hstack([column.for_rows(rows) for column in columns])
        hits += _chances_of_own(costs, places, sizes, symbols[rows]).sum()
    share = hits / len(sought)
    if len(sought) == table.rows:
        return Interval(value=share, low=share, high=share)
    low, high = betaincinv(hits + 0.5, len(sought) - hits + 0.5, [0.025, 0.975])  # Jeffreys
    return Interval(value=share, low=min(low, share), high=max(high, share))


class _Costs:
    """How far each of a column's released values is from a row's true one. A stranger's is 1."""

    def __init__(self, column: Column, cells: pa.Array, codes: Ints) -> None:
        self.first, self._column = np.unique(codes, return_index=True)[1], column
        self._located = column.locate(cells.take(self.first))
        self._pairs = np.unique(column.codes * len(self.first) + codes)
        self._breadth = np.bincount(codes) / len(codes)
        self._numbers = self._truth = None
        if column.rule.kind != "category":
            truth = as_numbers_shown(column, column.cells)
            if np.isfinite(truth).any() and (spread := np.nanstd(truth) * np.sqrt(2)) > 0:
                self._numbers = as_numbers_shown(column, cells)[self.first] / spread
                self._truth = truth / spread

    def for_rows(self, rows: Ints) -> Floats:
        own = self._column.codes[rows, None]
        costs = (own != self._located).astype(float)
        # A value that the original lacks is a wider one, and a reader knows what it covers.
        wide = np.flatnonzero(self._located < 0)
        covers = np.isin(own * len(self.first) + wide, self._pairs)
        costs[:, wide] = np.where(covers, self._breadth[wide] / 2, 1)
        if self._truth is None or self._numbers is None:
            return costs
        apart = np.minimum((self._truth[rows, None] - self._numbers) ** 2, MAX_COLUMN_COST)
        return np.where(np.isnan(apart), costs, apart)


@kernel
def _chances_of_own(costs: Floats, places: Ints, sizes: Ints, own: Ints) -> Floats:
    chances = np.zeros(len(own))
    for i in range(len(own)):
        limit, ties = costs[i][places[own[i]]].sum(), 0
        for y in range(len(places)):
            total = 0.0
            for place in places[y]:
                total += costs[i, place]
                if total > limit + TIE:
                    break
            if total < limit - TIE:
                ties = 0
                break
            ties += sizes[y] * (total <= limit + TIE)
        chances[i] = 1 / ties if ties else 0
    return chances
