"""Running checks through Great Expectations, in bounded batches, keeping counts and no cells."""

import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.errors import HideflowError
from hideflow.garbage import without_collection
from hideflow.sources.database import may_repeat
from hideflow.sources.labels import BATCH_ROWS, decode, rows_with

EXISTS = "ExpectColumnToExist"
NOT_NULL = "ExpectColumnValuesToNotBeNull"
UNIQUE = "ExpectColumnValuesToBeUnique"
SCREENED_FROM = 100_000  # rows; below that, one call for all checks is quicker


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
    """A large table is checked one demand at a time, so that few columns are held at once."""
    checker = _Checker()
    if rows < SCREENED_FROM:
        yield from checker.run({demand: _cells(demand, 0, rows) for demand in demands}).items()
    else:
        yield from ((demand, _of_large_table(checker, demand, rows)) for demand in demands)


def _of_large_table(checker: "_Checker", demand: Demand, rows: int) -> Tally:
    """A column's distinct values come first, and its rows only if one of them fails."""
    if demand.expectation == EXISTS:
        return checker.one(demand, _cells(demand, 0, 0))
    if demand.expectation == UNIQUE:
        return _of_repeats(checker, demand)
    if all(checker.one(demand, values).bad_rows == 0 for values in _values(demand)):
        return Tally()
    return _of_each_row(checker, demand, rows)


def _cells(demand: Demand, start: int, count: int) -> pa.Array | None:
    if demand.cells is None:
        return None
    cells = decode(demand.cells.slice(start, count))
    return _presence(cells) if demand.expectation == NOT_NULL else cells


def _presence(cells: pa.Array) -> pa.Array:
    """Great Expectations hashes each batch, which takes ten times as long for text."""
    return pc.if_else(cells.is_valid(), pa.scalar(0, pa.float32()), None)


def _values(demand: Demand) -> Iterator[pa.Array]:
    assert demand.cells is not None
    labels = demand.cells.dictionary
    if demand.expectation == NOT_NULL:  # it tells only two values apart
        labels = _presence(labels).unique()
    yield from (labels.slice(start, BATCH_ROWS) for start in range(0, len(labels), BATCH_ROWS))
    if demand.cells.null_count:
        yield pa.nulls(1, labels.type)


def _of_each_row(checker: "_Checker", demand: Demand, rows: int) -> Tally:
    total = Tally()
    for start in range(0, rows, BATCH_ROWS):
        tally = checker.one(demand, _cells(demand, start, BATCH_ROWS))
        total.bad_rows += tally.bad_rows
        if tally.first_bad_row and not total.first_bad_row:
            total.first_bad_row = start + tally.first_bad_row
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
    tally = checker.one(demand, codes.take(column.indices.take(rows)))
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

    def one(self, demand: Demand, cells: pa.Array | None) -> Tally:
        return self.run({demand: cells})[demand]

    def run(self, cells: dict[Demand, pa.Array | None]) -> dict[Demand, Tally]:
        # Each expectation has a numbered column, so no user's name is read as GX syntax.
        named = {str(number): demand for number, demand in enumerate(cells)}
        columns = {n: c.to_pandas() for n, d in named.items() if (c := cells[d]) is not None}
        batch = self._batches.get_batch({"dataframe": pd.DataFrame(columns, copy=False)})
        expectations = [
            getattr(self._gx.expectations, demand.expectation)(column=name, **demand.arguments)
            for name, demand in named.items()
        ]
        with warnings.catch_warnings(action="ignore"):
            outcome = batch.validate(
                self._gx.ExpectationSuite("policy", expectations),
                result_format={"result_format": "SUMMARY", "partial_unexpected_count": 1},
            )
        by_column = {
            result.expectation_config.kwargs["column"]: result
            for result in outcome.results
            if result.expectation_config
        }
        return {demand: _tally(demand, by_column[name]) for name, demand in named.items()}


def _tally(demand: Demand, result: Any) -> Tally:
    if result.exception_info.get("raised_exception", True):
        raise HideflowError(
            f"The check that column {demand.column!r} must {demand.description} crashed."
        )
    bad = result.result.get("partial_unexpected_index_list")
    count = result.result.get("unexpected_count") or 0
    return Tally(bool(result.success), count, bad[0] + 1 if bad else None)
