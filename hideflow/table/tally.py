"""Counting and numbering rows of small integers, in time that is linear where it can be."""

from collections.abc import Iterable

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.sources.coded import Indices, batches

DENSE_KEYS = 1 << 12  # up to this many, or twice the rows, a table of all keys beats a sort
CACHED_KEYS = 1 << 20  # and up to this many distinct ones, if they recur, a search beats a sort


def distinct_rows(codes: Indices) -> tuple[Ints, Ints]:
    """As `np.unique(codes, axis=0, return_inverse=True)`, many times faster."""
    symbols = number_rows(codes.T, len(codes))
    return codes[first_rows(symbols)].astype(np.int64), symbols


def distinct_among(columns: list[Indices]) -> tuple[Ints, Ints]:
    """As `distinct_rows` of these columns side by side."""
    symbols = number_rows(columns, len(columns[0]))
    first = first_rows(symbols)
    return np.stack([column[first] for column in columns], axis=1, dtype=np.int64), symbols


def number_rows(columns: Iterable[Indices], rows: int) -> Ints:
    """Each row's rank among the distinct ones."""
    keys, span, dense = np.zeros(rows, np.int64), 1, max(2 * rows, DENSE_KEYS)
    for column in columns:
        low = int(column.min(initial=0))
        size = int(column.max(initial=0)) - low + 1
        if span <= dense < span * size or span * size > 2**62:
            keys, span = _ranks(keys, span, dense)
        keys *= size
        keys += column
        if low:
            keys -= low
        span *= size
    return _ranks(keys, span, dense)[0]


def first_rows(codes: Indices, size: int | None = None) -> Ints:
    """The first row that has each code; where none has, the number of rows."""
    first = np.full(int(codes.max(initial=-1)) + 1 if size is None else size, len(codes))
    for rows in batches(len(codes)):
        np.minimum.at(first, codes[rows], np.arange(rows.start, rows.stop))
    return first


def count_pairs(rows: Indices, columns: Indices, shape: tuple[int, int]) -> Floats:
    keys = rows * np.int64(shape[1])
    keys += columns
    return np.bincount(keys, minlength=shape[0] * shape[1]).reshape(shape).astype(float)


def _ranks(keys: Ints, span: int, dense: int) -> tuple[Ints, int]:
    """Which replace the keys, and how many there are."""
    if span > dense:
        ordered = np.sort(keys)
        distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
        del ordered
        if len(distinct) > min(CACHED_KEYS, len(keys) // 8):
            return np.unique(keys, return_inverse=True)[1], len(distinct)
        for rows in batches(len(keys)):
            keys[rows] = np.searchsorted(distinct, keys[rows])
        return keys, len(distinct)
    used = np.zeros(span, bool)
    used[keys] = True
    below = np.cumsum(used, dtype=np.int32)
    below -= 1
    for rows in batches(len(keys)):
        keys[rows] = below[keys[rows]]
    return keys, int(below[-1]) + 1
