"""Checks a snapshot against its policy with Great Expectations, keeping counts and no cells."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from datetime import date
from functools import partial
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from hideflow.errors import InputError
from hideflow.expectations import EXISTS, NOT_NULL, UNIQUE, Demand, evaluate
from hideflow.policy.columns import Checks, ColumnRule
from hideflow.policy.protection import Protection
from hideflow.sources.cells import as_cells
from hideflow.sources.labels import BATCH_ROWS, encode, relabel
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


def validate(table: pa.Table, protection: Protection) -> Validation:
    for name, rule in protection.columns.items():
        if name not in protection.used and (rule.domain is not None or rule.checks != Checks()):
            raise InputError(f"Column {name!r} is dropped unread, so remove its domain and checks.")
    demands = (demand for name in protection.used for demand in _demands(table, name, protection))
    findings = []
    for demand, tally in evaluate(demands, table.num_rows):
        finding = Finding(column=demand.column, description=demand.description, **asdict(tally))
        if demand.fix and not finding.success:
            raise InputError(f"{finding.message} {demand.fix}")
        findings.append(finding)
    return Validation(rows=table.num_rows, findings=findings)


def _demands(table: pa.Table, name: str, protection: Protection) -> Iterator[Demand]:
    demand = partial(Demand, name)
    if name not in table.column_names:
        if name not in protection.optional:
            yield demand("be in the table", EXISTS, None, fix="Correct the policy.")
        return
    cells = encode(table[name])
    text = relabel(cells, as_text(cells.dictionary))
    yield demand("be in the table", EXISTS, text, fix="Correct the policy.")
    if name == protection.id:
        fix = "Give each record an id of its own, or name another column as id."
        yield demand("have an id in every row", NOT_NULL, text, fix=fix)
        yield demand("have no repeated id", UNIQUE, text, fix=fix)

    if name == protection.person:
        yield demand("have a person in every row", NOT_NULL, text, fix="Say whose each record is.")

    rule = protection.rule(name)
    checks, values = rule.checks, text
    if kind := _ordered_kind(rule):
        numbers = _numbers(text.dictionary, kind)
        values = relabel(text, numbers)
        # A missing cell passes, and so takes the place of a last, readable label.
        readable = pa.concat_arrays([numbers, pa.array([0.0])])
        filled = pa.DictionaryArray.from_arrays(text.indices.fill_null(len(numbers)), readable)
        yield demand(f"hold {kind}s", NOT_NULL, filled, fix=type_advice(kind))
    if rule.domain is not None:
        domain = {"value_set": _domain(name, rule)}
        yield demand("stay within its domain", "ExpectColumnValuesToBeInSet", values, domain)
    for words, key, limit in (
        ("least", "min_value", checks.min),
        ("most", "max_value", checks.max),
    ):
        if limit is not None:
            number = (limit - date(1970, 1, 1)).days if isinstance(limit, date) else limit
            description = f"be at {words} {str(limit).removesuffix('.0')}"
            yield demand(description, "ExpectColumnValuesToBeBetween", values, {key: number})
    if checks.max_missing is not None:
        description = f"be missing in at most {100 * checks.max_missing:g}% of rows"
        mostly = {"mostly": round(1 - checks.max_missing, 12)}
        yield demand(description, NOT_NULL, text, mostly)
    if checks.pattern is not None:
        regex = {"regex": _whole_cell(name, checks.pattern)}
        yield demand("match its pattern", "ExpectColumnValuesToMatchRegex", text, regex)
    if checks.unique:
        yield demand("have no repeated value", UNIQUE, values)


def _numbers(labels: pa.Array, kind: Literal["number", "date"]) -> pa.Array:
    """Null where a label is not of this kind."""
    starts = range(0, max(len(labels), 1), BATCH_ROWS)
    numbers = np.concatenate([try_numbers(labels[at : at + BATCH_ROWS], kind)[0] for at in starts])
    return pa.array(numbers + 0.0, mask=~np.isfinite(numbers))  # adding zero makes -0 equal 0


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
