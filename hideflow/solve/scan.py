"""The pass over all pairs (x, y), which finds each input's cheapest outputs."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.compiled import kernel, workers
from hideflow.solve.problem import Distance

Singles = NDArray[np.float32]
Codes = NDArray[np.int32]
MAX_EDGES = 24_000_000
CHUNK_ROWS = 512
STRIDE = 64


@dataclass(frozen=True)
class Edges:
    """Input x may go to outputs[starts[x]:starts[x + 1]], at those distances."""

    starts: Ints
    outputs: Codes
    distances: Floats
    slack: float

    def mapping(self, chances: Floats, width: int) -> SparseMatrix:
        shape = (len(self.starts) - 1, width)
        mapping = sparse.csr_array((chances, self.outputs, self.starts), shape, copy=True)
        mapping.eliminate_zeros()
        return mapping


class Metric(NamedTuple):
    """A distance's columns, as kernels read them. A width of 0 means Hamming."""

    weights: Floats
    tables: Floats
    starts: Ints
    widths: Ints


def metric_of(distance: Distance) -> Metric:
    tables = [np.zeros((0, 0)) if table is None else table for table in distance.tables]
    sizes = np.array([table.size for table in tables])
    return Metric(
        np.asarray(distance.weights, float),
        tables[0].ravel() if len(tables) == 1 else np.concatenate([t.ravel() for t in tables]),
        np.cumsum(sizes) - sizes,
        np.array([table.shape[1] for table in tables]),
    )


class Scanner:
    def __init__(self, distance: Distance) -> None:
        blocks = distance.output_blocks
        self._rows = len(distance.inputs)
        self._width = len(blocks)
        self._reach = sum(
            weight * table.min(axis=1).max()
            for weight, table in zip(distance.weights, distance.tables, strict=True)
            if table is not None
        )
        self._layout = (
            np.ascontiguousarray(distance.inputs, np.int32),
            np.ascontiguousarray(distance.outputs.T, np.int32),
            *metric_of(distance),
            np.searchsorted(blocks, distance.input_blocks, "left"),
            np.searchsorted(blocks, distance.input_blocks, "right"),
        )

    def cheapest(self, features: Floats, prices: Floats, window: float) -> Edges:
        """The pairs whose cost d(x, y) + features[x] · prices[y] is within `window` of x's least.

        Costs are compared in single precision, and the window is widened by the most that
        this can be off, so that the least cost among the pairs is the true one. Only past
        MAX_EDGES can it be too high, by at most the result's `slack`.
        """
        largest = 3 * float((np.abs(prices) @ np.abs(features).max(axis=0)).max()) + self._reach
        terms = features.shape[1] + len(self._layout[2]) + 4
        rounding = terms * largest * float(np.finfo(np.float32).eps)
        costs = (features.astype(np.float32), np.ascontiguousarray(prices.T, np.float32))
        most = min(self._width, max(MAX_EDGES // self._rows, 16))

        def scan(first: int) -> tuple[Ints, Codes, Floats]:
            last = min(first + CHUNK_ROWS, self._rows)
            return _scan(first, last, *self._layout, *costs, window + rounding, most)

        chunks = range(0, self._rows, CHUNK_ROWS)
        if len(chunks) == 1:
            found = [scan(0)]
        else:
            with ThreadPoolExecutor(workers()) as pool:
                found = list(pool.map(scan, chunks))
        counts, outputs, distances = (np.concatenate(part) for part in zip(*found, strict=True))
        slack = 0.0 if most == self._width else rounding + 1e-7 * window
        return Edges(np.concatenate([[0], np.cumsum(counts)]), outputs, distances, slack)


@kernel
def add_column(
    total: Singles, partial: Singles, codes: Codes, code: int, weight: float, row: Floats
) -> None:
    step, own = np.float32(weight), np.int32(code)
    if len(row) == 0:
        for y in range(len(total)):
            total[y] = partial[y] + (step if codes[y] != own else np.float32(0))
    else:
        for y in range(len(total)):
            total[y] = partial[y] + step * np.float32(row[np.uint32(codes[y])])


@kernel
def _add_price(total: Singles, partial: Singles, prices: Singles, feature: np.float32) -> None:
    for y in range(len(total)):
        total[y] = partial[y] + feature * prices[y]


@kernel
def _ration(near: Codes, cost: Singles, best: np.float32, most: int, x: int) -> int:
    """Move the pairs to keep, out of too many, to the front of `near`, and count them."""
    limit = cost[near[0]]
    for y in near:
        limit = max(limit, cost[y])
    count = len(near)
    for _ in range(64):
        if count <= most:
            break
        limit = np.float32(best + 0.75 * (limit - best))
        count = 0
        for y in near:
            count += cost[y] <= limit
    # Exact ties can still be too many. Each input then takes its own comb of them.
    gap = (count + most - 1) // most
    found = seen = 0
    for y in near:
        if cost[y] <= limit:
            if (seen + x) % gap == 0:
                near[found] = y
                found += 1
            seen += 1
    return found


@kernel
def _scan(
    first: int,
    last: int,
    inputs: Codes,
    outputs: Codes,
    weights: Floats,
    tables: Floats,
    offsets: Ints,
    widths: Ints,
    lows: Ints,
    highs: Ints,
    features: Singles,
    prices: Singles,
    window: float,
    most: int,
) -> tuple[Ints, Codes, Floats]:
    columns, width = outputs.shape
    counts = np.zeros(last - first, np.int64)
    kept = np.empty((last - first) * most, np.int32)
    distances = np.empty((last - first) * most)
    partial = np.zeros((columns + 1, width), np.float32)
    costs = np.empty((2, width + STRIDE), np.float32)
    least = np.empty(STRIDE, np.float32)
    near = np.empty(width, np.int32)
    size = 0
    for x in range(first, last):
        low, high = lows[x], highs[x]
        span = high - low
        # Sorted inputs share their first columns, whose distances need not be added again.
        shared = 0
        if x > first and lows[x - 1] == low:
            while shared < columns and inputs[x, shared] == inputs[x - 1, shared]:
                shared += 1
        for j in range(shared, columns):
            at = offsets[j] + inputs[x, j] * widths[j]
            row = tables[at : at + widths[j]]
            add_column(
                partial[j + 1, :span],
                partial[j],
                outputs[j, low:high],
                inputs[x, j],
                weights[j],
                row,
            )
        cost = partial[columns]
        for t in range(len(prices)):
            _add_price(costs[t % 2, :span], cost, prices[t, low:high], features[x, t])
            cost = costs[t % 2]
        cost[span : span + STRIDE] = 1e30
        least[:] = 1e30
        for start in range(0, span, STRIDE):
            piece = cost[start : start + STRIDE]
            for i in range(STRIDE):
                least[i] = min(least[i], piece[i])
        best = least[0]
        for i in range(STRIDE):
            best = min(best, least[i])
        limit = np.float32(best + window)
        found = 0
        for start in range(0, span, STRIDE):
            piece = cost[start : start + STRIDE]
            hits = np.int32(0)
            for i in range(STRIDE):
                hits |= np.int32(piece[i] <= limit)
            if hits:
                for i in range(STRIDE):
                    if piece[i] <= limit:
                        near[found] = start + i
                        found += 1
        if found > most:
            found = _ration(near[:found], cost, best, most, x)
        for i in range(found):
            y = low + near[i]
            exact = 0.0
            for j in range(columns):
                if widths[j] > 0:
                    exact += (
                        weights[j] * tables[offsets[j] + inputs[x, j] * widths[j] + outputs[j, y]]
                    )
                elif inputs[x, j] != outputs[j, y]:
                    exact += weights[j]
            kept[size], distances[size] = y, exact
            size += 1
        counts[x - first] = found
    return counts, kept[:size].copy(), distances[:size].copy()
