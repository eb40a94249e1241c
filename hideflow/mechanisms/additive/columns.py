"""The public columns that noise applies to, as a matrix, and the way back to cells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Floats, Ints
from hideflow.errors import InputError
from hideflow.numeric.domain import CROWD, Domain
from hideflow.numeric.moments import Units
from hideflow.sources.values import as_numbers, as_type
from hideflow.table.bins import as_floats
from hideflow.table.column import Column
from hideflow.table.encoded import Encoded

ORDINARY, MISSING = -1, -2  # a cell's state; that of a special value is its code
MAX_COLUMNS = 2000
MAX_DECIMAL_DIGITS = 18


@dataclass(frozen=True)
class Numbers:
    columns: list[Column]
    states: Ints
    values: Floats  # NaN where the state is not ordinary
    persons: Ints

    @classmethod
    def of(cls, table: Encoded) -> "Numbers":
        columns = [column for column in table.public if column.numbers is not None]
        _check(columns)
        values, states = np.empty((table.rows, len(columns))), []
        for j, column in enumerate(columns):
            ordinary = ~np.isnan(column.positions[column.codes])
            state = np.where(column.cells.is_null(), MISSING, column.codes)
            # A handful of values would be their own range, and noise within it would hide none.
            enough = len(np.unique(table.persons[ordinary])) >= CROWD
            states.append(np.where(ordinary, ORDINARY if enough else MISSING, state))
            values[:, j] = np.where(ordinary & enough, np.asarray(column.numbers), np.nan)
        numbers = cls(columns, np.column_stack(states), values, table.persons)
        if not Units.of(numbers.clipped).spread.any():
            raise InputError(
                "No public column of numbers varies among enough people for noise to protect it. "
                'Add rows, or use mechanism = "mapping".'
            )
        return numbers

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def units(self) -> Units:
        return Units.of(self.values)

    @cached_property
    def varying(self) -> Ints:
        return np.flatnonzero(self.units.spread)

    @cached_property
    def domains(self) -> dict[int, Domain]:
        domains = {}
        for j in self.varying.tolist():
            checks, present = self.columns[j].rule.checks, ~np.isnan(self.values[:, j])
            low, high = (m if m is None else as_floats([m])[0] for m in (checks.min, checks.max))
            domains[j] = Domain.of(self.values[present, j], self.persons[present], low, high)
        return domains

    @cached_property
    def clipped(self) -> Floats:
        clipped = self.values.copy()
        for j, domain in self.domains.items():
            clipped[:, j] = clipped[:, j].clip(domain.low, domain.high)
        return clipped

    def read(self, cells: pa.Table) -> Floats:
        """These columns of any table, with NaN for what is missing or special."""
        read = []
        for column in self.columns:
            assert column.rule.kind != "category"
            numbers = as_numbers(cells[column.name], column.name, column.rule.kind)
            read.append(np.where(np.isin(numbers, as_floats(column.rule.special)), np.nan, numbers))
        return np.column_stack(read)

    def cells(self, j: int, values: Floats, states: Ints) -> pa.Array:
        """Every cell is spelled the same way, since a spelling could tell of the original."""
        column = self.columns[j]
        if j in self.domains:
            text = _spelled(np.nan_to_num(values), self.domains[j], column.rule.kind == "date")
            ordinary = _typed(text, column)
        else:
            ordinary = column.cells.take([int(np.argmax(self.states[:, j] == ORDINARY))])[0]
        others = column.representatives.take(pa.array(states, mask=states < 0))
        return pc.if_else(states == ORDINARY, ordinary, others)


def _spelled(values: Floats, domain: Domain, dates: bool) -> pa.Array:
    if dates:
        return pa.array(values.astype(np.int32)).cast(pa.date32())
    if domain.decimals == 0 and np.abs(values).max() < 2.0**63:
        return pa.array(values.astype(np.int64))
    if 0 < domain.decimals <= MAX_DECIMAL_DIGITS:
        return pa.array(values).cast(pa.decimal128(38, domain.decimals))
    return pa.array(values)


def _typed(spelled: pa.Array, column: Column) -> pa.Array:
    kind = column.cells.type
    if pa.types.is_timestamp(kind):
        midnight = spelled.cast(pa.timestamp(kind.unit))
        return pc.assume_timezone(midnight, kind.tz, nonexistent="latest") if kind.tz else midnight
    return as_type(spelled, kind, column.name)


def _check(columns: list[Column]) -> None:
    if not columns:
        raise InputError(
            'mechanism = "noise" needs a public column of numbers or dates. Give one '
            'type = "number" in its [columns] section, or use mechanism = "mapping".'
        )
    if len(columns) > MAX_COLUMNS:
        raise InputError(
            f"There are {len(columns):,} public columns of numbers, and noise takes at most "
            f"{MAX_COLUMNS:,}. List some under drop."
        )
    for column in columns:
        if column.rule.release != "representative" or column.rule.domain is not None:
            raise InputError(
                f"Noise releases {column.name!r} as numbers within a range, so its release and "
                "domain keys cannot apply. Remove them; checks.min and checks.max set the range."
            )
        if column.rule.distance not in (None, "squared"):
            raise InputError(
                f"Noise measures a change in {column.name!r} by its square. Remove its distance."
            )
