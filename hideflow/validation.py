"""Checks a snapshot against its policy with Great Expectations, keeping counts and no cells."""

import os
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel

from hideflow.errors import HideflowError, InputError
from hideflow.policy.protection import Checks, ColumnRule, Protection
from hideflow.sources.cells import as_cells
from hideflow.sources.values import as_text, try_numbers, type_advice


class Finding(BaseModel):
    column: str
    description: str
    success: bool
    bad_rows: int
    first_bad_row: int | None

    @property
    def message(self) -> str:
        demand = f"Column {self.column!r} must {self.description}"
        if not self.bad_rows:
            return f"{demand}."
        return f"{demand}. Rows at fault: {self.bad_rows}, starting with row {self.first_bad_row}."


class Validation(BaseModel):
    rows: int
    findings: list[Finding]

    @property
    def success(self) -> bool:
        return all(finding.success for finding in self.findings)

    @property
    def message(self) -> str:
        """Why the gate is shut; empty when it is open."""
        failed = [finding.message for finding in self.findings if not finding.success]
        return " ".join([*failed, "Correct the data or the policy's checks."]) if failed else ""


@dataclass
class _Demand:
    """One expectation, with the form of the column that it looks at."""

    description: str
    expectation: str
    cells: Any
    arguments: dict[str, Any] = field(default_factory=dict)
    # Set where a failure is bad input and not a gate.
    fix: str | None = None


def validate(table: pa.Table, protection: Protection) -> Validation:
    for name, rule in protection.columns.items():
        if name not in protection.used and (rule.domain is not None or rule.checks != Checks()):
            raise InputError(f"Column {name!r} is dropped unread, so remove its domain and checks.")
    demands = [
        (name, demand) for name in protection.used for demand in _demands(table, name, protection)
    ]
    findings = _evaluate(demands)
    for (_, demand), finding in zip(demands, findings, strict=True):
        if demand.fix and not finding.success:
            raise InputError(f"{finding.message} {demand.fix}")
    return Validation(rows=table.num_rows, findings=findings)


def _demands(table: pa.Table, name: str, protection: Protection) -> Iterator[_Demand]:
    present = name in table.column_names
    if not present and name in protection.optional:
        return
    text = as_text(table[name]).to_pandas() if present else None
    yield _Demand("be in the table", "ExpectColumnToExist", text, fix="Correct the policy.")
    if not present:
        return
    if name == protection.id:
        fix = "Give each record an id of its own, or name another column as id."
        yield _Demand("have an id in every row", "ExpectColumnValuesToNotBeNull", text, fix=fix)
        yield _Demand("have no repeated id", "ExpectColumnValuesToBeUnique", text, fix=fix)

    if name == protection.person:
        fix = "Say whose each record is."
        yield _Demand("have a person in every row", "ExpectColumnValuesToNotBeNull", text, fix=fix)

    rule = protection.rule(name)
    checks = rule.checks
    values: Any = text
    if kind := _ordered_kind(rule):
        values, unreadable = try_numbers(table[name], kind)
        readable = np.where(unreadable, np.nan, 1.0)
        yield _Demand(
            f"hold {kind}s", "ExpectColumnValuesToNotBeNull", readable, fix=type_advice(kind)
        )
    if rule.domain is not None:
        domain = {"value_set": _domain(name, rule)}
        yield _Demand("stay within its domain", "ExpectColumnValuesToBeInSet", values, domain)
    for words, key, limit in (
        ("least", "min_value", checks.min),
        ("most", "max_value", checks.max),
    ):
        if limit is not None:
            number = (limit - date(1970, 1, 1)).days if isinstance(limit, date) else limit
            description = f"be at {words} {str(limit).removesuffix('.0')}"
            yield _Demand(description, "ExpectColumnValuesToBeBetween", values, {key: number})
    if checks.max_missing is not None:
        description = f"be missing in at most {100 * checks.max_missing:g}% of rows"
        mostly = {"mostly": round(1 - checks.max_missing, 12)}
        yield _Demand(description, "ExpectColumnValuesToNotBeNull", text, mostly)
    if checks.pattern is not None:
        regex = {"regex": _whole_cell(name, checks.pattern)}
        yield _Demand("match its pattern", "ExpectColumnValuesToMatchRegex", text, regex)
    if checks.unique:
        yield _Demand("have no repeated value", "ExpectColumnValuesToBeUnique", values)


def _ordered_kind(rule: ColumnRule) -> Literal["number", "date"] | None:
    if rule.kind != "category":
        return rule.kind
    return None if rule.checks.min is None and rule.checks.max is None else "number"


def _domain(name: str, rule: ColumnRule) -> list[Any]:
    listed = [str(value) for value in rule.domain or []]
    if (kind := _ordered_kind(rule)) is None:
        return [*listed, *as_cells(listed)]  # a frame's cells are not tidied
    numbers, unreadable = try_numbers(pa.array(listed, pa.string()), kind)
    if unreadable.any():
        raise InputError(f"Fix the policy: columns.{name}.domain should list only {kind}s.")
    return list(numbers.tolist())


def _whole_cell(name: str, pattern: str) -> str:
    try:
        return re.compile(rf"\A(?:{re.compile(pattern).pattern})\Z").pattern
    except re.error as error:
        raise InputError(
            f"Fix the policy: columns.{name}.checks.pattern is not a usable regular expression "
            f"({error.msg})."
        ) from None


def _evaluate(demands: list[tuple[str, _Demand]]) -> list[Finding]:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    with warnings.catch_warnings(action="ignore"):
        import great_expectations as gx
        from great_expectations.data_context.types.base import ProgressBarsConfig

        context = gx.get_context(mode="ephemeral")
        context.variables.progress_bars = ProgressBarsConfig(globally=False)
        # Each expectation has a numbered column, so no user's name is read as GX syntax.
        cells = {str(i): d.cells for i, (_, d) in enumerate(demands) if d.cells is not None}
        batch = (
            context.data_sources.add_pandas("snapshot")
            .add_dataframe_asset("snapshot")
            .add_batch_definition_whole_dataframe("snapshot")
            .get_batch({"dataframe": pd.DataFrame(cells, copy=False)})
        )
        expectations = [
            getattr(gx.expectations, demand.expectation)(column=str(i), **demand.arguments)
            for i, (_, demand) in enumerate(demands)
        ]
        outcome = batch.validate(
            gx.ExpectationSuite("policy", expectations),
            result_format={"result_format": "SUMMARY", "partial_unexpected_count": 1},
        )
    by_column = {
        result.expectation_config.kwargs["column"]: result
        for result in outcome.results
        if result.expectation_config
    }
    return [_finding(name, demand, by_column[str(i)]) for i, (name, demand) in enumerate(demands)]


def _finding(name: str, demand: _Demand, result: Any) -> Finding:
    if result.exception_info.get("raised_exception", True):
        raise HideflowError(f"The check that column {name!r} must {demand.description} crashed.")
    bad = result.result.get("partial_unexpected_index_list")
    return Finding(
        column=name,
        description=demand.description,
        success=bool(result.success),
        bad_rows=result.result.get("unexpected_count") or 0,
        first_bad_row=bad[0] + 1 if bad else None,
    )
