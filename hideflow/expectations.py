"""Running checks through Great Expectations, in bounded batches, keeping counts and no cells."""

import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.errors import HideflowError
from hideflow.garbage import without_collection
from hideflow.sources.coded import batches
from hideflow.sources.database import may_repeat
from hideflow.sources.labels import BATCH_ROWS, decode, rows_with, whole

EXISTS = "ExpectColumnToExist"
NOT_NULL = "ExpectColumnValuesToNotBeNull"
UNIQUE = "ExpectColumnValuesToBeUnique"
HELD_CELLS = 1 << 23  # of the columns that wait for their checks


@dataclass(eq=False)
class Demand:
    """One expectation, with the form of the column that it looks at."""

    column: str
    description: str
    expectation: str
    cells: pa.DictionaryArray | None
    arguments: dict[str, Any] = field(default_factory=dict)
    fix: str | None = None  # set where a failure is bad input and not a gate


@dataclass
class Tally:
    success: bool = True
    bad_rows: int = 0
    first_bad_row: int | None = None


def evaluate(demands: Iterable[Demand], rows: int) -> Iterator[tuple[Demand, Tally]]:
    """In order. Demands that are alike share their calls, which take milliseconds each."""
    checker, pending = _Checker(), iter(demands)
    while held := list(islice(pending, max(HELD_CELLS // max(rows, 1), 1))):
        alike: dict[object, list[Demand]] = {}
        for demand in held:
            alike.setdefault(_likeness(demand), []).append(demand)
        tallies = dict(pair for group in alike.values() for pair in _judged(checker, group, rows))
        yield from ((demand, tallies[demand]) for demand in held)


def _likeness(demand: Demand) -> object:
    if demand.cells is None or demand.expectation == UNIQUE:
        return demand
    return demand.expectation, repr(demand.arguments)


def _judged(checker: "_Checker", alike: list[Demand], rows: int) -> Iterator[tuple[Demand, Tally]]:
    """The columns' distinct values come first, and a column's rows only if one of its own fails."""
    first = alike[0]
    if first.expectation == EXISTS:
        tally = checker.run(first, None if first.cells is None else pa.array([], pa.string()))
        yield from ((demand, tally) for demand in alike)
    elif first.expectation == UNIQUE:
        yield first, _of_repeats(checker, first)
    elif not any(checker.run(first, values).bad_rows for values in _pooled(alike)):
        yield from ((demand, Tally()) for demand in alike)
    elif half := len(alike) // 2:
        yield from _judged(checker, alike[:half], rows)
        yield from _judged(checker, alike[half:], rows)
    else:
        yield first, _of_each_row(checker, first, rows)


def _pooled(alike: list[Demand]) -> Iterator[pa.Array]:
    values = pa.chunked_array([values for demand in alike for values in _values(demand)])
    return (whole(values[part]) for part in batches(len(values), BATCH_ROWS))


def _values(demand: Demand) -> list[pa.Array]:
    assert demand.cells is not None
    labels = demand.cells.dictionary
    if demand.expectation == NOT_NULL:  # it tells only two values apart
        labels = _presence(labels).unique()
    return [labels, pa.nulls(min(demand.cells.null_count, 1), labels.type)]


def _presence(cells: pa.Array) -> pa.Array:
    """Great Expectations hashes each batch, which takes ten times as long for text."""
    return pc.if_else(cells.is_valid(), pa.scalar(0, pa.float32()), None)


def _of_each_row(checker: "_Checker", demand: Demand, rows: int) -> Tally:
    assert demand.cells is not None
    total = Tally()
    for part in batches(rows, BATCH_ROWS):
        cells = decode(demand.cells[part])
        tally = checker.run(demand, _presence(cells) if demand.expectation == NOT_NULL else cells)
        total.bad_rows += tally.bad_rows
        if tally.first_bad_row and not total.first_bad_row:
            total.first_bad_row = part.start + tally.first_bad_row
    if total.bad_rows:
        total.success = (rows - total.bad_rows) / rows >= demand.arguments.get("mostly", 1)
    return total


def _of_repeats(checker: "_Checker", demand: Demand) -> Tally:
    """No batch can judge these, so all rows that may repeat go at once, as whole numbers."""
    column = demand.cells
    assert column is not None
    # A row is set aside only if it alone has its label, and no other label has that label's hash.
    doubtful = may_repeat(column.dictionary)
    doubtful = pa.array(
        doubtful | (np.bincount(column.indices.drop_null(), minlength=len(doubtful)) > 1)
    )
    codes = pc.index_in(column.dictionary, column.dictionary.filter(doubtful))
    rows = np.flatnonzero(rows_with(column, doubtful))
    tally = checker.run(demand, codes.take(column.indices.take(rows)))
    if tally.first_bad_row:
        tally.first_bad_row = int(rows[tally.first_bad_row - 1]) + 1
    return tally


def load_library() -> Any:
    """It takes over a second, which a run served from the cache need not spend."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    with warnings.catch_warnings(action="ignore"), without_collection():
        import great_expectations
    return great_expectations


class _Checker:
    def __init__(self) -> None:
        gx = load_library()
        with warnings.catch_warnings(action="ignore"):
            from great_expectations.data_context.types.base import ProgressBarsConfig

            context = gx.get_context(mode="ephemeral")
        context.variables.progress_bars = ProgressBarsConfig(globally=False)
        self._gx = gx
        self._batches = (
            context.data_sources.add_pandas("snapshot")
            .add_dataframe_asset("snapshot")
            .add_batch_definition_whole_dataframe("snapshot")
        )

    def run(self, demand: Demand, cells: pa.Array | None) -> Tally:
        # The column has a name of ours, so no user's name is read as GX syntax.
        frame = pd.DataFrame({} if cells is None else {"cells": cells.to_pandas()}, copy=False)
        expect = getattr(self._gx.expectations, demand.expectation)
        with warnings.catch_warnings(action="ignore"):
            result = self._batches.get_batch({"dataframe": frame}).validate(
                expect(column="cells", **demand.arguments),
                result_format={"result_format": "SUMMARY", "partial_unexpected_count": 1},
            )
        return _tally(demand, result)


def _tally(demand: Demand, result: Any) -> Tally:
    if result.exception_info.get("raised_exception", True):
        raise HideflowError(
            f"The check that column {demand.column!r} must {demand.description} crashed."
        )
    bad = result.result.get("partial_unexpected_index_list")
    count = result.result.get("unexpected_count") or 0
    return Tally(bool(result.success), count, bad[0] + 1 if bad else None)
