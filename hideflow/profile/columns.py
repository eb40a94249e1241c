"""What one column seems to be, from its name and its cells."""

import re
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Floats, Ints
from hideflow.estimate.features import MANY_CATEGORIES, RARE_CATEGORY_ROWS, RARE_COLUMN_SHARE
from hideflow.policy.columns import EPOCH, ColumnRule
from hideflow.sources.coded import cells_from
from hideflow.sources.values import as_text, parse_numbers
from hideflow.table.bins import as_floats
from hideflow.table.column import Column, encode_column, occurring

Kind = Literal["category", "number", "date"]

_KEY_WORDS = {"id", "uuid", "guid", "key", "nbr", "mrn", "ssn", "ref"}
_LAST_KEY_WORDS = {"no", "nr", "num", "number"}  # "patient number", but not "number of visits"
_CODE_WORDS = {"code", "zip", "zipcode", "postcode", "plz", "fips", "icd", "diag", "type"}
_PERSON_WORDS = {
    *("person", "patient", "customer", "client", "user", "member", "employee", "student"),
    *("subject", "respondent", "participant", "pupil", "citizen", "mrn", "ssn"),
}
_CONTACT = re.compile(
    r"\b((first|last|full|given|family|maiden|sur|fore) ?name|e ?mail|(tele)?phone|mobile|fax"
    r"|address|street|passport|iban)\b|^name$"
)
_NAME_WORDS = {"name", "vorname", "nachname", "nom", "prénom", "nombre", "apellido", "naam"}
_REMARK_WORDS = {"note", "notes", "comment", "comments", "remark", "remarks", "memo", "bemerkung"}
_EMAIL = r"^[^@\s]+@[^@\s]+\.[^@\s]+$"
_HIGH_MARKS = [10.0**digits - less for digits in range(2, 10) for less in (1, 2, 3, 4)]
_HIGH_MARKS += [9, 77, 88, 777, 888, 7777, 8888, 99.9, 999.9, 99.99, 999.99, 9999.9]
_LOW_MARKS = [-1.0, -2, -3, -7, -8, *(1 - 10**digits for digits in range(1, 8))]
_HIGH_DATES = as_floats([date(year, 12, 31) for year in (2099, 2999, 9999)])
_LOW_DATES = as_floats([date(1, 1, 1), date(1899, 12, 30), date(1900, 1, 1), EPOCH])
PERSON_HINT = ", or make it person if it says whose a row is"
FREE_TEXT = "free text, which can say anything"
DECADE = 3650
FEW_VALUES = 20
MANY_VALUES = 100


@dataclass(frozen=True)
class Profile:
    name: str
    cells: pa.Array
    counts: Ints  # of each value that is not missing
    kind: Kind
    special: list[float] | list[date] = field(default_factory=list)
    unfit: str | None = None  # why it should not be released
    may_be_id: bool = False
    may_be_person: bool = False
    _by_bins: dict[int, Column] = field(default_factory=dict, init=False)

    def encoded(self, bins: int) -> Column:
        """A category has no bins, and a number with few values gets one for each."""
        values = len(self.counts) - len(self.special)
        if self.kind == "category" or values <= 1.25 * bins:  # so that months stay apart
            bins = values
        if bins not in self._by_bins:
            rule = ColumnRule()
            if self.kind != "category":
                rule = ColumnRule(type=self.kind, bins=bins, special=self.special)
            self._by_bins[bins] = encode_column(self.name, self.cells, rule)
        return self._by_bins[bins]

    @property
    def commonest_share(self) -> float:
        """Missing counts as a value."""
        return float(max(self.counts.max(initial=0), self.cells.null_count) / len(self.cells))


def describe(name: str, column: pa.Array | pa.ChunkedArray) -> Profile:
    cells, values, counts = _tallied(column)
    if len(values) + bool(cells.null_count) < 2:
        reason = "the same in every row" if len(values) else "empty"
        return Profile(name, cells, counts, "category", unfit=reason)

    words = _words(name)
    keyed = bool(_KEY_WORDS & set(words) or _LAST_KEY_WORDS & set(words[-1:]))
    keyed |= bool(re.search(r"[A-Z]{4}ID$|^(user|cust|pat)\w*id$", name))
    personal = bool(_PERSON_WORDS & set(words)) and (keyed or len(words) == 1 or "name" in words)
    variety = len(values) / counts.sum()
    many = len(values) > MANY_VALUES
    coded = keyed or bool(_CODE_WORDS & set(words)) or (personal and many)
    kind, special = _kind(values, counts, coded)
    unfit = _identifying(words, values, counts, kind, personal) or _too_fine(counts, kind, keyed)
    # A code with no spaces, or with a key's name. A person's name is not unique for long.
    is_key = kind == "category" and not cells.null_count and many
    is_key &= keyed or (_share(values, r"^[\w-]+$") == 1 and not _CONTACT.search(" ".join(words)))
    repeats = variety < 1 and (personal or (keyed and variety > 0.25 and not _is_place(words)))
    return Profile(
        name, cells, counts, kind, special, unfit, is_key and variety == 1, is_key and repeats
    )


def _tallied(column: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, pa.Array, Ints]:
    """The cells as encoded text, its distinct values in order of appearance, and their counts."""
    labels, rows, _, places = occurring(column)
    text = as_text(labels).dictionary_encode()
    codes = text.indices.fill_null(-1).to_numpy()
    counts = np.bincount(codes + 1, rows)[1:].astype(np.int64)
    return cells_from(text.dictionary, codes[places]), text.dictionary, counts


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _is_place(words: list[str]) -> bool:
    return bool(_CODE_WORDS & set(words) or _CONTACT.search(" ".join(words)))


def _share(values: pa.Array, pattern: str) -> float:
    return float(pc.mean(pc.match_substring_regex(values[:1000], pattern)).as_py())


def _kind(values: pa.Array, counts: Ints, coded: bool) -> tuple[Kind, list[float] | list[date]]:
    if len(values) <= 2:
        return "category", []
    if (days := _all_as(values, "date")) is not None:
        marks = _special(days, counts, "date")
        return "date", [EPOCH + timedelta(days=day) for day in marks]
    if coded or (numbers := _all_as(values, "number")) is None:
        return "category", []
    # Leading zeros mark a code, and so do nine digits or more in every cell.
    digits = pc.any(pc.match_substring_regex(values, r"^0\d+$")).as_py()
    if digits or _share(values, r"^\+?\d{9,}$") == 1:
        return "category", []
    return "number", _special(numbers, counts, "number")


def _all_as(values: pa.Array, kind: Literal["number", "date"]) -> Floats | None:
    """None unless every value is of this kind, which the first few mostly disprove."""
    for part in (values[:MANY_VALUES], values):
        numbers, unreadable = parse_numbers(part, kind)
        if unreadable.any():
            return None
    return numbers


def _special(values: Floats, counts: Ints, kind: Kind) -> list[float]:
    """Customary markers that several rows have, and that lie well apart from the other values."""
    highs, lows = (_HIGH_DATES, _LOW_DATES) if kind == "date" else (_HIGH_MARKS, _LOW_MARKS)
    high, low = np.isin(values, highs), np.isin(values, lows)
    rest = values[~high & ~low]
    if len(rest) < 2:
        return []
    if kind == "date":
        apart = high & (values > rest.max() + DECADE) | low & (values < rest.min() - DECADE)
    else:
        reach = max(np.ptp(rest) / 2, 5 if rest.max() > 9 else 2)
        apart = high & (values > rest.max() + reach)
        apart |= low & ((rest.min() >= 0) | (values < rest.min() - reach))
    # One person's value has no place in a policy.
    return sorted(set(values[apart & (counts > 1)].tolist()))


def _identifying(
    words: list[str], values: pa.Array, counts: Ints, kind: Kind, personal: bool
) -> str | None:
    varied = len(values) > min(FEW_VALUES, counts.sum() / 2)
    named = _CONTACT.search(" ".join(words)) or (personal and "name" in words)
    named = named or (bool(words) and _NAME_WORDS.issuperset(words))
    if _share(values, _EMAIL) > 0.5 or (varied and named and (kind == "category" or _long(values))):
        return "names or contact details"
    if kind == "number" and len(values) == counts.sum():
        steps = np.diff(parse_numbers(values, "number")[0])
        return "a row number" if (steps == 1).mean() > 0.9 else None
    # However few, remarks are where a file keeps what fits no column.
    if kind == "category" and _REMARK_WORDS & set(words[-1:]) and _share(values, r"\S\s+\S") > 0:
        return FREE_TEXT
    if kind != "category" or not varied:
        return None
    if _share(values, r"^(\S+\s+){4}") > 0.5 and len(values) > counts.sum() / 20:
        return FREE_TEXT
    if len(values) > counts.sum() / 2:
        return "different in most rows, so it identifies people"
    return None


def _long(values: pa.Array) -> bool:
    return _share(values, r"^\d{6,}$") > 0.9


def _too_fine(counts: Ints, kind: Kind, keyed: bool) -> str | None:
    """Past this the estimate cannot learn each value's effect, and the margin eats the budget."""
    rare = counts[counts < RARE_CATEGORY_ROWS]
    sparse = len(rare) >= MANY_CATEGORIES and rare.sum() >= RARE_COLUMN_SHARE * counts.sum()
    if kind == "category" and (sparse or len(counts) > 3 * MANY_VALUES):
        return "too many rare values; group them first" + PERSON_HINT * keyed
    return None
