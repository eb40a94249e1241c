"""The figures that need labels. They go on the steward's page, and in no record."""

import pyarrow as pa
from pydantic import BaseModel

from hideflow.attacks.results import Exposed
from hideflow.attacks.scoring.exposed import analysed_columns
from hideflow.table.job import Job
from hideflow.utility.associations import Pair, associations
from hideflow.utility.columns import ColumnFigures, describe_column
from hideflow.utility.labels import Label, label_of
from hideflow.utility.reading import filled_in

MOST_PAIRED = 30


class Figures(BaseModel):
    columns: list[ColumnFigures] = []  # the public ones, the most changed first
    pairs: list[Pair] = []
    paired: int = 0  # columns
    exposed: list[tuple[Exposed, list[Label]]] = []  # with each group's label


def measure_figures(job: Job, shown: pa.Table, exposed: list[Exposed]) -> Figures:
    """`shown` is the release in the source's order. Baskets have no columns to describe."""
    if job.protection.has_baskets:
        return Figures()
    table = job.table
    known = {column.name: column for column in (*analysed_columns(table), *table.private)}
    located = {c.name: known[c.name].locate(shown[c.name]) for c in table.released}
    columns = [describe_column(c, located[c.name], table.persons) for c in table.public]
    columns.sort(key=lambda column: -column.changed)
    paired = [*(column.name for column in columns), *job.protection.keep][:MOST_PAIRED]
    return Figures(
        columns=columns,
        pairs=associations(
            {name: known[name].codes for name in paired},
            {name: filled_in(known[name], shown[name], located[name]) for name in paired},
        ),
        paired=len(paired),
        exposed=[(e, [label_of(known[g.column], g.code) for g in e.groups]) for e in exposed],
    )
