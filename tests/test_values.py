from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from hideflow.errors import InputError
from hideflow.sources.values import as_numbers, as_text


def test_typed_and_text_cells_share_one_text_form():
    assert as_text(pa.chunked_array([[1], [None, 20]])).to_pylist() == ["1", None, "20"]
    assert as_text(pa.array(["a", None]).dictionary_encode()).to_pylist() == ["a", None]


@pytest.mark.parametrize(
    "cells", [["+1.50", None, " -2e1 "], [1.5, None, -20.0], [Decimal("1.5"), None, Decimal(-20)]]
)
def test_numbers(cells):
    np.testing.assert_array_equal(as_numbers(pa.array(cells), "n", "number"), [1.5, np.nan, -20])


@pytest.mark.parametrize("day", ["1969-12-30", date(1969, 12, 30), datetime(1969, 12, 30)])
def test_dates_are_days_since_1970(day):
    np.testing.assert_array_equal(as_numbers(pa.array([day, None]), "d", "date"), [-2, np.nan])


@pytest.mark.parametrize(
    ("kind", "cell"),
    [("number", cell) for cell in ["1,5", "nan", "inf", "1e999", "0x10", "7 kg"]]
    + [("date", cell) for cell in ["01/02/2023", "2023-02-30", "2023-01-02 10:30", "19000"]],
)
def test_a_bad_cell_is_located_and_not_quoted(kind, cell):
    with pytest.raises(InputError, match="'x', row 2") as caught:
        as_numbers(pa.array([None, cell]), "x", kind)
    assert cell not in str(caught.value)
    assert caught.value.__context__ is None


def test_a_date_reads_the_same_as_a_timestamp():
    days = pa.array([19000, None], pa.date32())
    assert as_text(days.cast(pa.timestamp("us"))).equals(as_text(days))
