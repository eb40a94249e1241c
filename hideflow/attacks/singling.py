"""Singling out: how small the groups of equal rows are, and whether a row can be found."""

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from hideflow.arrays import Ints
from hideflow.attacks.linking import linked
from hideflow.attacks.scores import Interval
from hideflow.guarantee import Check, Exhibit, Verdict
from hideflow.policy.isolation import Isolation
from hideflow.sources.values import as_text
from hideflow.table.encoded import Encoded, distinct_rows


class Groups(BaseModel):
    """Rows that agree in every released column, with missing counted as a value."""

    smallest: int
    typical: int  # the size of the median row's group
    isolated: float  # the share of people with a row that no other person's equals


class Singling(BaseModel):
    released: Groups
    original: Groups
    linked: Interval  # how often the nearest released row is the person's own; ties are split


def single_out(table: Encoded, shown: pa.Table) -> Singling:
    names = [column.name for column in table.released]
    codes = np.column_stack([_codes(shown[name]) for name in names])
    truth = np.column_stack([_codes(column.cells) for column in table.released])
    return Singling(
        released=_groups(codes, table.persons),
        original=_groups(truth, table.persons),
        linked=linked(table, shown, codes),
    )


def _codes(cells: pa.Array) -> Ints:
    return np.asarray(as_text(cells).dictionary_encode(null_encoding="encode").indices, np.int64)


def _groups(codes: Ints, persons: Ints) -> Groups:
    symbols = distinct_rows(codes)[1]
    sizes = np.bincount(symbols)[symbols]
    members = distinct_rows(np.column_stack([symbols, persons]))[0]
    alone = members[np.bincount(members[:, 0])[members[:, 0]] == 1, 1]
    return Groups(
        smallest=sizes.min(),
        typical=np.quantile(sizes, 0.5, method="lower"),
        isolated=len(np.unique(alone)) / (persons.max() + 1),
    )


def checks(found: Singling, limits: Isolation) -> list[Check]:
    made = []
    if limits.group > 1:
        smallest = found.released.smallest
        made.append(
            Check(
                name="group",
                verdict="pass" if smallest >= limits.group else "fail",
                reason=f"The smallest group of equal released rows has {smallest:,} (measured), "
                f"and the policy asks for {limits.group:,}.",
            )
        )
    if limits.isolated is not None:
        isolated = found.released.isolated
        made.append(
            Check(
                name="isolated",
                verdict="pass" if isolated <= limits.isolated else "fail",
                reason=f"The released columns isolate {isolated:.1%} of people (measured), and "
                f"the limit is {limits.isolated:.1%}.",
            )
        )
    if limits.linked is not None:
        own = found.linked
        verdict: Verdict = "fail" if own.low > limits.linked else "inconclusive"
        made.append(
            Check(
                name="linked",
                verdict="pass" if own.high <= limits.linked else verdict,
                reason=f"The nearest released row is a person's own {own.value:.1%} of the time "
                f"(measured, 95% interval {own.low:.1%} to {own.high:.1%}), and the limit "
                f"is {limits.linked:.1%}.",
            )
        )
    return made


def exhibit(found: Singling) -> Exhibit:
    sides, own = (found.original, found.released), found.linked
    return Exhibit(
        title="Singling out",
        basis="measured",
        text=[
            "Someone who knows a person's true values, and picks the released row nearest to them, "
            f"finds that person's own row {own.value:.1%} of the time (95% interval "
            f"{own.low:.1%} to {own.high:.1%})."
        ],
        header=["", "Original", "Release"],
        rows=[
            ["People whom the released columns isolate", *(f"{s.isolated:.1%}" for s in sides)],
            ["Smallest group of equal rows", *(f"{s.smallest:,}" for s in sides)],
            ["Typical group", *(f"{s.typical:,}" for s in sides)],
        ],
    )
