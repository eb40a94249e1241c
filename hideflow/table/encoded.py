"""A table as the solver and the attackers see it: each row is a symbol X and a label S."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from hideflow.arrays import Floats, Ints
from hideflow.errors import InputError
from hideflow.policy.protection import Protection
from hideflow.solve.joint import check_size
from hideflow.solve.problem import Distance
from hideflow.sources.labels import whole
from hideflow.sources.values import text_codes
from hideflow.table.column import Column, encode_column
from hideflow.table.distances import distance_table
from hideflow.table.limits import check_rows
from hideflow.table.quantities import public_rule
from hideflow.table.tally import count_pairs, distinct_among, distinct_rows, first_rows, number_rows

MIN_ROWS = 200
NOTABLY_MISSING = 0.005
MAX_UNBINNED = 20  # numbers with no declared type are categories up to this many values
MAX_PRIVATE_VALUES = 128


@dataclass(frozen=True)
class Secret:
    """A private column, or all of them together."""

    name: str
    columns: list[str]
    of_label: Ints  # its value under each label, or -1 where that does not tell

    @property
    def merge(self) -> Floats:
        """The matrix that turns chances of labels into chances of this secret's values."""
        return np.asarray(self.of_label[:, None] == np.arange(self.of_label.max() + 1), float)

    def chances(self, of_labels: Floats) -> Floats:
        """The chances of its values. One that is missing is taken to be like those on record."""
        merged = np.maximum(of_labels @ self.merge, 1e-300)
        return np.asarray(merged / merged.sum(axis=-1, keepdims=True))


@dataclass(frozen=True)
class Encoded:
    keep: list[Column]
    public: list[Column]
    private: list[Column]
    ids: pa.Array | None
    person_ids: pa.Array | None
    tuples: Ints  # the distinct rows of codes of `released`, sorted
    symbols: Ints  # each row's tuple
    labels: Ints  # each row's combination of private values
    secrets: list[Secret]

    @property
    def rows(self) -> int:
        return len(self.symbols)

    @property
    def released(self) -> list[Column]:
        return [*self.keep, *self.public]

    @cached_property
    def persons(self) -> Ints:
        """Each row's person, from 0. Unless the policy says otherwise, each row has its own."""
        if self.person_ids is None:
            return np.arange(self.rows)
        codes = text_codes(self.person_ids)
        return number_rows([first_rows(codes)[codes]], self.rows)  # in order of appearance

    @cached_property
    def all_secrets(self) -> list[Secret]:
        """Also each partly missing column's true value.

        As a value of its own, missing waters a share down: with 90% missing, by about seven times.
        """
        partial = []
        for column, secret in zip(self.private, self.secrets, strict=False):
            missing = column.cells.null_count
            if missing >= NOTABLY_MISSING * self.rows and column.size > 2:
                recorded = np.where(secret.of_label < column.size - 1, secret.of_label, -1)
                partial.append(Secret(f"{column.name}, where recorded", secret.columns, recorded))
        return [*self.secrets, *partial]

    @cached_property
    def counts(self) -> Floats:
        """Rows by symbol and label."""
        return count_pairs(self.symbols, self.labels, (len(self.tuples), self.labels.max() + 1))

    @cached_property
    def p_x(self) -> Floats:
        return np.bincount(self.symbols, minlength=len(self.tuples)) / self.rows

    @cached_property
    def distance(self) -> Distance:
        kept, free = np.split(self.tuples, [len(self.keep)], axis=1)
        weights = np.array([column.rule.weight for column in self.public])
        tables = tuple(distance_table(column) for column in self.public)
        return Distance.among(free, weights / weights.sum(), tables, distinct_rows(kept)[1])

    def of_rows(self, rows: Ints, cells: pa.Table) -> "Encoded":
        """These rows, which have these cells, with the whole table's codes, tuples and secrets."""

        def cut(columns: list[Column]) -> list[Column]:
            return [column.of_rows(rows, whole(cells[column.name])) for column in columns]

        ids, persons = (c if c is None else c.take(rows) for c in (self.ids, self.person_ids))
        columns = cut(self.keep), cut(self.public), cut(self.private)
        coded = self.tuples, self.symbols[rows], self.labels[rows]
        part = Encoded(*columns, ids, persons, *coded, self.secrets)
        vars(part)["all_secrets"] = self.all_secrets  # which the part's own rows must not decide
        return part

    def continuing(self, carried: pa.Table | None) -> "Encoded":
        """With each bin's representative as in the cells released before."""
        if carried is None:
            return self
        return replace(self, public=[c.represented_as(carried[c.name]) for c in self.public])

    def listing(self) -> pa.Table:
        """The tuples as text, with each bin's label."""
        columns = enumerate(self.released)
        return pa.table({c.name: c.labels.take(self.tuples[:, j]) for j, c in columns})


def encode(table: pa.Table, protection: Protection) -> Encoded:
    """Private columns that the table lacks are left out, and with none there is no secret."""

    def columns(names: list[str], exact: bool = False) -> list[Column]:
        cells = [whole(table[name]) for name in names]
        return [
            encode_column(name, values, protection.rule(name), exact=exact)
            for name, values in zip(names, cells, strict=True)
        ]

    check_rows(protection, table)
    keep = columns(protection.keep, exact=True)
    cells = {name: whole(table[name]) for name in protection.public}
    public = [encode_column(n, c, public_rule(protection, n, c)) for n, c in cells.items()]
    private = columns([name for name in protection.private if name in table.column_names])
    for column in (*keep, *public):
        _refuse_identifier(column, kept=column.name in protection.keep)
    codes = [column.codes for column in private] or [np.zeros(table.num_rows, np.int64)]
    values, labels = distinct_among(codes)
    _check_private(private, len(values))
    check_rows(protection, table, len(values))
    secrets = [Secret(column.name, [column.name], values[:, j]) for j, column in enumerate(private)]
    if len(private) > 1:
        names = [column.name for column in private]
        secrets.append(Secret(" + ".join(names), names, np.arange(len(values))))
    tuples, symbols = distinct_among([column.codes for column in (*keep, *public)])
    ids, persons = (whole(table[n]) if n else None for n in (protection.id, protection.person))
    return Encoded(keep, public, private, ids, persons, tuples, symbols, labels, secrets)


def check_estimable(table: Encoded) -> None:
    """Refuse a table too small to estimate P(S|X) from, or too large to solve for."""
    if table.rows < MIN_ROWS:
        raise InputError(
            f"The table has {table.rows} rows, too few to estimate what its columns give "
            f"away. At least {MIN_ROWS} are needed; collect more."
        )
    check_size(len(table.tuples), sum(int(secret.of_label.max()) + 1 for secret in table.secrets))


def is_identifier(values: int, rows: int) -> bool:
    return values > max(rows, MIN_ROWS) / 2


def _refuse_identifier(column: Column, kept: bool) -> None:
    present = len(column.cells) - column.cells.null_count
    if column.numbers is None and is_identifier(column.size, present):
        move = "move it to public and " if kept else ""
        raise InputError(
            f"Column {column.name!r} has {column.size:,} different values in {present:,} rows, so "
            f"it identifies people. List it under drop, or make it the id; or, if it is a "
            f'quantity, {move}bin it with type = "number" or "date" in [columns.{column.name}].'
        )


def _check_private(private: list[Column], combinations: int) -> None:
    for column in private:
        if column.size == 1:
            raise InputError(
                f"Private column {column.name!r} has the same value or bin in every row, so there "
                "is nothing to hide or to measure. List it under drop, or choose other bins."
            )
    if combinations > MAX_PRIVATE_VALUES:
        names = ", ".join(repr(column.name) for column in private)
        raise InputError(
            f"The private values of {names} occur in {combinations:,} combinations, and the limit "
            f'is {MAX_PRIVATE_VALUES}. Merge categories, or use type = "number" with fewer bins.'
        )
