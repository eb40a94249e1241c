"""Singling out: how small the groups of equal rows are, and whether a row can be found."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from hideflow.arrays import Ints
from hideflow.attacks.probes.linking import linked
from hideflow.attacks.results import Audit, Groups, Singling
from hideflow.guarantee import Check, Exhibit, Verdict
from hideflow.policy.isolation import Isolation
from hideflow.sources.values import text_codes
from hideflow.table.encoded import Encoded
from hideflow.table.job import Job
from hideflow.table.tally import first_rows, number_rows


def probe(job: Job, shown: pa.Table, audit: Audit) -> None:
    if not job.protection.has_baskets:
        audit.singling = single_out(job.table, shown)
        audit.checks += checks(audit.singling, job.protection.isolation)
        audit.exhibits.append(exhibit(audit.singling))


def single_out(table: Encoded, shown: pa.Table) -> Singling:
    released = equal_rows([shown[column.name] for column in table.released])
    return Singling(
        released=_groups(released, table),
        original=_groups(equal_rows([column.cells for column in table.released]), table),
        linked=linked(table, shown, released),
    )


def equal_rows(columns: Sequence[pa.Array | pa.ChunkedArray]) -> Ints:
    """Rows have the same number where they read the same."""
    return number_rows(map(text_codes, columns), len(columns[0]))


def _groups(symbols: Ints, table: Encoded) -> Groups:
    sizes = np.bincount(symbols)
    isolated = np.sum(sizes == 1) / table.rows
    if table.person_ids is not None:
        persons = table.persons
        shared = np.bincount(symbols, persons != persons[first_rows(symbols)][symbols]) > 0
        isolated = np.mean(np.bincount(persons, ~shared[symbols]) > 0)
    sizes.sort()
    typical = sizes[np.searchsorted(np.cumsum(sizes), (table.rows - 1) // 2, "right")]
    return Groups(smallest=sizes[0], typical=typical, isolated=isolated)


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
