import argparse
import csv
import gzip
import json
import unicodedata
from datetime import date, datetime
from decimal import Decimal
from functools import partial

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
import xlwt

from hideflow import text
from hideflow.cli.reading import add_read_arguments, read_options
from hideflow.errors import InputError
from hideflow.policy.protection import Protection
from hideflow.policy.reading import ReadOptions
from hideflow.policy.roles import Wanted
from hideflow.sources import records
from hideflow.sources.header import NoHeaderError
from hideflow.sources.hierarchy import read_hierarchy
from hideflow.sources.snapshot import load
from hideflow.sources.stored import write_parquet
from hideflow.sources.table import read_table

NAMES = ["s", "x", "net pay", "day", "name"]
BODY = "F,00123,1234.5,2024-01-31,a\nNA,,-7,2024-02-01,b\nNone,Zoë,12345678901,,c\n"
CLEAN = ",".join(NAMES) + "\n" + BODY
CELLS = {
    "s": ["F", "NA", "None"],
    "x": ["00123", None, "Zoë"],
    "net pay": ["1234.5", "-7", "12345678901"],
    "day": ["2024-01-31", "2024-02-01", None],
}
TYPED = CELLS | {
    "net pay": [1234.5, -7.0, 12345678901.0],
    "day": [date(2024, 1, 31), date(2024, 2, 1), None],
    "name": ["a", "b", "c"],
}
ROWS = [NAMES, *zip(*TYPED.values(), strict=True)]
TYPES = {"net pay": {"type": "number"}, "day": {"type": "date"}}
ROLES = {"private": ["s"], "public": NAMES[1:4], "drop": ["name"], "columns": TYPES}
PAIR = {"private": ["s"], "public": ["x"]}


def snapshot(source, roles=ROLES, typed=False, **options):
    wanted = Wanted.of(Protection(**roles, budget={"distortion": 0.1}), typed=typed)
    return load(source, ReadOptions(**options), wanted)


def saved(folder, content, suffix=".csv"):
    path = folder / f"it's [1]*{suffix}"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def workbook(folder, *sheets, **settings):
    path = folder / "book.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy", **settings}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def stored(table, folder):
    write_parquet(table, folder / "snapshot")
    return (folder / "snapshot").read_bytes()


def assert_clean(source, **options):
    table = snapshot(source, **options).table
    assert stored(table, source.parent) == stored(pa.table(CELLS), source.parent)


def assert_refused(source, message, roles=ROLES, **options):
    with pytest.raises(InputError, match=message) as caught:
        snapshot(source, roles, **options)
    assert "SECRET" not in str(caught.value)
    assert caught.value.__context__ is None


SEMICOLONS = CLEAN.replace(",", ";")
VARIANTS = {
    "clean": (CLEAN, {}),
    "semicolons and CRLF": (SEMICOLONS.replace("\n", "\r\n"), {}),
    "tabs": (CLEAN.replace(",", "\t"), {}),
    "spaces": (CLEAN.replace(",", " , "), {}),
    "spaces before quotes": (CLEAN.replace(",", ", ").replace("Zoë", '"Zoë"'), {}),
    "aligned quotes": (CLEAN.replace("Zoë", '   "Zoë"'), {}),
    "no-break spaces": (CLEAN.replace("Zoë", "Zoë\xa0").replace("net pay", "net\xa0pay"), {}),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 1).replace("a\n", "a\r"), {}),
    "empty rows": ("\n" + CLEAN.replace("\nNA", "\n\n  \n,,\n,,,,,,\nNA") + ",,,,\n", {}),
    "BOM": (CLEAN.replace("s,x", '"s","x"').encode("utf-8-sig"), {}),
    "UTF-16": (CLEAN.encode("utf-16"), {}),
    "UTF-16, big end first": (CLEAN.encode("utf-16-be"), {}),
    "Windows-1252": (CLEAN.encode("cp1252"), {"encoding": "windows-1252"}),
    "separate accents": (unicodedata.normalize("NFD", CLEAN), {}),
    "colons": (CLEAN.replace(",", ":"), {"delimiter": ":"}),
    "marker": (CLEAN.replace("NA,,", "NA,?,"), {"missing": ["?"]}),
    "marker of one column": (
        CLEAN.replace("NA,,", "NA,NA,"),
        {"columns": {"x": {"missing": ["NA"]}}},
    ),
    "title": ("Pay, by day\n\n" + SEMICOLONS, {}),
    "padded title": ("Report,,,,\n,,,,\n" + CLEAN, {}),
    "sep line": ("sep=;\n" + SEMICOLONS, {}),
    "two header rows": ("a,b,c,d,e\n" + CLEAN, {"header": 2}),
    "trailing separator": (CLEAN.replace("\n", ",\n"), {}),
    "in the header alone": (CLEAN.replace("\n", ",\n", 1), {}),
    "in the records alone": (CLEAN.replace(BODY, BODY.replace("\n", ", \n")), {}),
    "header's case": ("S ,X,Net_Pay, DAY,Name\n" + BODY, {}),
    "line break in a name": (CLEAN.replace("net pay", '"net\npay"'), {}),
    "column order": ("\n".join(",".join(r.split(",")[::-1]) for r in CLEAN.splitlines()), {}),
    "no header": (BODY, {"names": NAMES}),
    "a header after all": (CLEAN, {"names": NAMES}),
    "header replaced": ("a,a,,b,c\n" + BODY, {"names": NAMES, "header": 1}),
    "footer": (CLEAN + "Total,,1,,\n\nSource: us\n", {"footer": 2}),
    "decimal comma": (SEMICOLONS.replace("1234.5", "1.234,50"), {}),
    "thousands commas": (CLEAN.replace("1234.5", '"1,234.5"').replace("-7", "-7.0"), {}),
    "day first": (CLEAN.replace("2024-01-31", "31.1.2024").replace("2024-02-01", "1.2.2024"), {}),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_gives_the_same_bytes(tmp_path, variant):
    content, options = VARIANTS[variant]
    assert_clean(saved(tmp_path, content), **options)


@pytest.mark.parametrize("variant", ["title", "padded title", "sep line", "trailing separator"])
def test_the_header_is_found_without_a_policy(tmp_path, variant):
    table = read_table(saved(tmp_path, VARIANTS[variant][0]))
    assert table.to_pydict() == CELLS | {"name": ["a", "b", "c"]}


@pytest.mark.parametrize(
    "content", ["SECRET,39\nb,40\n", "SECRET,F\nb,M\nc,F\n", "SECRET@example.org,a\nb,c\n"]
)
def test_a_record_is_not_taken_for_a_header(tmp_path, content):
    source = saved(tmp_path, content)
    with pytest.raises(NoHeaderError, match="header = false") as caught:
        read_table(source)
    assert "SECRET" not in str(caught.value)
    table = read_table(source, ReadOptions(header=False))
    assert table.column_names == ["column1", "column2"] and len(table) == content.count("\n")


def test_an_unnamed_index_gets_a_name_to_drop(tmp_path):
    source = saved(tmp_path, pd.DataFrame(TYPED).to_csv())
    assert_refused(source, "no role: 'column1'")
    assert_clean(source, roles=ROLES | {"drop": ["name", "column1"]})


def test_names_and_cells_stay_text(tmp_path):
    source = saved(tmp_path, 's,"x"", 1); DROP --",S,年齢\n"a,""b""\r\nc",\'); --,3,=1\n')
    table = snapshot(source, {"private": ["s"], "public": ['x", 1); DROP --', "S", "年齢"]}).table
    assert [column[0].as_py() for column in table.columns] == ['a,"b"\nc', "'); --", "3", "=1"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("s,x,name\n", "no rows"),
        ("s,x,name\na,2,b\nTotal,2,\n", r"row of totals.*\[read\] footer"),
        ("s,x,name\na,2,b\nSECRET source,,\n", r"a note.*\[read\] footer"),
        ("s,x,name\na,2,b\ns,x,name\na,2,b\n", "row 2 repeats the header"),
        ("SECRET,2,b\ns,x,name\na,2,b\n", r"rows above it may be records.*\[read\] header"),
        ("s,x,x,name\n1,2,3,4\n", "Columns 2 and 3"),
        ("s,x,name\n1,2,3\nSECRET,2\n1,2,3\n", "row 2 below the header has too few"),
        ("s,x,name\n1,2,3\n1,2,3\n1,2,3,SECRET\n", "row 3 below the header has too many"),
        ("s,x,name\n1,2,3\nSECRET, Jo,2,\n", "row 2 below the header has too many"),
        ('s,x,name\n1,"SECRET,3\n1,2,3\n', "row 1 .* unclosed quote"),
        (b"s,x,name\n1,2,3\nSECRET\xe9,2,3\n", r"Line 3 .*\[read\] encoding"),
        ("s,x,name\n1,SECRET\0,3\n", "Line 2 .* NUL"),
        ("SECRET,SECRET,3\n1,2,3\n", r"\[read\] names"),
        ("SECRET,name,SECRETx\n1,2,3\n", r"\[read\] names"),
        ("ss,x,name\n1,2,3\n", "Did you mean 'ss'"),
    ],
)
def test_bad_files_are_refused_without_quoting_them(tmp_path, content, message):
    assert_refused(saved(tmp_path, content), message, PAIR | {"drop": ["name"]})


@pytest.mark.parametrize(
    "suffix", [".csv.gz", ".parquet", ".jsonl", ".xlsx", ".ods", ".sav", ".dta", ".xpt", ".arff"]
)
def test_a_damaged_file_of_any_format(tmp_path, suffix):
    assert_refused(saved(tmp_path, "SECRET,1\n" * 99, suffix), rf"\*\{suffix}")


def test_wrong_settings(tmp_path):
    assert_refused(tmp_path / "absent.csv", "no readable file")
    assert_refused(saved(tmp_path, BODY), "lists 4 columns, .* has 5", names=NAMES[:4])
    assert_refused(saved(tmp_path, CLEAN), "names 'dey'", columns={"dey": {"dates": "excel"}})


def test_a_private_column_may_be_absent(tmp_path):
    loaded = snapshot(saved(tmp_path, "x\na\n"), PAIR)
    assert loaded.table.to_pydict() == {"x": ["a"]}
    assert loaded.notes == ["Column 's' is not in the source."]


@pytest.mark.parametrize("delimiter", [",", "\t", " ", "§"])
def test_any_cell_that_pythons_csv_writes_is_read_back(tmp_path, monkeypatch, delimiter):
    monkeypatch.setattr(text, "_BLOCK", 16)
    monkeypatch.setattr(records, "_BATCH_CHARACTERS", 50)
    monkeypatch.setattr(records, "_COLUMN_CHARACTERS", 1)
    pieces = ['"', ",", " ", "\n", "\t", "§", "\x1f", "\\", "\ufeff"]
    rows = [[f"a{first}{second}b", f'"{second}{first}c'] for first in pieces for second in pieces]
    rows = [["plain", "text"]] * 1300 + rows  # past the lines that are searched for a header
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([["s", "x"], *rows, ["Total", ""]])
    table = read_table(tmp_path / "t.csv", ReadOptions(delimiter=delimiter, header=1, footer=1))
    assert [list(row.values()) for row in table.to_pylist()] == rows


@pytest.mark.parametrize(
    ("written", "cell"),
    [
        (' "a,b"', "a,b"),
        ('"a"  ', "a"),
        ('5" x', '5" x'),
        (' a "b"', 'a "b"'),
        ('"a, ""b"""', 'a, "b"'),
    ],
)
def test_quotes_as_people_type_them(tmp_path, written, cell):
    table = read_table(saved(tmp_path, f"s,x\n{written},1\n2,{written}"))
    assert table.to_pydict() == {"s": [cell, "2"], "x": ["1", cell]}


@pytest.mark.parametrize("cell", ['"SECRET', '"SECRET"b', '"a" "SECRET"', '"a\\"SECRET"', ' "'])
def test_a_stray_quote_never_joins_two_records(tmp_path, cell):
    source = saved(tmp_path, f's,x\n1,2\n3,{cell}\n5,"6"\n')
    assert_refused(source, "row 2 below the header has a stray", PAIR)


def test_gzip(tmp_path):
    assert_clean(saved(tmp_path, gzip.compress(CLEAN.replace(",", "\t").encode()), ".TSV.GZ"))
    assert_refused(saved(tmp_path, gzip.compress(CLEAN.encode())[:-9], ".csv.gz"), "whole gzip")


def test_json_lines(tmp_path):
    objects = [
        {name: cell for name, cell in zip(NAMES, row, strict=True) if cell} for row in ROWS[1:]
    ]
    objects[0]["name"] = {"nested": [1]}
    lines = [json.dumps(dict(sorted(record.items())), default=str) for record in objects]
    assert_clean(saved(tmp_path, "\r\n\n".join(lines), ".jsonl"))
    assert_clean(saved(tmp_path, gzip.compress("\n".join(lines).encode()), ".jsonl.gz"))
    assert_refused(saved(tmp_path, "\n".join(lines)[:-3], ".jsonl"), "Row 3 .* JSON object")
    cells = ['"a\\"\\n\\\\b"', "12345678901234567890123", "1.50", '"1.50"', "true", "null", "NaN"]
    source = saved(tmp_path, "".join(f'{{"x": {cell}, "X": 1}}\n' for cell in cells), ".jsonl")
    assert read_table(source)["x"].to_pylist() == [
        *['a"\n\\b', "12345678901234567890123", "1.5", "1.50", "true", None, None]
    ]


def test_json_lines_whose_keys_change_late(tmp_path):
    usual = '{"s": "a", "x": 1.50}\n' * 5000
    for last, columns in (('{"x": 2}', "sx"), ('{"y": 2}', "sxy"), ('{"X": 2}', "sxX")):
        table = read_table(saved(tmp_path, usual + last, ".jsonl"))
        assert (table.column_names, table[-1][-1].as_py()) == (list(columns), "2")
        assert table["x"][0].as_py() == "1.5"
    for last in ('{"x": "SECRET", "x": 2}', '["SECRET"]'):
        assert_refused(saved(tmp_path, usual + last, ".jsonl"), "JSON", PAIR)


def test_workbook(tmp_path):
    assert_clean(workbook(tmp_path, ROWS, date_1904=True))
    offset = [["Report"], [], *([None, *row] for row in ROWS), [], [None, "Total", None, 5]]
    assert_clean(workbook(tmp_path, [["Read", "me"]], offset), footer=1)
    assert_clean(workbook(tmp_path, ROWS[1:]), names=NAMES)
    assert_refused(workbook(tmp_path, ROWS[:1]), "has no rows")
    twice = workbook(tmp_path, ROWS[:2], [["Notes"]], ROWS)
    assert_refused(twice, r"Sheets 1, 3 .*\[read\] sheet")
    assert_refused(twice, "no sheet 4", sheet=4)
    assert_clean(twice, sheet=3)
    assert_clean(twice, sheet="Sheet3")


def test_the_workbooks_of_older_excel_and_of_libreoffice(tmp_path):
    book, days = xlwt.Workbook(), xlwt.easyxf(num_format_str="DD/MM/YY")
    sheet = book.add_sheet("Pay")
    for number, row in enumerate(ROWS):
        for place, cell in enumerate(row):
            sheet.write(number, place, cell, *[days] * isinstance(cell, date))
    book.save(tmp_path / "t.xls")
    assert_clean(tmp_path / "t.xls")
    pd.DataFrame(TYPED).to_excel(tmp_path / "t.ods", index=False, engine="odf")
    assert_clean(tmp_path / "t.ods")


def test_a_stored_number_has_no_decimal_mark_to_misread(tmp_path):
    source = workbook(tmp_path, [["s", "x"], ["a", 1.234], ["b", "2,5"], ["c", "1.234"]])
    table = snapshot(source, PAIR | {"columns": {"x": {"type": "number"}}}).table
    assert table["x"].to_pylist() == ["1.234", "2.5", "1234"]


def test_dates_that_a_spreadsheet_half_converted(tmp_path):
    source = workbook(tmp_path, [["s", "x"], ["a", date(2024, 1, 2)], ["b", "13/02/2024"]])
    assert_refused(source, "swapped", PAIR | {"columns": {"x": {"type": "date"}}})


def test_a_spreadsheet_error_is_not_silently_missing(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "b.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["s", "x"])
        sheet.write_formula(1, 1, "=NA()", None, "#N/A")
    assert read_table(tmp_path / "b.xlsx")["x"].to_pylist() == ["#N/A"]


@pytest.mark.parametrize("suffix", [".sav", ".zsav", ".dta", ".xpt", ".por"])
def test_statistics_packages(tmp_path, suffix):
    import pyreadstat

    frame, path = (
        pd.DataFrame(TYPED).rename(columns={"net pay": "net_pay"}),
        tmp_path / f"t{suffix}",
    )
    if suffix == ".por":  # which holds only ASCII
        pyreadstat.write_por(frame.replace("Zoë", "Zoe"), path)
        assert snapshot(path).table.to_pydict() == CELLS | {"x": ["00123", None, "Zoe"]}
        return
    if suffix == ".xpt":
        pyreadstat.write_xport(frame, path)
    else:
        write_sav = partial(pyreadstat.write_sav, compress=suffix == ".zsav")
        write = pyreadstat.write_dta if suffix == ".dta" else write_sav
        labels = {"s": dict(enumerate(CELLS["s"]))}
        write(frame.assign(s=[0, 1, 2]), path, variable_value_labels=labels)
        assert snapshot(path, labels=False).table["s"].to_pylist() == ["0", "1", "2"]
    assert_clean(path)


def test_parquet(tmp_path):
    source = tmp_path / "year=2024" / "t[1]*.parquet"
    source.parent.mkdir()
    pq.write_table(pa.table({"other": [1]}), source.with_name("t1.parquet"))
    columns = TYPED | {
        "x": pa.array([" 00123", "", "Zoë"]).dictionary_encode(),
        "net pay": [Decimal("1234.50"), Decimal(-7), Decimal(12345678901)],
        "day": [datetime(2024, 1, 31), datetime(2024, 2, 1), None],
        "name": [[1], [2], []],
    }
    pq.write_table(pa.table(columns), source)
    assert_clean(source)
    assert_refused(source, "'name' holds nested", {"private": ["s"], "public": NAMES[1:]})


def test_parquet_reads_the_same_by_arrow_and_by_duckdb(tmp_path):
    moments = [datetime(2024, 1, 31, 1, 2, 3), datetime(1500, 1, 1), None]
    usual = {
        "text": pa.array(["a ", None, "é"], pa.large_string()),
        "labels": pa.DictionaryArray.from_arrays([1, None, 1], ["in no row", "b"]),
        "small": pa.array([1, None, 255], pa.uint8()),
        "float": pa.array([1.1, float("nan"), None], pa.float32()),
        "flag": [True, False, None],
        "day": [date(1, 1, 1), None, date(9999, 12, 31)],
        "moment": moments,
        "nanos": pa.array([1, None, 2], pa.timestamp("ns")),
    }
    zoned = pa.array(moments, pa.timestamp("ms", "Asia/Tokyo"))
    pq.write_table(pa.table(usual), tmp_path / "usual.parquet")
    pq.write_table(pa.table(usual | {"zoned": zoned}), tmp_path / "rare.parquet")
    rare = read_table(tmp_path / "rare.parquet")
    assert read_table(tmp_path / "usual.parquet").equals(rare.drop_columns("zoned"))
    assert rare["zoned"].type == pa.timestamp("us", "UTC")


def test_a_parquet_label_that_no_row_has_is_not_read(tmp_path):
    numbers = pd.Categorical(["1", "2"] * 200, ["SECRET", "1", "2"])
    pd.DataFrame({"s": "a", "x": numbers}).to_parquet(source := tmp_path / "t.parquet")
    loaded = snapshot(source, PAIR | {"columns": {"x": {"type": "number"}}})
    assert loaded.table["x"].to_pylist() == ["1", "2"] * 200


def test_parquet_text_that_is_not_utf8(tmp_path):
    broken = pa.array([b"SECRET\xe9"]).view(pa.string())
    pq.write_table(pa.table({"s": ["a"], "x": broken}), tmp_path / "t.parquet")
    assert_refused(tmp_path / "t.parquet", "not a whole Parquet", PAIR)


def test_a_parquet_release_has_types(tmp_path):
    typed = pa.table(TYPED).drop_columns("name")
    assert snapshot(saved(tmp_path, CLEAN), typed=True).table.equals(typed)
    own = pa.table(TYPED | {"s": [True, False, None], "net pay": pa.array([1, 2, 3], pa.int8())})
    pq.write_table(own, tmp_path / "t.parquet")
    assert snapshot(tmp_path / "t.parquet", typed=True).table.equals(own.drop_columns("name"))


def test_notes_give_columns_and_counts_and_no_cells(tmp_path):
    content = "Title\ns;x\nSECRET a;1,5\nSecret A;2\nSECRET\u2009a.;3\nother;4\n"
    notes = snapshot(saved(tmp_path, content), PAIR).notes
    assert len(notes) == 3 and "secret" not in str(notes).lower()
    assert notes[0] == "Rows skipped above the header: 1."
    assert "'s' has 3 labels that differ from another only in letter case" in notes[1]
    assert "'x' looks like numbers" in notes[2]
    assert snapshot(saved(tmp_path, CLEAN)).notes == []


def test_a_large_file_keeps_its_order_and_late_zeros(tmp_path):
    rows = [*map(str, range(200_000)), "007"]
    source = saved(tmp_path, "s,x\n" + "".join(f"{'.' * 60},{row}\n" for row in rows))
    assert snapshot(source, PAIR).table["x"].to_pylist() == rows


@pytest.mark.parametrize(
    ("file", "delimiter", "shape"),
    [
        ("adult/adult.csv", ";", (30_162, 9)),
        ("adult-uci/adult-train.csv", ", ", (32_561, 15)),
        ("adult-uci/adult-test.csv", ", ", (16_281, 15)),
        ("casc/CASCrefmicrodata.csv", ",", (1_080, 13)),
        ("casc/EIA.csv", ",", (4_092, 15)),
        ("diabetes/IDs_mapping.csv", ",", (65, 2)),
        ("diabetes/diabetic_data.csv", ",", (101_766, 50)),
        ("hics/synth_multidim_020_000.arff", ", ", (1_000, 21)),
        ("hics/synth_multidim_100_000.arff", ", ", (1_000, 101)),
    ],
)
def test_public_tables_load_as_they_are(shared_data, file, delimiter, shape):
    table = read_table(shared_data / file, ReadOptions(header=False if "uci" in file else None))
    last = (shared_data / file).read_text().strip().splitlines()[-1].split(delimiter)
    assert table.shape == shape
    assert [column[-1].as_py() for column in table.columns] == last


def test_long_cells_and_a_line_that_starts_with_a_closing_quote(tmp_path):
    source = saved(tmp_path, 's,x\na,"b\n"\n' + f"c,{'d' * 150_000}\n" * 2)
    assert [len(cell) for cell in read_table(source)["x"].to_pylist()] == [1, 150_000, 150_000]


def test_baskets_as_lines_and_as_pairs(tmp_path):
    rules = {"support": 2, "confidence": 0.5, "hide": [{"if": ["a"], "then": ["b"]}]}
    roles = {"mechanism": "rules", "rules": rules}
    lines = snapshot(saved(tmp_path, "b a\nc\n".encode("utf-16"), ".dat"), roles).table
    assert lines.to_pydict() == {"items": ["a b", "c"]}
    pairs = snapshot(saved(tmp_path, "Order;Item\n1;b\n2;c\n1;a\n"), roles | {"id": "order"}).table
    assert pairs.to_pydict() == {"order": ["1", "2"], "items": ["a b", "c"]}
    assert_refused(saved(tmp_path, "order;sku\n1;b\n"), r"\[rules\] item", roles | {"id": "order"})


def test_noise_needs_no_type_for_numbers_in_any_spelling(tmp_path):
    roles = {"mechanism": "noise", "public": ["a", "b", "c", "d"]}
    content = "a;b;c;d\n1,5;1.234;01;x\n2,5;7;2;y\n3,5;8;3;1\n"
    table = snapshot(saved(tmp_path, content), roles).table
    assert table.to_pylist()[0] == {"a": "1.5", "b": "1234", "c": "01", "d": "x"}
    assert_refused(saved(tmp_path, content.replace("2,5", "?")), "'a', row 2 is not a", roles)


def test_hierarchy(tmp_path):
    assert read_hierarchy(saved(tmp_path, "\ufeff1;[0, 5[;*\r\n7;[5, 10[;*\r\n\r\n")) == [
        ["1", "[0, 5[", "*"],
        ["7", "[5, 10[", "*"],
    ]
    assert read_hierarchy(saved(tmp_path, "a,*,,\nb,*,,\n")) == [["a", "*"], ["b", "*"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "not a hierarchy"), ("a;b;*\nc;*\n", "Row 2 .* 3 levels"), ("a;b\na;c\n", "regroups")],
)
def test_bad_hierarchy(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_hierarchy(saved(tmp_path, content))


def test_read_keys_on_the_command_line():
    parser = argparse.ArgumentParser()
    add_read_arguments(parser)
    keys = ["header=2", "names=a,b", "missing=-999", "delimiter=\\t", "decimal=,", "sheet=Pay 24"]
    assert read_options(parser.parse_args([f"--read={key}" for key in keys])) == ReadOptions(
        header=2, names=["a", "b"], missing=["-999"], delimiter="\t", decimal=",", sheet="Pay 24"
    )
