"""Matching a table's columns to those that a policy names."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel

from hideflow.errors import InputError
from hideflow.policy.parsing import nearest
from hideflow.policy.protection import Protection
from hideflow.text import fold

HEADER_ADVICE = (
    "If the file has no header, list its columns in [read] names. Otherwise, check the policy's "
    "names, and [read] header, delimiter and encoding."
)


class Wanted(BaseModel):
    """All that reading a table needs of a policy, so that other changes do not repeat it."""

    used: list[str]
    drop: list[str]
    optional: list[str]
    kinds: dict[str, Literal["category", "number", "date"]]  # where the policy says or implies one
    presumed: list[str]  # numbers, if their cells mostly are
    id: str | None
    person: str | None
    typed: bool  # the release's format holds types
    item: str | None  # set for baskets: the column of items, if they come as pairs

    @classmethod
    def of(cls, protection: Protection, *, typed: bool = False) -> Self:
        rules = {name: protection.rule(name) for name in protection.used}
        return cls(
            used=protection.used,
            drop=protection.drop,
            optional=list(protection.optional),
            kinds={n: r.kind for n, r in rules.items() if r.type or r.kind != "category"},
            presumed=presumed_numbers(protection),
            id=protection.id,
            person=protection.person,
            typed=typed,
            item=protection.rules.item if protection.rules and protection.has_baskets else None,
        )

    @property
    def named(self) -> list[str]:
        return list(dict.fromkeys([*self.used, *self.drop]))


def presumed_numbers(protection: Protection) -> list[str]:
    """Noise is for numbers, so it needs no type for the public columns that hold them."""
    rules = {name: protection.rule(name) for name in protection.public}
    return [
        name
        for name, rule in rules.items()
        if protection.mechanism == "noise"
        and rule.kind == "category"
        and not (rule.type or rule.distance or rule.domain or rule.hierarchy)
    ]


def as_named(column_names: Sequence[str], named: Sequence[str]) -> list[str]:
    """The names as the policy spells them, wherever only one of each could be meant."""
    present, known = set(column_names), set(named)
    absent = {name: fold(name) for name in named if name not in present}
    others = {name: fold(name) for name in column_names if name not in known}
    counts = Counter([*absent.values(), *others.values()])
    spellings = {folded: name for name, folded in absent.items() if counts[folded] == 2}
    return [spellings.get(others[name], name) if name in others else name for name in column_names]


def count_named(cells: Sequence[str], named: Sequence[str]) -> int:
    folded = set(map(fold, cells))
    return sum(fold(name) in folded for name in set(named))


def is_header(cells: Sequence[str], named: Sequence[str], optional: Sequence[str] = ()) -> bool:
    """A record may share a word with the policy by chance, but not half of its names."""
    expected = len({*named} - {*optional}) + count_named(cells, optional)
    return count_named(cells, named) >= max(expected / 2, min(expected, 2))


def check_roles(protection: Protection | Wanted, column_names: Sequence[str]) -> None:
    named = [*protection.used, *protection.drop]
    absent = [name for name in named if name not in column_names]
    lacking = [name for name in absent if name not in protection.optional]
    if lacking and not is_header(column_names, named, protection.optional):
        # This "header" may be a row of data, so none of it is quoted.
        raise InputError(
            f"The policy names column {lacking[0]!r}, which the table lacks. {HEADER_ADVICE}"
        )
    require_distinct(column_names)
    unassigned = [name for name in column_names if name not in named]
    lacking += [name for name in absent if nearest(name, unassigned)]
    if lacking:
        suggestion = nearest(lacking[0], unassigned)
        fix = f"Did you mean {suggestion!r}?" if suggestion else "Correct or remove it."
        raise InputError(f"The policy names column {lacking[0]!r}, which the table lacks. {fix}")
    if "" in unassigned:
        raise InputError(f"Column {column_names.index('') + 1} has no name. Name it or remove it.")
    if unassigned:
        raise InputError(
            f"These columns have no role: {', '.join(map(repr, unassigned))}. "
            "List each under private, public, keep or drop."
            + "".join(f" Is one of them {name!r}, which the table lacks?" for name in absent[:1])
        )


def require_distinct(column_names: Sequence[str]) -> None:
    positions: dict[str, int] = {}
    for position, name in enumerate(column_names, start=1):
        if positions.setdefault(name, position) != position:
            raise InputError(
                f"Columns {positions[name]} and {position} have the same name. Rename one of "
                "them, or give the header's row in [read] header and new names in [read] names."
            )
