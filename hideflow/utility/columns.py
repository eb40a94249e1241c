"""What a release did to one column."""

import numpy as np
from pydantic import BaseModel

from hideflow.arrays import Flags, Ints
from hideflow.attacks.results import LEAST_PEOPLE
from hideflow.attacks.scoring.exposed import people_by_code
from hideflow.table.bins import bin_labels
from hideflow.table.column import Column
from hideflow.utility.labels import Label, label_of, range_labels

MOST_BARS = 12


class Bar(BaseModel):
    label: Label
    before: float  # shares of the rows
    after: float


class WorstHit(BaseModel):
    label: Label
    people: int
    changed: float


class ColumnFigures(BaseModel):
    name: str
    changed: float
    shift: float  # total variation
    bars: list[Bar]
    worst: WorstHit | None
    rare: int  # values that too few people have to be named
    rare_lost: int
    common_bins: list[str]  # the bins' ranges, if every edge is a value that many people have


def describe_column(column: Column, located: Ints, persons: Ints) -> ColumnFigures:
    """`located` is each row's released code, or -1 for a cell that is none of the column's."""
    people = people_by_code(column, persons)
    before = np.bincount(column.codes + 1)
    after = np.bincount(located + 1, minlength=column.size + 1)
    moved = column.codes != located
    common = people >= LEAST_PEOPLE
    ranged = ~np.isnan(column.positions) & (column.edges is not None)
    rare = ~common & ~ranged & np.asarray(column.labels.is_valid())
    hit = common * np.bincount(column.codes[moved], minlength=column.size) / before[1:]
    worst, code = None, int(hit.argmax())
    if hit[code] > 0:
        worst = WorstHit(label=label_of(column, code), people=people[code], changed=hit[code])
    bars = [
        Bar(label=label, before=before[at].sum() / len(moved), after=after[at].sum() / len(moved))
        for label, codes in _bars(column, before[1:], common, ranged)
        if before[at := codes + 1].any() or after[at].any()
    ]
    return ColumnFigures(
        name=column.name,
        changed=moved.mean(),
        shift=np.abs(before - after).sum() / 2 / len(moved),
        bars=bars,
        worst=worst,
        rare=rare.sum(),
        rare_lost=(rare & (after[1:] == 0)).sum(),
        common_bins=_common_bins(column, persons),
    )


def _bars(column: Column, sizes: Ints, common: Flags, ranged: Flags) -> list[tuple[Label, Ints]]:
    """Each bar's label and codes. Every code is in one bar."""
    bars = []
    if column.edges is not None:
        step = -(-(len(column.edges) + 1) // MOST_BARS)
        edges = column.edges[step - 1 :: step]
        slots = np.where(ranged, np.searchsorted(edges, column.positions, "right"), -1)
        labels = range_labels(column, edges)
        bars = [(label, np.flatnonzero(slots == slot)) for slot, label in enumerate(labels)]
    by_size = np.argsort(-sizes, kind="stable")
    named = by_size[(common & ~ranged)[by_size]][:MOST_BARS]
    named = named[np.argsort(column.positions[named], kind="stable")]
    bars += [(label_of(column, int(code)), np.array([code])) for code in named]
    others = np.setdiff1d(np.flatnonzero(~ranged), named)
    rest = Label(text=f"({len(others):,} other value{'s' * (len(others) != 1)})")
    return [*bars, (rest, others), (Label(text="(a set, or a new value)"), np.array([-1]))]


def _common_bins(column: Column, persons: Ints) -> list[str]:
    if column.edges is None or column.numbers is None:
        return []
    holders = (
        np.count_nonzero(np.diff(np.sort(persons[column.numbers == edge]), prepend=-1))
        for edge in column.edges
    )
    shared = all(count >= LEAST_PEOPLE for count in holders)
    return bin_labels(column.edges, column.rule.kind) if shared else []
