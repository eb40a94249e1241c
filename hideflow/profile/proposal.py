"""A role for every column, bins and a budget, each with its reason."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from hideflow.arrays import Flags
from hideflow.errors import InputError
from hideflow.policy.columns import DEFAULT_BINS, ColumnRule
from hideflow.policy.parsing import nearest, parse
from hideflow.policy.protection import Protection
from hideflow.policy.roles import as_named
from hideflow.policy.wide import WIDE_COLUMNS
from hideflow.profile import sizing
from hideflow.profile.columns import FEW_VALUES, Profile, describe
from hideflow.profile.giveaway import Giveaway, alone, halves, together
from hideflow.profile.source import Source
from hideflow.table.column import Column
from hideflow.table.encoded import MAX_PRIVATE_VALUES, MIN_ROWS, check_estimable, encode

PUBLIC_BINS = (DEFAULT_BINS, 5, 3)
PRIVATE_BINS = (4, 3, 2)
GOOD_BUDGET = 0.1  # past this, coarser bins are the better price to pay
COPY_SHARE = 0.95
NEARLY_CONSTANT = 0.95


@dataclass(frozen=True)
class Proposal:
    rows: int
    people: int
    private: list[str]
    public: list[str]
    drop: dict[str, str]  # each with its reason
    rules: dict[str, ColumnRule]
    leakage: float
    id: str | None = None
    person: str | None = None
    # By private column. `alone` is by public column too.
    alone: dict[str, dict[str, Giveaway]] = field(default_factory=dict)
    together: dict[str, Giveaway] = field(default_factory=dict)
    on_width: str = ""  # why columns had to be left out, if they had
    on_budget: str = ""  # why the budget is above the usual, if it is

    @property
    def dropped_by_reason(self) -> dict[str, list[str]]:
        reasons = dict.fromkeys(self.drop.values())
        return {why: [name for name in self.drop if self.drop[name] == why] for why in reasons}


def propose(source: Source, private: Sequence[str], public: Sequence[str] = ()) -> Proposal:
    """With `public`, those columns are released whatever they look like, and no others."""
    table, private, public = source.table, _named(private, source), _named(public, source)
    if both := set(private) & set(public):
        raise InputError(f"Column {both.pop()!r} cannot be both private and public.")
    if table.num_rows < MIN_ROWS:
        raise InputError(
            f"The table has {table.num_rows} rows, and a release needs {MIN_ROWS}. Collect more."
        )
    profiles = {name: describe(name, table[name]) for name in table.column_names}
    free = [p for name, p in profiles.items() if name not in (*private, *public)]
    record = next((p for p in free if p.may_be_id), None)
    person = next((p for p in free if p.may_be_person), None)
    persons = person.encoded(1).codes if person else np.arange(table.num_rows)
    people, first = int(persons.max()) + 1, halves(persons)
    free = [p for p in free if p is not record and p is not person]

    drop = source.unread | {p.name: p.unfit or "not asked for" for p in free if p.unfit or public}
    offered = [profiles[name] for name in public] or [p for p in free if not p.unfit]
    secrets = [_as_private(profiles[name]) for name in private]
    coarsest = [profile.encoded(PRIVATE_BINS[-1]) for profile in secrets]
    _check([profile.encoded(1) for profile in offered[:1]], coarsest)
    if not public:
        drop |= dict.fromkeys(_copies(offered, secrets, first), "nearly a copy of a private column")
        offered = [p for p in offered if p.name not in drop]
        _check([profile.encoded(1) for profile in offered[:1]], coarsest)

    shown, hidden = _binned(offered, secrets, people)
    limit, on_width = sizing.most_distinct_rows(hidden), ""
    if len(shown) > WIDE_COLUMNS:
        on_width = (
            f"With over {WIDE_COLUMNS} public columns, a run maps those that bear on a secret "
            "and passes the rest."
        )
    elif (distinct := int(sizing.joined(shown).max()) + 1) > limit:
        on_width = _too_wide(distinct, limit, bool(public))
        if not public:
            dull = {p.name for p in offered if p.commonest_share > NEARLY_CONSTANT}
            varied = [column for column in shown if column.name not in dull] or shown
            fitting = {column.name for column in sizing.fitting(varied, limit)}
            for name in (column.name for column in shown if column.name not in fitting):
                drop[name] = "no room" + ", and nearly always the same" * (name in dull)
    chosen = [column for column in shown if column.name not in drop]
    _check(chosen, hidden)
    least = sizing.least_budget(chosen, hidden, people)
    return Proposal(
        rows=table.num_rows,
        people=people,
        private=private,
        public=[column.name for column in chosen],
        drop={name: drop[name] for name in source.names if name in drop},
        rules={c.name: c.rule for c in (*hidden, *chosen) if c.rule.kind != "category"},
        leakage=sizing.rounded_budget(least),
        id=record.name if record else None,
        person=person.name if person else None,
        alone={s.name: {c.name: alone(c, s, first) for c in chosen} for s in hidden},
        together={secret.name: together(chosen, secret, first) for secret in hidden},
        on_width=on_width,
        on_budget=_on_budget(least, people),
    )


def _named(names: Sequence[str], source: Source) -> list[str]:
    found = as_named(names, source.names)
    for name in found:
        if name in source.unread:
            raise InputError(f"Column {name!r} cannot be used yet: {source.unread[name]}.")
        if name not in source.names:
            # A first row that is no header holds cells, so it is not listed.
            guess = nearest(name, source.names)
            fix = f"Did you mean {guess!r}?" if guess else "Spell it as in the file's header."
            raise InputError(f"The table has no column {name!r}. {source.on_names or fix}")
    return list(dict.fromkeys(found))


def _as_private(profile: Profile) -> Profile:
    """A few numbers may be codes, and bins would leave the differences within one unprotected."""
    few = len(profile.counts) <= FEW_VALUES
    return replace(profile, kind="category", special=[]) if few else profile


def _copies(offered: list[Profile], secrets: list[Profile], first: Flags) -> list[str]:
    hidden = [profile.encoded(DEFAULT_BINS) for profile in secrets]
    columns = (profile.encoded(DEFAULT_BINS) for profile in offered)
    return [c.name for c in columns if any(alone(c, s, first).share > COPY_SHARE for s in hidden)]


def _check(public: list[Column], private: list[Column]) -> None:
    """Refuse now, and in the same words, what a run would refuse."""
    if not public:
        raise InputError(
            "No column is left to release: the others are identifiers, constant, or copies of a "
            "private one. Name the columns to release with --public."
        )
    columns = [*public, *private]
    settings = {
        "public": [column.name for column in public],
        "private": [column.name for column in private],
        "columns": {column.name: column.rule for column in columns},
        "budget": {"leakage": GOOD_BUDGET},
    }
    cells = pa.table({column.name: column.cells for column in columns})
    check_estimable(encode(cells, parse(Protection, settings)))


def _binned(
    offered: list[Profile], secrets: list[Profile], people: int
) -> tuple[list[Column], list[Column]]:
    """The finest bins that allow a good budget. Public ones give way before private ones."""
    for private_bins in PRIVATE_BINS:
        hidden = [profile.encoded(private_bins) for profile in secrets]
        if sizing.joined(hidden).max() >= MAX_PRIVATE_VALUES and private_bins > PRIVATE_BINS[-1]:
            continue
        for bins in PUBLIC_BINS:
            shown = [profile.encoded(bins) for profile in offered]
            crowded = sizing.joined(shown).max() >= sizing.most_distinct_rows(hidden)
            if crowded and bins == DEFAULT_BINS and len(offered) <= WIDE_COLUMNS:
                continue
            if sizing.least_budget(shown, hidden, people) <= GOOD_BUDGET:
                return shown, hidden
    return shown, hidden


def _too_wide(distinct: int, limit: int, asked: bool) -> str:
    start = f"The columns make {distinct:,} different rows, and a run does best under {limit:,}."
    if asked:
        return f"{start} It will be slow, and change more cells. Name fewer columns."
    return f"{start} They were taken from the left while they fitted. Choose others with --public."


def _on_budget(least: float, people: int) -> str:
    if least <= sizing.BUDGETS[0]:
        return ""
    start = f"{people:,} people are too few to vouch for the usual budget of {sizing.BUDGETS[0]}"
    doubt = ", and a run may refuse even this one" * (least > sizing.BUDGETS[-1])
    return f"{start}{doubt}. More rows, fewer columns or fewer private values would allow less."
