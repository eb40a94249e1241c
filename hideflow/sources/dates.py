"""Dates as people write them, turned into the form 2024-01-31."""

import re
from contextlib import suppress
from datetime import date, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from hideflow.policy.reading import Spelling
from hideflow.sources.values import iso_days

ORDERS = {"day-first": "dmy", "month-first": "mdy", "year-first": "ymd"}
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    word: number
    for number, name in enumerate(_NAMES.split(), start=1)
    for word in (name, name[:3], name[:4])
}
_ZONE = r" ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)?$"
_MIDNIGHT = rf"(?i),?[ T](?:0?0:00(?::00(?:[.,]0+)?)?|12:00(?::00)? ?AM){_ZONE}"
_ANY_TIME = rf"(?i),?[ T]\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?{_ZONE}"
_PART, _GAP = r"(\d+|[a-z]+)(?:st|nd|rd|th)?", r"(?:[-/., 年月]+|(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d))"
_WRITTEN = re.compile(rf"{_PART}{_GAP}{_PART}{_GAP}{_PART}[.日]?", re.ASCII)
_COMPACT = re.compile(r"((?:18|19|20|21)\d\d)(\d\d)(\d\d)", re.ASCII)
_SERIAL = re.compile(r"(\d{1,7})(?:[.,](\d+))?", re.ASCII)
_EXCEL_EPOCH = date(1899, 12, 30)
_FIRST_TRUE_SERIAL = 61  # Excel counts a 29 February 1900


def canonical_dates(text: pa.Array, spelling: Spelling) -> pa.Array:
    """Null where a cell is no date in this spelling, whose `dates` must be set."""
    with suppress(pa.ArrowInvalid):
        if text.cast(pa.date32()).cast(pa.string()).equals(text):
            return text
    time = _ANY_TIME if spelling.drop_times else _MIDNIGHT
    text = pc.replace_substring_regex(text, time, "")
    done = iso_days(text).is_valid()
    days = pc.if_else(done, None, text).dictionary_encode()
    read = [_read(day.lower(), spelling) for day in days.dictionary.to_pylist()]
    respelt = pa.array([day and day.isoformat() for day in read], pa.string())
    return pc.if_else(done, text, respelt.take(days.indices))


def _read(cell: str, spelling: Spelling) -> date | None:
    with suppress(ValueError, OverflowError):
        if spelling.dates == "excel" and (serial := _SERIAL.fullmatch(cell)):
            whole = spelling.drop_times or not int(serial[2] or 0)
            fits = whole and int(serial[1]) >= _FIRST_TRUE_SERIAL
            return _EXCEL_EPOCH + timedelta(int(serial[1])) if fits else None
        if written := _COMPACT.fullmatch(cell) or _WRITTEN.fullmatch(cell):
            return _assemble(written.groups(), spelling)
    return None


def _assemble(parts: tuple[str, ...], spelling: Spelling) -> date | None:
    """The order matters only where the cell does not show it."""
    order = ORDERS.get(spelling.dates or "", "")
    if parts[0].isalpha():
        order = "mdy"
    elif len(parts[0]) == 4:
        order = "ymd"
    elif parts[1].isalpha() and len(parts[2]) == 4:
        order = "dmy"
    if not order or (parts[1].isalpha() and order == "mdy"):
        return None
    year, month, day = (parts[order.index(part)] for part in "ymd")
    if len(day) > 2 or (month.isdigit() and len(month) > 2):
        return None
    if len(year) == 2 and spelling.first_year:
        year = str(spelling.first_year + (int(year) - spelling.first_year) % 100)
    return date(int(year), _MONTHS.get(month) or int(month), int(day)) if len(year) == 4 else None
