from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hideflow import expectations
from hideflow.errors import InputError
from hideflow.policy.protection import Protection
from hideflow.validation import validate


@pytest.fixture
def check(tmp_path):
    def run(cells, rule, **roles):
        pq.write_table(pa.table({"s": ["a"] * len(cells), "x": cells}), tmp_path / "t.parquet")
        roles = {"private": ["s"], "public": ["x"], "budget": {"leakage": 0.1}} | roles
        return validate(
            pq.read_table(tmp_path / "t.parquet"), Protection(columns={"x": rule}, **roles)
        )

    return run


@pytest.mark.parametrize(
    ("good", "bad", "rule"),
    [
        ("a", "SECRET", {"domain": ["a", "b"]}),
        (1, 987654, {"domain": [1, 2]}),
        ("1.0", "987654", {"type": "number", "domain": [1, 2]}),
        ("9", "987654", {"checks": {"max": 9}}),
        ("0", "-987654", {"type": "number", "checks": {"min": 0}}),
        ("2020-01-01", "1987-06-05", {"checks": {"min": date(2020, 1, 1)}}),
        ("12", "12SECRET", {"checks": {"pattern": r"(\d+)|x"}}),
    ],
)
def test_a_failed_check_is_a_gate_that_quotes_no_cell(check, capfd, good, bad, rule):
    assert check([good, None], rule).success
    validation = check([good, None, bad, bad], rule)
    (failed,) = [finding for finding in validation.findings if not finding.success]
    assert (failed.column, failed.bad_rows, failed.first_bad_row) == ("x", 2, 3)
    assert "row 3" in validation.message
    assert str(bad) not in validation.model_dump_json() + validation.message
    assert capfd.readouterr() == ("", "")


def test_missing_share_and_uniqueness(check):
    cells = ["a"] * 3 + [None] * 7
    assert check(cells, {"checks": {"max_missing": 0.7}}).success
    assert not check(cells, {"checks": {"max_missing": 0.69}}).success
    assert not check(cells, {"checks": {"unique": True}}).success
    assert check(cells[2:], {"checks": {"unique": True}}).success


@pytest.mark.parametrize(
    ("cells", "rule", "roles", "message"),
    [
        (["1", None, "SECRET"], {"type": "number"}, {}, "'x' must hold numbers.*row 3"),
        (["SECRET"], {"type": "date"}, {}, "must hold dates.*row 1"),
        (["a", "SECRET", "SECRET"], {}, {"id": "x", "public": ["y"]}, "repeated id.*row 2"),
        (["SECRET", None], {}, {"id": "x", "public": ["y"]}, "id in every row.*row 2"),
        (["a"], {}, {"keep": ["y"]}, "'y' must be in the table"),
        (["a"], {"checks": {"pattern": "("}}, {}, "regular expression"),
        (["1"], {"type": "number", "domain": ["one"]}, {}, "only numbers"),
        (["a"], {"domain": ["a"]}, {"public": ["y"], "drop": ["x"]}, "dropped unread"),
    ],
)
def test_bad_input(check, cells, rule, roles, message):
    with pytest.raises(InputError, match=message) as caught:
        check(cells, rule, **roles)
    assert "SECRET" not in str(caught.value)


def test_a_wide_table_takes_few_calls_and_no_frame_of_it_is_built(monkeypatch):
    sizes, run = [], expectations._Checker.run

    def counted(checker, demand, cells):
        sizes.append(len(cells))
        return run(checker, demand, cells)

    monkeypatch.setattr(expectations._Checker, "run", counted)
    columns = {f"x{n}": ["1", "2"] * 500 for n in range(200)}
    columns["x70"][4] = columns["x70"][9] = columns["x151"][999] = "3"
    rules = {key: {"domain": [1, 2]} for key in columns}
    protection = Protection(public=list(columns), columns=rules, budget={"distortion": 0.1})
    findings = validate(pa.table(columns), protection).findings
    assert [finding.column for finding in findings[::2]] == list(columns)
    failed = [(f.column, f.bad_rows, f.first_bad_row) for f in findings if not f.success]
    assert failed == [("x70", 2, 5), ("x151", 1, 1000)]
    assert len(sizes) < 40 and max(sizes) == 1000
