"""A policy's caps, known columns and least group size: as constraints, and as claims."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hideflow.arrays import Floats, SparseMatrix
from hideflow.errors import InputError
from hideflow.estimate.conditional import Estimate
from hideflow.guarantee import Claim
from hideflow.mechanisms.margin import MARGIN_FACTOR, rounded_up, value_count
from hideflow.policy.protection import Protection
from hideflow.solve.choice import descends
from hideflow.solve.hubs import choose_quotas
from hideflow.solve.problem import Cap, Problem
from hideflow.table.encoded import Encoded
from hideflow.table.exposure import Capped, capped_values, known_groups
from hideflow.table.groups import carried_counts
from hideflow.table.job import Job

QUOTA_SPARE = 0.3  # standard deviations of a group's size, so that few need moving after the draw


def check_solvable(table: Encoded, protection: Protection) -> None:
    """Refuse limits that a table is too large for, before any slow work on them."""
    options, values = protection.mapping, value_count(table)
    limited = bool(options.caps or options.known) or protection.isolation.group > 1
    descends(options.solver, len(table.tuples), values, limited=limited)


def unbounded(problem: Problem) -> Claim:
    return Claim(
        name="tuples_without_bound",
        value=len(problem.p_x),
        basis="computed",
        text=f"The mapping of these {len(problem.p_x):,} tuples was searched for in shards, so "
        "there is no bound on how much less another could distort. Its leakage and distortion "
        "are computed on the whole table.",
    )


def limited(problem: Problem, job: Job, estimate: Estimate, allowance: float) -> Problem:
    """`allowance` scales how far a cap lets a row's certainty rise."""
    table, options = job.table, job.protection.mapping
    caps = [_cap(problem, job, estimate, c, allowance) for c in capped_values(table, options)]
    known, quotas = known_groups(table, options), _quotas(problem, job)
    return replace(problem, caps=tuple(caps), known=known, quotas=quotas)


def claims(problem: Problem, job: Job, mapping: SparseMatrix) -> Iterator[Claim]:
    options, least = job.protection.mapping, job.protection.isolation.group
    if problem.known is not None:
        shares = (problem.leakages(mapping) / problem.entropies).reshape(2, -1)[1]
        secret = job.table.all_secrets[int(shares.argmax())].name
        binned = {column.name for column in job.table.released if column.edges is not None}
        known = ", ".join("bin of " * (name in binned) + repr(name) for name in options.known)
        yield Claim(
            name="leakage_beyond_known",
            value=shares.max(),
            basis="computed",
            text=f"Someone who knows a person's {known} learns a "
            f"further share of {shares.max():.3f} of {secret!r}.",
        )
    highest = problem.certainties(mapping).max(axis=0)
    for cap, certainty in zip(capped_values(job.table, options), highest, strict=True):
        yield Claim(
            name="certainty",
            value=certainty,
            basis="computed",
            text=f"For {cap.name}, no row drawn now gives the value a chance over "
            f"{np.ceil(1000 * certainty) / 1000:.1%}, against {cap.prior:.1%} with no data.",
        )
    if problem.quotas is not None:
        outputs = int((~np.isnan(problem.quotas)).sum())
        yield Claim(
            name="outputs",
            value=outputs,
            basis="computed",
            text=f"For groups of {least}, the mapping uses {outputs:,} of {len(problem.p_x):,} "
            "tuples. Rows that the draw leaves in smaller groups are then moved by their released "
            "values alone, which adds a little distortion and cannot add leakage.",
        )


def method(job: Job) -> list[str]:
    """For the recipient, so it names no private column."""
    least, kept = job.protection.isolation.group, job.protection.mapping.histograms
    histograms = "Each column's histogram was not held fixed, so its counts may be biased."
    if kept and least == 1:
        histograms = "Each column's histogram is kept, up to the chance in the draws."
    elif kept:
        histograms = (
            "Each column's histogram is kept where the groups allow; rare values may not be."
        )
    groups = (
        f"At least {least} rows of this file share each combination of values, so rare ones are "
        "merged. The rows that are new since an earlier file may form smaller groups."
    )
    return [
        "Each row's changeable values were replaced at random, all together, by those of a "
        "similar real row, which may be its own. The file does not mark which rows changed.",
        histograms,
        *[groups] * (least > 1),
        "The changes are not spread evenly. Associations between columns, and figures for small "
        "subgroups, may be biased in either direction.",
    ]


def _cap(problem: Problem, job: Job, estimate: Estimate, capped: Capped, allowance: float) -> Cap:
    """The solver aims under the cap, for error in the estimate and for chance in the audit."""
    cap = Cap(capped.secret, np.array([capped.value]), capped.certainty)
    floor = float(replace(problem, caps=(cap,)).certainties(problem.by_block).max())
    room = capped.certainty - floor
    if room <= 0.02 * floor:
        source = "the kept columns alone give" if job.table.keep else "a guess with no data gives"
        raise InputError(
            f"The certainty of {capped.name}, cannot be met: {source} the value a chance of "
            f"{rounded_up(floor)}. Raise it well above that"
            f"{', or move kept columns to public' * bool(job.table.keep)}."
        )
    secret = job.table.all_secrets[capped.secret]
    risks = problem.secrets[capped.secret][:, capped.value]
    errors = [secret.chances(other)[:, capped.value] - risks for other in estimate.alternatives()]
    doubt = np.sqrt(np.average(np.mean(np.square(errors), axis=0), weights=problem.p_x * risks))
    margin = min(capped.audit_margin + MARGIN_FACTOR * doubt, 0.75 * room)
    return replace(cap, limit=floor + allowance * (room - margin))


def _quotas(problem: Problem, job: Job) -> Floats | None:
    table, least, drawn = job.table, job.protection.isolation.group, job.past.drawn
    if least == 1:
        return None
    for column in table.public:
        if column.rule.release == "draw":
            raise InputError(
                f'Column {column.name!r} has release = "draw", which sets rows apart again, so '
                'isolation.group cannot be met. Use "representative" or "label".'
            )
    if table.persons.max() + 1 < table.rows:
        raise InputError(
            "isolation.group counts rows, so one person's own rows could fill a group. Release "
            "one row for each person, or leave the group size out."
        )
    blocks = table.distance.input_blocks[table.symbols]
    alone = np.flatnonzero(np.bincount(blocks)[blocks] < least)
    if table.rows < least:
        raise InputError(f"isolation.group is over the table's {table.rows:,} rows. Lower it.")
    if len(alone):
        kept = ", ".join(repr(column.name) for column in table.keep)
        raise InputError(
            f"isolation.group = {least} cannot be met: the kept columns ({kept}) alone put "
            f"{len(alone):,} rows in smaller groups, first row {alone[0] + 1}. Move some of them "
            "to public, or lower it."
        )
    quota = (least + QUOTA_SPARE * np.sqrt(least)) / max(drawn.sum(), 1)
    return choose_quotas(problem.p_x, problem.distance, quota, carried_counts(job) > 0)
