"""Auditing a release from its files, with the command line's options over a policy's."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from hideflow.errors import InputError
from hideflow.foreign.rules import audit_rules
from hideflow.foreign.tables import Roles, audit_table
from hideflow.foreign.verdict import Audited, Limits, conclude
from hideflow.guarantee import Check
from hideflow.policy.file import Policy, load_policy
from hideflow.policy.location import refuse_address
from hideflow.policy.parsing import parse
from hideflow.policy.reading import ReadOptions
from hideflow.report.page import audit_page
from hideflow.sources import baskets
from hideflow.sources.proposal import propose
from hideflow.sources.table import read_table
from hideflow.sources.values import as_text
from hideflow.workspace import durable


def audit_files(
    original: Path, released: Path, options: ReadOptions, given: Mapping[str, Any], report: Path
) -> Audited:
    refuse_address(original)
    refuse_address(released)
    if report.resolve() in (original.resolve(), released.resolve()):
        raise InputError("--report would overwrite one of the tables. Name another file.")
    policy = load_policy(given["policy"]) if "policy" in given else None
    sections: dict[str, Any] = {}
    if policy:
        sections = policy.model_dump(include={"columns", "rules", "utility"}, exclude_unset=True)
        limits = policy.isolation.model_dump() | {"reconstruction": policy.noise.reconstruction}
        limits |= policy.budget.model_dump(include={"leakage", "distortion"})
        given = {**policy.model_dump(include={"private", "id", "person"}), **limits, **given}
    if not given.get("private") and not (policy and policy.rules):
        raise InputError("Name the columns to keep secret, with --private COL...")
    stated = parse(Limits, {key: given[key] for key in Limits.model_fields if key in given})
    roles = Roles(
        **{field.name: given[field.name] for field in fields(Roles) if field.name in given}
    )

    if policy and options == ReadOptions():
        options = policy.read
    # The other tool wrote its file in a layout of its own.
    theirs = ReadOptions(missing=options.missing)
    if policy and policy.has_baskets:
        sides = _baskets(original, options, policy), _baskets(released, theirs, policy)
        examined = audit_rules(*sides, _only_rules(policy, stated))
    elif policy and not roles.private:
        sides = read_table(original, options), read_table(released, theirs)
        examined = audit_rules(*sides, _only_rules(policy, stated))
    else:
        before = _respelt(read_table(original, options), options, marks_are_missing=True)
        after = _respelt(read_table(released, theirs), theirs, marks_are_missing=False)
        examined = audit_table(before, after, roles, sections | {"isolation": stated.isolation})
    if policy:
        examined.audit.checks += _unchecked(policy)
    audited = conclude(examined, stated)
    page = audit_page(
        released.name,
        audited.audit,
        audited.decision,
        examined.notes,
        examined.job,
        examined.shown,
        stated.budget,
    )
    durable.write(report, page.encode())
    return audited


def _unchecked(policy: Policy) -> list[Check]:
    """A limit that only a run can check must not pass in silence."""
    limits = {
        "budget.correlation": policy.budget.correlation is not None,
        "mapping.caps": policy.mapping.caps,
        "mapping.known": policy.mapping.known,
        "[funnel]": policy.funnel.least_bits(1),
        "[patterns]": policy.patterns,
    }
    reason = "Only a run can check the policy's {}. Remove it to audit the rest."
    return [
        Check(name=key, verdict="inconclusive", reason=reason.format(key))
        for key, stated in limits.items()
        if stated
    ]


def _only_rules(policy: Policy, stated: Limits) -> Policy:
    if stated != Limits():
        raise InputError("Only [rules] can be checked here. Other limits need a table's --private.")
    return policy


def _baskets(path: Path, options: ReadOptions, policy: Policy) -> pa.Table:
    if policy.id and policy.rules:
        pairs = read_table(path, options)
        if not {policy.id, policy.rules.item} <= {*pairs.column_names}:
            raise InputError(
                f"{path.name} needs the columns {policy.id!r} and {policy.rules.item!r}."
            )
        return baskets.group_pairs(pairs, policy.id, policy.rules.item)
    return baskets.read_lines(path, policy.read.delimiter, options.encoding, options.missing or ())


def _respelt(table: pa.Table, options: ReadOptions, *, marks_are_missing: bool) -> pa.Table:
    """With numbers and dates in one spelling. In a release, a mark such as * can tell something."""
    columns = {name: as_text(table[name]) for name in table.column_names}
    for name, found in propose(table, options).items():
        # Cells that fit several readings stay as they are, which the attackers can read as well.
        if found.canonical is not None and "drop_times" not in found.read:
            written = [] if marks_are_missing else [columns[name]]
            columns[name] = pc.coalesce(found.canonical, *written)
    return pa.table(columns)
