from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hideflow.errors import InputError
from hideflow.policy.file import ReadOptions
from hideflow.policy.protection import Protection
from hideflow.sources.hierarchy import read_hierarchy
from hideflow.sources.snapshot import ingest

CLEAN = "s,x,name\nF,00123,a\nNA,,b\nNone,Zoë,c\n"
CELLS = {"s": ["F", "NA", "None"], "x": ["00123", None, "Zoë"]}


def snapshot(source, public=("x",), private=("s",), drop=("name",), into=None, **options):
    protection = Protection(private=private, public=public, drop=drop, budget={"leakage": 0.1})
    destination = (into or source.parent) / "snapshot.parquet"
    ingest(source, ReadOptions(**options), protection, destination)
    return destination


def saved(folder, content):
    path = folder / "it's [1]*.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN.replace(",", ";").replace("\n", "\r\n"), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", " , "), {}),
        (CLEAN.replace("\n", "\r\n", 1), {}),
        (CLEAN.replace("\nNA", "\n\n  \n,,\nNA") + ",,\n", {}),
        (CLEAN.replace("s,x,name", '"s","x","name"').encode("utf-8-sig"), {}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (CLEAN.encode("cp1252"), {"encoding": "windows-1252"}),
        (CLEAN.replace(",", ":"), {"delimiter": ":"}),
        (CLEAN.replace(",,", ",?,"), {"missing": ["?"]}),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_bytes(tmp_path, content, options):
    clean = snapshot(saved(tmp_path, CLEAN))
    assert pq.read_table(clean).to_pydict() == CELLS
    expected = clean.read_bytes()
    assert snapshot(saved(tmp_path, content), **options).read_bytes() == expected


def test_names_and_cells_stay_text(tmp_path):
    source = saved(tmp_path, 's,"x"", 1); DROP --",S\n"a,""b""\nc",\'); --,3\n')
    table = pq.read_table(snapshot(source, public=['x", 1); DROP --', "S"], drop=[]))
    assert table.to_pydict() == {"s": ['a,"b"\nc'], 'x", 1); DROP --': ["'); --"], "S": ["3"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("s,x,name\na,2,b\nTotal,2,\n", "row of totals"),
        ("s,x,name\n", "no rows"),
        ("s,x,x,name\n1,2,3,4\n", "Columns 2 and 3"),
        ("s,x,name\n1,2,3\nSECRET,2\n1,2,3\n", "row 2 below the header has fewer"),
        ("s,x,name\n1,2,3\n1,2,3\n1,2,3,SECRET\n", "row 3 below the header has more"),
        ('s,x,name\n1,"SECRET,3\n1,2,3\n', "row 1 .* unclosed quote"),
        (b"s,x,name\n1,2,3\nSECRET\xe9,2,3\n", r"Line 3 .*\[read\] encoding"),
        ("SECRET,SECRET,3\n1,2,3\n", "first row must hold the column names"),
        ("SECRET report\ns,x,name\n1,2,3\n", "above the header"),
    ],
)
def test_bad_files_are_refused_without_quoting_them(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as caught:
        snapshot(saved(tmp_path, content))
    assert "SECRET" not in str(caught.value)
    assert caught.value.__context__ is None
    assert len(list(tmp_path.iterdir())) == 1


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="no readable file"):
        snapshot(tmp_path / "absent.csv")


def test_parquet_keeps_its_types_and_may_drop_a_nested_column(tmp_path):
    kept = {"s": [True, None], "x": [date(2024, 1, 31), None], "X": [Decimal("1.50"), None]}
    source = tmp_path / "year=2024" / "t[1]*.parquet"
    source.parent.mkdir()
    pq.write_table(pa.table(kept | {"name": [[1], [2]]}), source)
    pq.write_table(pa.table({"other": [1]}), source.with_name("t1.parquet"))
    assert pq.ParquetFile(snapshot(source, public=["x", "X"])).read().equals(pa.table(kept))
    with pytest.raises(InputError, match="'name' holds nested"):
        snapshot(source, public=["x", "X", "name"], drop=[])
    source.write_bytes(source.read_bytes()[:-20])
    with pytest.raises(InputError, match="not a whole Parquet file"):
        snapshot(source)


def test_a_large_file_keeps_its_order(tmp_path):
    rows = [str(row) for row in range(300_000)]
    source = saved(tmp_path, "s,x,name\n" + "".join(f"a,{row},{'.' * 60}\n" for row in rows))
    assert pq.read_table(snapshot(source))["x"].to_pylist() == rows


@pytest.mark.parametrize(
    ("file", "delimiter", "rows"),
    [("adult/adult.csv", ";", 30_162), ("diabetes/diabetic_data.csv", ",", 101_766)],
)
def test_public_tables_load_as_they_are(shared_data, tmp_path, file, delimiter, rows):
    lines = (shared_data / file).read_text().splitlines()
    first, *others = lines[0].split(delimiter)
    table = pq.read_table(snapshot(shared_data / file, others, [first], [], into=tmp_path))
    assert table.num_rows == rows
    assert list(table.slice(rows - 1).to_pylist()[0].values()) == lines[-1].split(delimiter)


def test_hierarchy(tmp_path):
    assert read_hierarchy(saved(tmp_path, "\ufeff1;[0, 5[;*\r\n7;[5, 10[;*\r\n\r\n")) == [
        ["1", "[0, 5[", "*"],
        ["7", "[5, 10[", "*"],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "not a hierarchy"), ("a;b;*\nc;*\n", "Row 2 .* 3 levels"), ("a;b\na;c\n", "regroups")],
)
def test_bad_hierarchy(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_hierarchy(saved(tmp_path, content))
