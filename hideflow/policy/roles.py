"""The check that a policy and a table name the same columns."""

from collections.abc import Sequence

from hideflow.errors import InputError
from hideflow.policy.parsing import nearest
from hideflow.policy.protection import Protection


def check_roles(protection: Protection, column_names: Sequence[str]) -> None:
    named = [*protection.used, *protection.drop]
    if not {name.casefold() for name in named} & {name.casefold() for name in column_names}:
        # This "header" may be a row of data, so none of it is quoted.
        raise InputError(
            f"The table has none of the policy's columns, such as {named[0]!r}. Its first row "
            "must hold the column names; for a CSV file, check [read] delimiter and encoding too."
        )
    positions: dict[str, int] = {}
    for position, name in enumerate(column_names, start=1):
        if positions.setdefault(name, position) != position:
            raise InputError(
                f"Columns {positions[name]} and {position} have the same name. "
                "Rename or remove one of them."
            )
    unassigned = [name for name in column_names if name not in named]
    for name in named:
        if name not in positions:
            suggestion = nearest(name, unassigned)
            fix = f"Did you mean {suggestion!r}?" if suggestion else "Correct or remove it."
            raise InputError(f"The policy names column {name!r}, which the table lacks. {fix}")
    if "" in unassigned:
        raise InputError(f"Column {positions['']} has no name. Name it or remove it.")
    if unassigned:
        raise InputError(
            f"These columns have no role: {', '.join(map(repr, unassigned))}. "
            "List each under private, public, keep or drop."
        )
