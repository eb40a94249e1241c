"""A policy's caps and known columns, found in the table."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Ints
from hideflow.errors import InputError
from hideflow.policy.mapping import CapRule, MappingOptions
from hideflow.sources.values import as_text, try_numbers
from hideflow.table.column import Column
from hideflow.table.encoded import Encoded
from hideflow.table.tally import distinct_rows

# The audit's upper limit lies two standard errors above its figure, which is itself uncertain.
STANDARD_ERRORS = 3.3
FINEST_MARGIN = 0.04
LEAST_GROUP = 50


@dataclass(frozen=True)
class Capped:
    name: str  # what messages call it, in place of the value
    secret: int  # among `all_secrets`
    value: int
    certainty: float
    prior: float
    people: int  # whose value is on record

    @property
    def group(self) -> int:
        """How many of the most exposed people it takes to measure the cap sharply enough."""
        margin = np.clip((self.certainty - self.prior) / 3, 1e-3, FINEST_MARGIN)
        wanted = self.certainty * (1 - self.certainty) * (STANDARD_ERRORS / margin) ** 2
        return int(min(max(min(wanted, self.people / 4), LEAST_GROUP), self.people))

    @property
    def audit_margin(self) -> float:
        return float(STANDARD_ERRORS * np.sqrt(self.certainty * (1 - self.certainty) / self.group))


def capped_values(table: Encoded, options: MappingOptions) -> list[Capped]:
    return [_find(table, rule, number) for number, rule in enumerate(options.caps, start=1)]


def known_places(table: Encoded, options: MappingOptions) -> list[int]:
    """Where the known columns are among the released ones."""
    names = [column.name for column in table.released]
    for name in options.known:
        if name not in names:
            raise InputError(
                f"mapping.known names {name!r}, which is not under public or keep. A known column "
                "must be one that is released, so check its spelling, or give it such a role."
            )
    return [place for place, name in enumerate(names) if name in options.known]


def known_groups(table: Encoded, options: MappingOptions) -> Ints | None:
    """For each tuple, the number of its combination of known values."""
    places = known_places(table, options)
    return distinct_rows(table.tuples[:, places])[1] if places else None


def _find(table: Encoded, rule: CapRule, number: int) -> Capped:
    name = f"cap {number}, on {rule.column!r}"
    column = next((column for column in table.private if column.name == rule.column), None)
    if column is None:
        raise InputError(f"The column of {name}, is not private. Name one that is.")
    value = _code_of(column, as_text(pa.array([rule.value])))
    if value is None:
        raise InputError(
            f"The value of {name}, does not occur in that column. Spell it as the table does."
        )
    # The last is the column where it is recorded, if much of it is missing.
    place = max(k for k, secret in enumerate(table.all_secrets) if secret.columns == [column.name])
    truth = table.all_secrets[place].of_label[table.labels]
    prior = (truth[truth >= 0] == value).mean()
    people = np.count_nonzero(np.bincount(table.persons[truth >= 0]))
    return Capped(name, place, value, rule.certainty, float(prior), int(people))


def _code_of(column: Column, text: pa.Array) -> int | None:
    """A category, or the bin that has this label or holds this number."""
    code = pc.index_in(text, column.labels)[0].as_py()
    if code is not None or column.edges is None or column.rule.kind == "category":
        return None if code is None else int(code)
    number = try_numbers(text, column.rule.kind)[0][0]
    rows = column.numbers == number
    if not rows.any() and np.isfinite(number):
        bins = np.searchsorted(column.edges, np.append(column.positions, number), "right")
        rows = ((bins[:-1] == bins[-1]) & ~np.isnan(column.positions))[column.codes]
    return int(column.codes[rows][0]) if rows.any() else None
