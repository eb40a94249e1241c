from datetime import date

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hideflow.errors import InputError
from hideflow.policy.reading import Spelling
from hideflow.sources.proposal import propose
from hideflow.sources.sheet import Cells
from hideflow.sources.spelling import Written
from hideflow.sources.values import as_text


def read(kind, *cells, **keys):
    column = Cells(pa.chunked_array([cells], pa.string()))
    return Written("x", column, kind, Spelling(**keys)).canonical().to_pylist()


@settings(deadline=None, derandomize=True, max_examples=150)
@given(st.decimals(-(10**12), 10**12, places=3), st.sampled_from([",.", ".,", "\xa0,", "'."]))
def test_a_number_reads_the_same_however_it_is_written_or_stored(number, marks):
    written = f"{number:,}".translate(str.maketrans(",.", marks))
    [text] = read("number", written, decimal=marks[1])
    assert float(text) == float(number)
    assert read("number", f"{number:e}", text, decimal=".") == [text, text]
    assert as_text(pa.array([float(number)])).to_pylist() == [text]
    assert as_text(pa.array([number], pa.decimal128(20, 3))).to_pylist() == [text]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234", "0.5"], ["1.234", "0.5"]),
        (["1.234", "0,5"], ["1234", "0.5"]),
        (["1,234", "1,234,567"], ["1234", "1234567"]),
        (["0.123", None], ["0.123", None]),
        (["1 234", "+007", "−0", "12,34,567"], ["1234", "7", "0", "1234567"]),
        (["12345678901234567891.0"], ["12345678901234567891"]),
    ],
)
def test_one_cell_can_settle_the_decimal_mark(cells, expected):
    assert read("number", *cells) == expected


@settings(deadline=None, derandomize=True, max_examples=150)
@given(
    st.dates(date(1930, 1, 1), date(2029, 12, 31)),
    st.sampled_from(
        [
            *[(form, None) for form in ("%Y/%m/%d", "%Y%m%d", "%d %b %Y", "%B %d, %Y", "%d%b%Y")],
            ("%Y-%m-%dT00:00:00.000Z", None),
            ("%Y年%m月%d日", None),
            ("%d.%m.%Y 00:00", "day-first"),
            ("%d-%b-%y", "day-first"),
            ("%m/%d/%y 12:00:00 AM", "month-first"),
            ("%y-%m-%d", "year-first"),
        ]
    ),
)
def test_dates_as_strftime_writes_them(day, spelling):
    form, order = spelling
    assert read("date", day.strftime(form), dates=order, first_year=1930) == [day.isoformat()]


def test_keys_that_settle_dates():
    assert read("date", "01/02/2024", "01/13/2024") == ["2024-01-02", "2024-01-13"]
    assert read("date", "45322", "2024-02-01", dates="excel") == ["2024-01-31", "2024-02-01"]
    assert read("date", "2024-01-31 23:30-05:00", drop_times=True) == ["2024-01-31"]


@pytest.mark.parametrize(
    ("kind", "cells", "keys", "message"),
    [
        ("number", ["7", "1.234"], {}, 'row 2 is ambiguous.*decimal = "." or ","'),
        ("number", ["7", "1,234"], {}, "row 2 is ambiguous"),
        ("number", ["1.5", "3.5", "2,5"], {}, "row 3 .*one way"),
        ("number", ["1.5"], {"decimal": ","}, "does not fit decimal"),
        ("number", ["1", "12,34.5", "7 kg", "1e999"], {}, r"row 2 is not a number \(3 in all"),
        ("date", ["03/03/2023", "01/02/2023"], {}, 'row 2 .*"day-first" or "month-first"'),
        ("date", ["13/01/2023", "01/13/2023"], {}, "one way"),
        ("date", ["01/13/2023"], {"dates": "day-first"}, "does not fit dates"),
        ("date", ["13/01/23"], {}, "first_year"),
        ("date", ["13/01/23"], {"first_year": 1950}, '"day-first" or "year-first"'),
        ("date", ["2023-01-13 10:30"], {}, "drop_times"),
        ("date", ["45322.5"], {"dates": "excel"}, "drop_times"),
        ("date", ["45322"], {}, 'dates = "excel"'),
        ("date", ["2023-02-30"], {}, "not a date"),
    ],
)
def test_nothing_is_guessed_and_no_cell_is_quoted(kind, cells, keys, message):
    with pytest.raises(InputError, match=message) as caught:
        read(kind, *cells, **keys)
    assert cells[-1] not in str(caught.value)


def test_proposals():
    columns = {
        "age": ["39", "?"],
        "pay": ["1.234", "7"],
        "rate": ["0,5", None],
        "zip": ["12345", "01234"],
        "seen": ["31/01/2024 10:30", None],
        "born": ["01/02/1990", None],
        "sex": ["F", "NA"],
    }
    proposed = propose(pa.table(columns))
    assert {name: (p.kind, p.read, p.open_key) for name, p in proposed.items()} == {
        "age": ("number", {"missing": ["?"]}, None),
        "pay": ("number", {"decimal": ","}, None),
        "rate": ("number", {"decimal": ","}, None),
        "zip": ("category", {}, None),
        "seen": ("date", {"drop_times": True, "dates": "day-first"}, None),
        "born": ("date", {}, "dates"),
        "sex": ("category", {}, None),
    }
    assert proposed["pay"].canonical.to_pylist() == ["1234", "7"]
