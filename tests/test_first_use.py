"""The slips of someone new to policies, and what they are told."""

from pathlib import Path

import pyarrow as pa
import pytest

from hideflow import protect
from hideflow.census import census
from hideflow.cli import main
from hideflow.errors import InputError
from hideflow.policy.file import load_policy
from hideflow.profile.columns import describe

START = 'name = "p"\nsource = "p.csv"\nprivate = ["pay"]\npublic = ["age"]\n[budget]\n'
LAB = "leakage = 0.1\n[recipients.lab]\n"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        ("leakage = 0,05", "decimal point"),
        ("leakage = 5%\n", "0.05 for 5%"),
        ("leakage = 5", "5% as 0.05"),
        ("leakage = 0.1\n[budget]\n", "already in the file"),
        ("leakage = 0.1\napproval = true", "top of the file"),
        ("[recipients.zq7 lab]\n", "without spaces"),
        ("[columns.zq7 of birth]\n", "name in quotes"),
        (f"{LAB}expires = 31.12.2030\n", "year-month-day"),
        (f'{LAB}purpose = "a"\nexpires = "31.12.2030"\n', "year-month-day"),
        (f"{LAB}purpose = “zq7”\n", "straight quotes"),
        (f"{LAB}purpose = zq7\n", "text in"),
        (f'{LAB}purpose = "C:\\Users\\zq7"\n', "with /"),
        (f'{LAB}columns = ["zq7" "b"]\n', "comma after each"),
    ],
)
def test_a_slip_in_a_policy_is_explained_and_not_quoted(rest, words):
    Path("p.toml").write_text(START + rest, encoding="utf-8")
    with pytest.raises(InputError, match=words) as raised:
        load_policy("p.toml")
    assert "zq7" not in str(raised.value)


def test_a_table_is_not_taken_for_a_policy_and_read_keys_are_flags(capsys):
    Path("my staff.csv").write_bytes("größe;pay\n1;2\n".encode("cp1252"))
    assert main(["curve", "my staff.csv"]) == 2
    assert "hideflow init 'my staff.csv'" in capsys.readouterr().err
    assert main(["init", "my staff.csv", "--private", "pay"]) == 2
    assert "--read KEY=VALUE" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [([], "A first release"), (["approve", "p-draft1", "--reason", "TEXT"], "your own words")],
)
def test_no_command_and_a_pasted_placeholder(capsys, arguments, words):
    with pytest.raises(SystemExit):
        main(arguments)
    assert words in "".join(capsys.readouterr())


def test_init_leaves_out_names_and_even_a_few_remarks():
    remarks = pa.array([None] * 90 + ["on leave", "disability pass"] * 5)
    assert "free text" in describe("HR notes", remarks).unfit
    assert describe("Note", pa.array(["good", "fair", "poor"] * 30)).unfit is None
    assert (
        "names" in describe("Name, Vorname", pa.array([f"A, B{n % 40}" for n in range(900)])).unfit
    )


def test_the_summary_says_who_knows_what_and_ends_with_who_can_be_found():
    frame = census(1500)[["sex", "education", "occupation", "income"]]
    result = protect(
        frame, private=["income"], leakage=0.15, mapping={"known": ["sex"]}, key=bytes(32)
    )
    lines = result.summary.splitlines()
    assert sum("knows every column" in line for line in lines) == 1
    assert any("knows 'sex' for a person" in line and "not limit" not in line for line in lines)
    assert lines[-2].startswith("In short")
    assert f"their row {result.audit.singling.linked.value:.1%}" in lines[-1]


def test_an_audits_report_shows_no_budget_that_was_not_stated():
    people = census(600)[["sex", "education", "income"]]
    people.to_csv("people.csv", index=False)
    people.drop(columns="income").to_csv("theirs.csv", index=False)
    assert main(["audit", "people.csv", "theirs.csv", "--private", "income"]) == 0
    page = Path("theirs.csv.audit.html").read_text(encoding="utf-8")
    assert "picks out their row" in page and "Budget: leakage" not in page
