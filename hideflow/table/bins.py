"""Cutting numbers and dates into bins."""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise

import numpy as np

from hideflow.arrays import Floats, Ints
from hideflow.policy.columns import EPOCH


def as_floats(marks: Sequence[float | date]) -> Floats:
    """A policy's numbers or dates, on the scale of the column's values."""
    return np.array([(m - EPOCH).days if isinstance(m, date) else m for m in marks], float)


def equal_count_edges(values: Floats, bins: int, rows: Ints | None = None) -> Floats:
    """The lowest value of each bin but the first. `rows` counts those that have each value.

    Each bin takes an equal share of the rows that are left, so that a value which most rows
    have, such as 0, costs one bin and not most of them.
    """
    distinct, places = np.unique(values, return_inverse=True)
    counts = np.bincount(places, rows)
    if len(distinct) <= bins:
        return distinct[1:]
    below = np.concatenate([[0], np.cumsum(counts)])
    start, cuts = 0, []
    for left in range(bins, 1, -1):
        wanted = below[start] + (below[-1] - below[start]) / left
        start += 1 + int(np.argmin(np.abs(below[start + 1 :] - wanted)))
        if start == len(distinct):
            break
        cuts.append(start)
    return distinct[cuts]


def spell(value: float, kind: str) -> str:
    if kind == "date":
        return (EPOCH + timedelta(days=value)).isoformat()
    return np.format_float_positional(value, trim="-")


def bin_labels(edges: Floats, kind: str) -> list[str]:
    marks = [spell(edge, kind) for edge in edges]
    if not marks:
        return ["any"]
    under, upward = ("before", "or later") if kind == "date" else ("under", "or more")
    inner = [f"{low} to {under} {high}" for low, high in pairwise(marks)]
    return [f"{under} {marks[0]}", *inner, f"{marks[-1]} {upward}"]
