"""The attackers of a run, on a table that hideflow did not make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Ints
from hideflow.attacks.audit import attack
from hideflow.attacks.evidence import written
from hideflow.attacks.evidence.inspection import locate, measure_cost
from hideflow.attacks.evidence.sight import Marks
from hideflow.attacks.results import Audit
from hideflow.compiled import one_blas_thread
from hideflow.errors import InputError
from hideflow.foreign.matching import match, seems_shuffled
from hideflow.foreign.numbers import recover
from hideflow.guarantee import Check
from hideflow.mechanisms.review import completed
from hideflow.policy.parsing import nearest, parse
from hideflow.policy.protection import Protection
from hideflow.sources.values import as_text, text_codes, try_numbers
from hideflow.table.encoded import MAX_PRIVATE_VALUES, MAX_UNBINNED, MIN_ROWS, is_identifier
from hideflow.table.job import Job
from hideflow.table.tally import number_rows

KEY = bytes(32)  # it only deals the folds, so that an audit repeats
PRIVATE_BINS = 4
AS_RELEASED = "{} (as released)"
SHUFFLED = (
    "Released columns do not go with their originals, so the rows seem to be in another order, and "
    "the attackers' figures mean nothing. Match the rows by an id."
)


@dataclass(frozen=True)
class Roles:
    private: Sequence[str]
    id: str | None = None
    person: str | None = None
    ignore: Sequence[str] = ()  # columns that the recipient will not get
    pseudonyms: Sequence[str] = ()  # released columns that name each row in a way of their own

    @property
    def ids(self) -> list[str]:
        return [name for name in (self.id, self.person, *self.pseudonyms) if name]


@dataclass(frozen=True)
class Examined:
    audit: Audit
    notes: list[str]  # on how the two tables were read
    job: Job  # of the rows that were released
    shown: pa.Table | None


def audit_table(
    original: pa.Table, released: pa.Table, roles: Roles, sections: Mapping[str, Any]
) -> Examined:
    """`sections` are a policy's, such as `columns`."""
    _require(original, roles.private, "original")
    if roles.person not in released.column_names:
        _require(original, [roles.person], "original")
    _require(released, [*roles.ignore, *roles.pseudonyms], "release")
    for name in roles.pseudonyms:
        _check_pseudonyms(name, released[name], roles)
    places = match(original, released, roles.id)
    present = places >= 0
    if present.sum() < MIN_ROWS:
        raise InputError(f"The release has {present.sum()} rows, and an audit needs {MIN_ROWS}.")
    aligned = released.drop_columns(list(roles.ignore)).take(pa.array(places, mask=~present))
    marks = _marks(aligned, roles, places)
    if roles.person and roles.person not in original.column_names:
        persons = _own_where_missing(released[roles.person].take(pa.array(places, mask=~present)))
        original = original.append_column(roles.person, persons)
    cells, shown, notes = _compared(original, aligned, roles)
    if not present.all():
        notes.append(
            f"{np.sum(~present):,} rows were left out of the release. The figures are those of "
            "the others, and count what being among them tells."
        )
    release_id = bool({roles.id, roles.person} & {*aligned.column_names})
    protection = _protection(cells, shown, roles, sections, release_id)
    own = [
        name
        for name in shown.column_names
        if name not in {*aligned.column_names} - {*original.column_names}
    ]
    with one_blas_thread():
        return _attack(Job.first(cells, protection, KEY), shown, marks, own, notes)


def _check_pseudonyms(name: str, cells: pa.ChunkedArray, roles: Roles) -> None:
    """Only an id's text is attacked, which would miss what equal values tell."""
    if name != roles.person and pc.count_distinct(cells).as_py() < len(cells) - cells.null_count:
        raise InputError(
            f"The pseudonyms in {name!r} repeat, which links those rows. Give it as the person."
        )


def _marks(aligned: pa.Table, roles: Roles, places: Ints) -> Marks:
    """From the release's own ids, which may be pseudonyms, or may not be shared at all."""
    names = [name for name in aligned.column_names if name in roles.ids]
    ids = {name: aligned[name] for name in names}
    persons = None
    if roles.person in ids:
        persons = number_rows([text_codes(_own_where_missing(ids[roles.person]))], len(places))
    return Marks([as_text(cells).fill_null("") for cells in ids.values()], persons, places)


def _own_where_missing(cells: pa.ChunkedArray) -> pa.Array:
    """A row with no person, or that was left out, is no other row's person."""
    spare = pc.binary_join_element_wise("", as_text(pa.array(np.arange(len(cells)))), " ")
    return pc.coalesce(as_text(cells), spare)


def _attack(job: Job, shown: pa.Table, marks: Marks, own: list[str], notes: list[str]) -> Examined:
    """`own` names the released columns that the original has too."""
    assert marks.places is not None
    present = marks.places >= 0
    inside = job
    if not present.all():  # with the whole table's bins
        rules = {
            c.name: c.rule.with_edges(c.edges) for c in job.table.public if c.edges is not None
        }
        narrowed = job.protection.model_copy(update={"private": [], "columns": rules})
        inside = Job.first(job.cells.filter(present), narrowed, KEY)
    seen = shown.filter(present)
    recovered, denoised = recover(inside.table, seen)
    filtered = None
    if denoised is not None:
        filtered = np.full((len(present), denoised.shape[1]), np.nan)
        filtered[present] = denoised
    # The released rows are judged by themselves, as a later release's new rows are.
    past = replace(job.past, new=present, batches=present.astype(np.int64))
    cost = None if present.all() else measure_cost(inside.table, locate(inside.table, seen))
    sight = written.read(replace(job, past=past), shown, cost, (recovered, filtered))
    audit = attack(replace(sight, foreign_marks=marks))
    for column in audit.cost.columns:  # the bins are only the audit's measure of change
        column.binning_error = None
    scope = "all" if present.all() else "new"
    audit.findings = [
        f.model_copy(update={"rows": "all"}) for f in audit.findings if f.rows == scope
    ]
    if seems_shuffled(
        [c for c in inside.table.released if c.name in own], seen, by_id=bool(job.protection.id)
    ):
        audit.checks.append(Check(name="matching", verdict="inconclusive", reason=SHUFFLED))
    return Examined(completed(audit, inside, seen), notes, inside, seen)


def _compared(
    original: pa.Table, aligned: pa.Table, roles: Roles
) -> tuple[pa.Table, pa.Table, list[str]]:
    """The original's columns that matter, and the released ones under the same names."""
    named = [name for name in (roles.id, roles.person, *roles.private) if name]
    cells, shown, notes = {name: original[name] for name in named}, {}, []
    for name in aligned.column_names:
        if name in roles.ids:
            continue
        label = AS_RELEASED.format(name) if name in roles.private else name
        cells[label] = original[name] if name in original.column_names else aligned[name]
        shown[label] = aligned[name]
        if name in roles.private:
            notes.append(f"The release holds the private column {name!r}, and attackers read it.")
        elif name not in original.column_names:
            notes.append(f"The original has no column {name!r}. It is attacked all the same.")
    if not shown:
        raise InputError("The release has no column to attack, apart from its ids.")
    return pa.table(cells), pa.table(shown), notes


def _protection(
    cells: pa.Table, shown: pa.Table, roles: Roles, sections: Mapping[str, Any], release_id: bool
) -> Protection:
    given = sections.get("columns", {})
    columns = {
        name: given.get(name) or _rule(name, as_text(cells[name]), name in roles.private)
        for name in (*roles.private, *shown.column_names)
    }
    named = {"id": roles.id, "person": roles.person, "release_id": release_id}
    # The gate applies the limits, so any budget will do here.
    fixed = {"private": [*roles.private], "public": shown.column_names, "budget": {"leakage": 1}}
    return parse(Protection, {**sections, **named, **fixed, "columns": columns})


def _rule(name: str, text: pa.Array, private: bool) -> dict[str, object]:
    # Finer bins add entropy that nothing predicts, which would water the share down.
    bins = {"bins": PRIVATE_BINS} if private else {}
    values = text.unique().drop_null()
    numbers, unreadable = try_numbers(values, "number")
    if not unreadable.any():
        # Private whole numbers may be codes, which bins would leave unexamined.
        most = MAX_PRIVATE_VALUES if private and (numbers % 1 == 0).all() else MAX_UNBINNED
        return {"type": "number", **bins} if len(values) > most else {}
    if not try_numbers(values, "date")[1].any():
        return {"type": "date", **bins}
    if is_identifier(len(values), len(text) - text.null_count):
        raise InputError(
            f"Column {name!r} has {len(values):,} different values, so it identifies people. Give "
            "it as the id, the person or a pseudonym; or ignore it, if the recipient will not get "
            "it."
        )
    return {}


def _require(table: pa.Table, names: Sequence[str | None], side: str) -> None:
    for name in names:
        if name is not None and name not in table.column_names:
            close = nearest(name, table.column_names)
            hint = f" Did you mean {close!r}?" * bool(close)
            raise InputError(f"The {side} has no column {name!r}.{hint}")
