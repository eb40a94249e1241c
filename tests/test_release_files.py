import csv
from datetime import date, datetime

import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hideflow.sources.release import read_release, write_release
from hideflow.sources.values import as_text

AWKWARD = st.text("'=+-@\t\r\n \",;1.eNA\ufeffé", max_size=5)


@settings(deadline=None, derandomize=True)
@given(name=AWKWARD, cells=st.lists(st.none() | AWKWARD, min_size=1, max_size=6))
@example(name="=a", cells=[None, "", "'=1", "'-5", "-5", "'", "NA", None, None])
def test_a_one_column_csv_reads_back_exactly(tmp_path_factory, name, cells):
    path = tmp_path_factory.getbasetemp() / "one-column.csv"
    write_release(pa.table({name: pa.array(cells, pa.string())}), path)
    assert read_release(path).to_pydict() == {name: cells}


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_typed_cells_read_back_as_the_same_text(tmp_path, suffix):
    table = pa.table(
        {
            "int": [-1, None],
            "float": [-1e-7, 2.0],
            "bool": [True, None],
            "date": [date(2024, 1, 31), None],
            "time": [datetime(2024, 1, 31, 5), None],
            "label": pa.array(["-a", None]).dictionary_encode(),
        }
    )
    path = tmp_path / f"release{suffix}"
    write_release(table, path)
    assert list(map(as_text, read_release(path).columns)) == list(map(as_text, table.columns))
    whole = path.read_bytes()
    write_release(pa.concat_tables([table.slice(0, 1), table.slice(1)]), path)
    assert path.read_bytes() == whole


def test_formulas_are_neutralised_and_negative_numbers_are_not(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"]
    write_release(pa.table({"=h": [*formulas, "-2.5", "a=b"]}), tmp_path / "r.csv")
    with (tmp_path / "r.csv").open(newline="") as file:
        cells = [cell for (cell,) in csv.reader(file)]
    assert cells == ["'=h", *(f"'{formula}" for formula in formulas), "-2.5", "a=b"]


def test_parquet_holds_no_value_that_no_row_shows(tmp_path):
    column = pa.DictionaryArray.from_arrays([0], ["shown", "SECRET"])
    write_release(pa.table({"x": column}, metadata={"a": "SECRET"}), tmp_path / "r.parquet")
    table = read_release(tmp_path / "r.parquet")
    assert table.equals(pa.table({"x": ["shown"]}), check_metadata=True)
    assert b"SECRET" not in (tmp_path / "r.parquet").read_bytes()
