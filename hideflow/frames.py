"""Protecting a data frame in memory, with the same solver, audit and gate as a run."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
import pyarrow as pa

from hideflow.arrays import Ints, SparseMatrix, as_sparse
from hideflow.attacks.results import Audit
from hideflow.errors import BlockedError, InputError
from hideflow.gate import Attempt, seek
from hideflow.guarantee import Guarantee
from hideflow.measured import as_audited
from hideflow.mechanisms.interface import Plan
from hideflow.mechanisms.regime import choose_regime
from hideflow.mechanisms.registry import mechanism_for
from hideflow.mechanisms.review import review
from hideflow.policy.budget import Aim
from hideflow.policy.columns import ColumnRule
from hideflow.policy.parsing import parse
from hideflow.policy.protection import Protection
from hideflow.policy.roles import check_roles
from hideflow.report.summary import summarize
from hideflow.sources.reference import wanted_of_reference
from hideflow.table.frames import as_frame, as_names, as_table, check_names, typed_rules
from hideflow.table.job import Job
from hideflow.table.shipping import ship

KEY_BYTES = 32


@dataclass(frozen=True, repr=False)
class Protected:
    """Share `data` alone: `source_rows`, `mapping` and `tuples` would undo the protection."""

    data: pd.DataFrame
    guarantee: Guarantee
    audit: Audit
    summary: str
    source_rows: Ints  # the position in the frame of each released row
    mapping: "SparseMatrix | None"  # P(y|x), with a row and a column for each row of `tuples`
    tuples: pd.DataFrame | None

    def __repr__(self) -> str:
        return self.summary


def protect(
    frame: pd.DataFrame,
    *,
    private: Sequence[str] = (),
    leakage: float | None = None,
    distortion: float | None = None,
    correlation: float | None = None,
    public: Sequence[str] | None = None,
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
    id: str | None = None,
    person: str | None = None,
    release_id: bool | Literal["pseudonym"] = False,
    columns: Mapping[str, Mapping[str, Any]] | None = None,
    histograms: bool = True,
    solver: Literal["auto", "dual", "descent", "cvxpy"] = "auto",
    reference: pd.DataFrame | None = None,
    key: bytes | None = None,
    **sections: Any,
) -> Protected:
    """Release the frame with the least change that keeps the private columns within budget.

    The arguments are a policy's keys, such as `mechanism`, and its sections as dictionaries.
    Without `public`, every column with no other role is public. Dates, and numbers with over 20
    values, are binned unless `columns` gives a type; categorical columns and private whole numbers
    never are. A `reference` sample holds the private columns, where the frame does not.

    Each call draws afresh unless it has the same `key` (32 secret bytes), rows in the same order,
    arguments and version. Never share two draws of the same records: together they tell far more.

    Raises InputError for bad input or an impossible budget, and BlockedError when no attempt
    passes the audit.
    """
    if key is not None and not (isinstance(key, bytes) and len(key) >= KEY_BYTES):
        raise InputError(f"key must be at least {KEY_BYTES} bytes, as from secrets.token_bytes().")
    check_names(frame)
    private, keep, drop = map(as_names, (private, keep, drop))
    if public is None and reference is None and (absent := [n for n in private if n not in frame]):
        # Were it misspelt, the real column would have no other role, and so be released.
        raise InputError(
            f"private names column {absent[0]!r}, which the frame lacks. Correct it; or, if it is "
            "meant to be absent, list the columns to release in public."
        )
    taken = {*private, *keep, *drop, id, person}
    settings = {
        "private": private,
        "public": [c for c in frame.columns if c not in taken]
        if public is None
        else as_names(public),
        "keep": keep,
        "drop": drop,
        "id": id,
        "person": person,
        "release_id": release_id,
        "budget": {"leakage": leakage, "distortion": distortion, "correlation": correlation},
        "columns": dict(columns or {}),
        "mapping": {"histograms": histograms, "solver": solver} | sections.pop("mapping", {}),
        "reference": None if reference is None else {"source": "reference"},
    } | sections
    protection = parse(Protection, settings)
    check_roles(protection, list(frame.columns))
    cells = as_table(frame[[name for name in protection.used if name in frame]])
    protection = parse(Protection, settings | {"columns": typed_rules(frame, cells, protection)})
    _validate(cells, protection)
    if reference is not None:
        protection = _with_reference(protection, reference)

    job = Job.first(cells, protection, key or secrets.token_bytes(KEY_BYTES))
    chosen = mechanism_for(protection, choose_regime(protection, cells))
    estimated = chosen.estimate(cells, protection)

    def attempt(aim: Aim) -> Attempt[tuple[Plan, pa.Table]]:
        plan = chosen.solve(job, estimated, aim)
        shipped = ship(job, chosen.draw(job, plan.arrays).cells)
        return Attempt((plan, shipped), plan.projected, review(chosen, job, shipped, plan.arrays))

    last, decisions = seek(attempt, protection.budget)
    if decisions[-1].verdict != "pass":
        raise BlockedError(decisions[-1].reason)
    plan, shipped = last.candidate
    guarantee = as_audited(plan.guarantee, last.audit)
    summary = "\n".join(summarize(guarantee, last.audit, decisions))
    return Protected(
        as_frame(shipped, frame),
        guarantee,
        last.audit,
        summary,
        job.noise.order(),
        as_sparse(plan.arrays) if chosen.maps_tuples else None,
        job.table.listing().to_pandas() if chosen.maps_tuples else None,
    )


def _with_reference(protection: Protection, frame: pd.DataFrame) -> Protection:
    assert protection.reference is not None
    check_names(frame)
    check_roles(wanted_of_reference(protection), list(frame.columns))
    cells = as_table(frame[[name for name in protection.used if name in frame]])
    typed = typed_rules(frame, cells, protection)
    rules = {name: parse(ColumnRule, typed[name]) for name in protection.private}
    held = protection.reference.holding(cells, protection.reference.source)
    return protection.model_copy(update={"reference": held, "columns": protection.columns | rules})


def _validate(cells: pa.Table, protection: Protection) -> None:
    """Great Expectations takes seconds to load, so it runs only when there is a check to make."""
    rules = protection.columns.values()
    if protection.identifiers or any(
        rule.model_fields_set & {"checks", "domain"} for rule in rules
    ):
        from hideflow.validation import validate

        outcome = validate(cells, protection)
        if not outcome.success:
            raise BlockedError(outcome.message)
