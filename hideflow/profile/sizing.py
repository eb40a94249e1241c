"""Choosing bins, columns and a budget that a table of this size can bear."""

import numpy as np

from hideflow.arrays import Ints
from hideflow.information import NATS_PER_BIT, entropy
from hideflow.policy.wide import WIDE_COLUMNS
from hideflow.table.column import Column
from hideflow.table.tally import distinct_rows

BUDGETS = (0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)
# Well under the solver's limit: its time grows with the square, and sparse rows must change more.
COMFORTABLE_ROWS = 30_000
# In nats times people: what the margin takes for each fitted effect, and the audit for itself.
DOUBT_PER_EFFECT = 0.8
DOUBT_OF_AUDIT = 30
MAPPED_VALUES = 300


def joined(columns: list[Column]) -> Ints:
    return distinct_rows(np.column_stack([column.codes for column in columns]))[1]


def secrets(private: list[Column]) -> list[Ints]:
    """The labels of each private column, and of their combination."""
    return [column.codes for column in private] + [joined(private)] * (len(private) > 1)


def most_distinct_rows(private: list[Column]) -> int:
    """A run's work grows with the private values too. A partly missing column counts twice."""
    values = sum(int(labels.max()) + 1 for labels in secrets(private))
    values += sum(column.size - 1 for column in private if column.cells.null_count)
    return int(round(COMFORTABLE_ROWS * (2 / values) ** 0.5, -3))


def fitting(public: list[Column], limit: int) -> list[Column]:
    """In order, each column that the distinct rows still have room for."""
    chosen, symbols = [], np.zeros(len(public[0].codes), np.int64)
    for column in public:
        distinct, inverse = np.unique(symbols * column.size + column.codes, return_inverse=True)
        if len(distinct) <= limit:
            chosen.append(column)
            symbols = inverse
    return chosen


def least_budget(public: list[Column], private: list[Column], people: int) -> float:
    """About the lowest leakage that a run could vouch for. It is a rule of thumb."""
    sizes = sorted(column.size for column in public)
    if len(sizes) > WIDE_COLUMNS:  # only some are mapped, and their rare values change the most
        sizes = [min(size, MAPPED_VALUES) for size in sizes[-WIDE_COLUMNS:]]
    effects = sum(sizes) - len(sizes)
    return max(
        (DOUBT_PER_EFFECT * effects * int(labels.max()) + DOUBT_OF_AUDIT)
        / (people * entropy(np.bincount(labels) / len(labels)) * NATS_PER_BIT)
        for labels in secrets(private)
    )


def rounded_budget(least: float) -> float:
    return next((budget for budget in BUDGETS if budget >= least), BUDGETS[-1])
