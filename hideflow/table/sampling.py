"""Whom the attackers are scored on in a large table: whole people, chosen by the secret key."""

from dataclasses import dataclass

import numpy as np

from hideflow.arrays import Flags, Floats, Ints
from hideflow.errors import InputError
from hideflow.table.encoded import Encoded
from hideflow.table.job import Job
from hideflow.table.limits import MAX_ROW_CELLS, scales
from hideflow.table.tally import first_rows

SAMPLED_ROWS = 250_000
CLUED_ROWS = 1_000_000  # where attackers must learn from more than a row's tuple
TELLING_ROWS, LEAST_TELLING = 5_000, 50  # that have other than a secret's commonest value
# People count as fewer where some have far more rows than others.
ENOUGH_PEOPLE, LEAST_PEOPLE = 20_000, 1_000


@dataclass(frozen=True)
class Chosen:
    rows: Ints
    typical: Flags  # among those: a fair sample of the table, without the extra new rows


def choose(job: Job) -> Chosen | None:
    """None where every row is attacked."""
    table, new = job.table, job.past.new
    if (rate := _rate(job, np.ones_like(new))) == 1:
        return None
    lots = lots_by_person(table, job.uniforms("audit"))
    typical = lots < rate
    # The models need a row of each private value, however rare.
    absent = np.bincount(table.labels[typical], minlength=table.counts.shape[1]) == 0
    if absent.any():
        typical |= np.isin(table.persons, table.persons[first_rows(table.labels)[absent]])
    chosen = typical
    if new.any() and not new.all():
        chosen = typical | (_with_linked(job, new) & (lots < _rate(job, new)))
    return Chosen(np.flatnonzero(chosen), typical[chosen])


def audited_rows(job: Job) -> int:
    """About how many of the new rows the audit scores, or of all rows if none is new."""
    new = job.past.new if job.past.new.any() else ~job.past.new
    return round(int(new.sum()) * _rate(job, new))


def has_clues(job: Job) -> bool:
    """Whether a recipient has more of a row than its tuple and the release that first showed it."""
    shown = {job.protection.release_id, job.past.release_id}
    return bool(job.past.held or True in shown or (any(shown) and job.protection.person))


def lots_by_person(table: Encoded, lots: Floats) -> Floats:
    return lots if table.person_ids is None else lots[first_rows(table.persons)][table.persons]


def _with_linked(job: Job, rows: Flags) -> Flags:
    """Also the other rows of the same people, where released ids tie them together."""
    if rows.all() or not (
        job.protection.person and (job.protection.release_id or job.past.release_id)
    ):
        return rows
    return np.asarray(np.bincount(job.table.persons, rows) > 0)[job.table.persons]


def _rate(job: Job, rows: Flags) -> float:
    """The share of people to choose, so that these rows can be judged by themselves."""
    count, held = int(rows.sum()), int(_with_linked(job, rows).sum())
    if held <= SAMPLED_ROWS // 4 or job.protection.mapping.caps:
        return 1.0
    if not scales(job.protection, job.cells.column_names):
        return 1.0
    table = job.table
    by_label, people = np.bincount(table.labels[rows], minlength=table.counts.shape[1]), count
    if table.person_ids is not None:
        people = count**2 // int(np.square(np.bincount(table.persons[rows])).sum())
    by_secret = (by_label @ secret.merge for secret in table.all_secrets)
    telling = min((counts.sum() - counts.max() for counts in by_secret), default=count)
    wanted = max(
        (CLUED_ROWS if has_clues(job) or job.protection.mapping.known else SAMPLED_ROWS) / count,
        TELLING_ROWS / max(telling, 1),
        ENOUGH_PEOPLE / people,
    )
    rate = min(wanted, MAX_ROW_CELLS / len(by_label) / held, 1.0)
    if rate < 1 and rate * people < LEAST_PEOPLE:
        raise InputError(
            f"A few people have most of the {count:,} rows, so no sample of them could vouch for "
            "the rest, and the table is too large to attack whole. Release fewer rows of each."
        )
    if rate < 1 and rows.all() and rate * telling < LEAST_TELLING:
        raise InputError(
            f"A private column has its commonest value in all but {telling:,.0f} rows, too few for "
            f"a sample to show a leak, and {count:,} rows times {len(by_label)} private values are "
            "too many to attack whole. Merge the other private columns' values, or drop that one."
        )
    return float(rate)
