"""Sources of several parts, and tables that take several batches."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_sources import BODY, CELLS, CLEAN, NAMES, PAIR, TYPED, assert_refused, snapshot

from hideflow import expectations, text
from hideflow.flows.watch import Watch
from hideflow.policy.protection import Protection
from hideflow.sources import database, json_lines, records, stored
from hideflow.sources.cells import count_near_twins
from hideflow.sources.digests import current_sha256
from hideflow.validation import validate

HEADER, ROWS = ",".join(NAMES) + "\n", BODY.splitlines(keepends=True)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def test_parts_of_any_format_read_as_one_file(tmp_path):
    folder = tmp_path / "in [1]*"
    aside = dict.fromkeys(["_SUCCESS", "_temporary/0.csv", ".0.crc", "4.csv.tmp"], "")
    write(folder, {"1.csv": HEADER.upper() + ROWS[0], "2.csv": HEADER, **aside})
    (folder / "3").mkdir()
    pq.write_table(pa.table(TYPED)[1:].select(NAMES[::-1]), folder / "3" / "a.parquet")
    (folder / "latest.csv").symlink_to("1.csv")
    loaded = snapshot(folder / "**" / "*")
    assert (loaded.table.to_pydict(), loaded.notes) == (CELLS, ["Parts read: 3."])


def test_a_spelling_is_decided_for_all_parts_together(tmp_path):
    write(tmp_path, {"1.csv": "s,x\na,01/02/2024\n", "2.csv": "s,x\nb,13/02/2024\n"})
    roles = PAIR | {"columns": {"x": {"type": "date"}}}
    assert snapshot(tmp_path / "?.csv", roles).table["x"].to_pylist() == [
        "2024-02-01",
        "2024-02-13",
    ]
    write(tmp_path, {"3.csv": "s,x\nc,SECRET\n"})
    assert_refused(tmp_path / "?.csv", "row 3 is not a date", roles)


def test_bad_parts(tmp_path):
    write(
        tmp_path,
        {
            "t1.csv": CLEAN,
            "t2.csv": CLEAN.replace("name", "SECRET"),
            "u1.csv": HEADER,
            "u2.csv": HEADER,
        },
    )
    assert_refused(tmp_path / "t*.csv", "t2.csv has other columns than .*t1.csv")
    assert_refused(tmp_path / "u*.csv", "None of the 2 parts")
    assert_refused(tmp_path / "*.parquet", "No file matches")
    assert_refused(tmp_path / "t[1].csv", "no readable file")


def test_a_new_part_changes_the_digest_and_is_news_to_a_watch(tmp_path):
    write(tmp_path, {"1.csv": CLEAN})
    pattern = tmp_path / "*.csv"
    watch, before = Watch(pattern, 10, tmp_path / "workspace"), current_sha256(pattern, None)
    watch.look(0)
    watch.acknowledge()
    for name, counts in (("notes.txt", False), ("2.csv", True)):
        write(tmp_path, {name: CLEAN})
        watch.look(20)
        assert watch.has_news() == (current_sha256(pattern, None) != before) == counts
        assert watch.is_settled(21) != counts


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", 64)
    monkeypatch.setattr(database, "READ_ROWS", 700)
    monkeypatch.setattr(records, "_BATCH_CHARACTERS", 2000)
    monkeypatch.setattr(records, "_COLUMN_CHARACTERS", 1)
    monkeypatch.setattr(json_lines, "_BATCH_CHARACTERS", 20_000)
    monkeypatch.setattr(stored, "BATCH_ROWS", 900)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_batches_whose_cells_differ_in_variety(tmp_path, small_batches, suffix):
    varied, few = [f"v\n{n}" for n in range(2000)], [" a", "a", "", "b"] * 1000
    frame, path = (
        pd.DataFrame({"s": varied + few, "x": ["c", None] * 2000 + varied}),
        tmp_path / f"t{suffix}",
    )
    frame["late"] = [None] * 5000 + ["z"] * 1000
    rows = [{k: v for k, v in r.items() if isinstance(v, str)} for r in frame.to_dict("records")]
    if suffix == ".parquet":
        frame.to_parquet(path)
    elif suffix == ".csv":
        path.write_text(frame.to_csv(index=False) + "Total,,\n\nSource: us\n" + "\n" * 200)
    else:
        path.write_text("\n".join(map(json.dumps, rows)))
    loaded = snapshot(path, PAIR | {"keep": ["late"]}, footer=2)
    stored.write_snapshot(loaded.encoded, tmp_path / "snapshot")
    expected = [{name: r.get(name, "").strip() or None for name in frame} for r in rows]
    assert pq.read_table(tmp_path / "snapshot").to_pylist() == expected
    assert stored.read_encoded(tmp_path / "snapshot").to_pylist() == expected


@pytest.mark.parametrize(
    ("cell", "message"), [(b"\xe9", "Line 9002 .* not utf-8"), (b"\0", "Line 9002 .* NUL")]
)
def test_a_late_fault_has_its_line(tmp_path, small_batches, cell, message):
    (tmp_path / "t.csv").write_bytes(
        b"s,x\n" + b"a,b\n" * 9000 + b"SECRET," + cell + b"\na,b\n" * 9
    )
    assert_refused(tmp_path / "t.csv", message, PAIR)


def test_a_snapshot_holds_no_label_that_no_row_shows(tmp_path):
    column = pa.array(["ERASED", "kept"]).dictionary_encode()[1:]
    stored.write_snapshot(pa.table({"x": column}), tmp_path / "snapshot")
    read = pq.read_table(tmp_path / "snapshot", read_dictionary=["x"])
    assert read["x"].chunk(0).dictionary.to_pylist() == ["kept"]


def test_near_twins_among_many_labels():
    labels = [f"P{number}" for number in range(70_000)]
    assert count_near_twins(pa.array([*labels, "p 7", "P8", "P9."])) == 4


def test_validation_in_batches_counts_as_pandas_does(monkeypatch):
    monkeypatch.setattr(expectations, "BATCH_ROWS", 50_000)
    rows = 120_000
    random = np.random.default_rng(0)
    wide = pd.Series(np.arange(rows).astype(str)).mask(random.random(rows) < 0.1)
    wide[[60_000, 70_000, 110_000, 119_999]] = ["500000", "-1", "5e5", "-1"]
    narrow = pd.Series(random.choice(["a", "b"], rows))
    narrow[[55_000, 55_001, 118_000]] = ["c", None, "c"]
    numbers, share = wide.astype(float), wide.isna().mean()
    checks = {"min": 0, "max": 500_000, "unique": True, "max_missing": share - 1 / rows}
    columns = {
        "x": {"type": "number", "checks": checks},
        "s": {"domain": ["a", "b"], "checks": {"unique": True, "max_missing": 1.5 / rows}},
    }
    protection = Protection(**PAIR, columns=columns, budget={"leakage": 0.1})
    faults = {
        ("x", "be at least 0"): numbers < 0,
        ("x", "be missing in"): wide.isna(),
        ("x", "have no repea"): numbers.duplicated(keep=False) & wide.notna(),
        ("s", "stay within i"): narrow == "c",
        ("s", "have no repea"): narrow.notna(),
    }
    findings = validate(pa.table({"s": narrow, "x": wide}), protection).findings
    assert {
        (f.column, f.description[:13]): (f.bad_rows, f.first_bad_row)
        for f in findings
        if not f.success
    } == {key: (bad.sum(), bad.idxmax() + 1) for key, bad in faults.items()}
