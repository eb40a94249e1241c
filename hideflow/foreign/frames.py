"""Auditing a release that is in memory."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from hideflow.foreign.tables import Roles, audit_table
from hideflow.foreign.verdict import Audited, Limits, conclude
from hideflow.policy.parsing import parse
from hideflow.table.frames import as_names, as_table


def audit_release(
    original: pd.DataFrame,
    released: pd.DataFrame,
    *,
    private: Sequence[str],
    id: str | None = None,
    person: str | None = None,
    ignore: Sequence[str] = (),
    pseudonyms: Sequence[str] = (),
    columns: Mapping[str, Mapping[str, Any]] | None = None,
    **limits: float,
) -> Audited:
    """Attack a release made by any tool. Rows are matched by `id`, or else by position.

    The limits are `leakage`, `distortion`, `reconstruction`, `group`, `isolated` and `linked`.
    The result's `passed` says whether all that were given are met.
    """
    stated = parse(Limits, limits)
    roles = Roles(as_names(private), id, person, as_names(ignore), as_names(pseudonyms))
    sections = {"columns": columns or {}, "isolation": stated.isolation}
    return conclude(audit_table(as_table(original), as_table(released), roles, sections), stated)
