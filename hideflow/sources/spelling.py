"""Deciding how a column's numbers or dates are written. What its cells leave open is refused."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Ints
from hideflow.errors import InputError
from hideflow.policy.reading import Spelling
from hideflow.sources.dates import ORDERS, canonical_dates
from hideflow.sources.labels import decode, encode, is_text, relabel, rows_with, value_type
from hideflow.sources.numbers import canonical_numbers
from hideflow.sources.sheet import Cells
from hideflow.sources.values import as_text, type_advice

Kind = Literal["number", "date"]
KEYS = {"number": "decimal", "date": "dates"}
_DIGIT = re.compile(r"\d")
_GLANCE = 50  # enough cells to rule out most wrong spellings, before reading them all


@dataclass
class Written:
    """A column of numbers or dates. A choice is a value of the key `decimal` or `dates`."""

    name: str
    cells: Cells
    kind: Kind
    spelling: Spelling

    @property
    def choices(self) -> list[str]:
        given = self.spelling.decimal if self.kind == "number" else self.spelling.dates
        return [given] if given else [".", ","] if self.kind == "number" else list(ORDERS)

    @cached_property
    def readings(self) -> dict[str, pa.Array]:
        """The distinct cells in canonical form, under each choice that reads them all."""
        distinct = self._encoded.dictionary
        if not all(map(_DIGIT.search, distinct[:_GLANCE].to_pylist())):
            return {}
        likely = [c for c in self.choices if not self._read(distinct[:_GLANCE], c).null_count]
        readings = {choice: self._read(distinct, choice) for choice in likely}
        return {choice: text for choice, text in readings.items() if not text.null_count}

    @property
    def is_ambiguous(self) -> bool:
        readings = list(self.readings.values())
        return any(not other.equals(readings[0]) for other in readings[1:])

    @property
    def shown(self) -> str | None:
        """The choice that the cells prove, where the policy makes none."""
        return next(iter(self.readings)) if len(self.readings) == 1 < len(self.choices) else None

    @property
    def is_mostly_read(self) -> bool:
        present = len(self._text) - self._text.null_count
        return present > 0 and bool(self.readings or 2 * len(self._fewest_faults()[1]) < present)

    def canonical(self, elsewhere: str | None = None) -> pa.Array:
        return decode(self.respelt(elsewhere))

    def respelt(self, elsewhere: str | None = None) -> pa.DictionaryArray:
        """`elsewhere` is the choice that the file's other columns prove."""
        if not self.readings:
            raise self._unreadable()
        if self.is_ambiguous and elsewhere is None:
            raise self._ambiguous()
        reading = self.readings[elsewhere or ""] if self.is_ambiguous else self._first
        text = self._text
        if self._encoded is text:
            text = relabel(text, reading)
        elif not reading.equals(self._encoded.dictionary):
            text = encode(pc.coalesce(reading.take(self._encoded.indices), decode(text)))
        if self.kind == "date" and self.cells.stored is not None and not self.cells.stored.all():
            self._refuse_half_converted(decode(text))
        return text

    @property
    def _first(self) -> pa.Array:
        return next(iter(self.readings.values()))

    @cached_property
    def _text(self) -> pa.DictionaryArray:
        column = encode(self.cells.values)
        text = as_text(column.dictionary)
        is_decimal = pa.types.is_decimal(value_type(column))
        return relabel(column, canonical_numbers(text, ".") if is_decimal else text)

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        """Without the numbers that the file stored as such, which are canonical already."""
        stored = self.cells.stored if is_text(self.cells.values) else True
        if self.kind == "date" or stored is None:
            return self._text
        if np.all(stored | np.asarray(self._text.is_null())):
            return encode(pa.array([], pa.string()))
        return encode(pc.if_else(stored, None, decode(self._text)))

    def _read(self, text: pa.Array, choice: str, **keys: object) -> pa.Array:
        if self.kind == "number":
            return canonical_numbers(text, choice)
        return canonical_dates(text, self.spelling.model_copy(update={"dates": choice} | keys))

    def _rows(self, flags: pa.Array) -> Ints:
        """The numbers of the rows whose distinct cell is flagged."""
        return np.flatnonzero(rows_with(self._encoded, flags)) + 1

    def _ambiguous(self) -> InputError:
        other = next(text for text in self.readings.values() if not text.equals(self._first))
        doubt = {
            "number": "its mark may be for decimals or for thousands",
            "date": "its day, month and year could be in more than one order",
        }
        return InputError(
            f"Column {self.name!r}, row {self._rows(pc.not_equal(self._first, other))[0]} is "
            f"ambiguous: {doubt[self.kind]}, and no other cell settles it. Set [read] "
            f"{KEYS[self.kind]} = {' or '.join(map(_quoted, self.readings))}."
        )

    def _fewest_faults(self) -> tuple[str, Ints]:
        distinct = self._encoded.dictionary
        faults = {c: self._rows(self._read(distinct, c).is_null()) for c in self.choices}
        return min(faults.items(), key=lambda fault: len(fault[1]))

    def _unreadable(self) -> InputError:
        choice, rows = self._fewest_faults()
        return InputError(
            f"Column {self.name!r}, row {rows[0]} is not a {self.kind} ({len(rows)} in all). "
            + self._advice(decode(self._text[rows[0] - 1 : rows[0]]), choice)
        )

    def _advice(self, cell: pa.Array, choice: str) -> str:
        def reads(choices: list[str], **keys: object) -> bool:
            return any(not self._read(cell, other, **keys).null_count for other in choices)

        if reads([".", ","] if self.kind == "number" else list(ORDERS)):
            return (
                f"It does not fit {KEYS[self.kind]} = {_quoted(choice)}. Write the whole column "
                f"one way, and check [read] {KEYS[self.kind]}."
            )
        if self.kind == "date":
            if reads(list(ORDERS), drop_times=True) or reads([choice], drop_times=True):
                return "It has a time of day. To keep the day alone, set [read] drop_times = true."
            if reads(list(ORDERS), drop_times=True, first_year=2000):
                return "Its year has two digits. Set [read] first_year to the earliest it can mean."
            if reads(["excel"], drop_times=True):
                return 'If it is a spreadsheet\'s count of days, set [read] dates = "excel".'
        return type_advice(self.kind) + ' For a column of codes, set type = "category".'

    def _refuse_half_converted(self, text: pa.Array) -> None:
        """A spreadsheet set to the other order swaps the dates it can, and leaves the rest text."""
        month, day = (pc.utf8_slice_codeunits(text, at, at + 2).cast(pa.int8()) for at in (5, 8))
        numeric = pc.match_substring_regex(decode(self._text), r"^\d\d?[-/.]\d\d?[-/.]\d")
        converted = pc.and_(pc.not_equal(day, month), self.cells.stored)
        left, swapped = day.filter(numeric).drop_null(), day.filter(converted).drop_null()
        if len(left) and len(swapped) and pc.max(swapped).as_py() <= 12 < pc.min(left).as_py():
            raise InputError(
                f"In column {self.name!r}, only days up to the 12th are stored as dates, so the "
                "spreadsheet may have swapped their day and month. Use the file that it imported."
            )


def _quoted(choice: str) -> str:
    return f'"{choice}"'


def shared_decimal(columns: list[Written]) -> str | None:
    """The decimal mark that some of a file's columns prove and none contradicts."""
    marks = {column.shown for column in columns if column.kind == "number"} - {None}
    return marks.pop() if len(marks) == 1 else None
