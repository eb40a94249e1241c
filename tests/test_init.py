"""`hideflow init` proposes sensible roles, in a policy that runs as it stands."""

import json
import tomllib
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from hideflow import protect
from hideflow.census import census
from hideflow.cli import main
from hideflow.policy.file import load_policy
from hideflow.policy.roles import Wanted
from hideflow.profile.columns import describe
from hideflow.sources.snapshot import load
from hideflow.table.encoded import check_estimable, encode

ROWS = 1500


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def clinic():
    random = np.random.default_rng(0)
    patient, ill = random.integers(0, 1100, ROWS), random.random(ROWS) < 0.4
    days = pd.to_datetime("2020-01-01") + pd.to_timedelta(random.integers(0, 900, ROWS), "D")
    return pd.DataFrame(
        {
            "row": np.arange(ROWS),
            "VisitID": random.permutation(ROWS) + 70_000,
            "Patient No": patient + 5000,
            "surname": [f"Name{n % 300}" for n in patient],
            "contact": [f"p{n}@example.org" for n in patient],
            "notes": [f"seen today and sent home with advice {n}" for n in patient % 400],
            "site": "north",
            "ward_id": random.integers(1, 7, ROWS),
            "area": random.choice(["0101", "0102", "7100"], ROWS),
            "seen": days.strftime("%d/%m/%Y"),
            "days since": np.where(random.random(ROWS) < 0.3, 999, random.integers(0, 40, ROWS)),
            "weight": np.where(random.random(ROWS) < 0.1, "n/a", random.integers(50, 99, ROWS)),
            "cough": np.where(random.random(ROWS) < np.where(ill, 0.9, 0.2), "yes", "no"),
            "flag": np.where(ill, "I", "W"),
            "ill": np.where(ill, "positive", "negative"),
        }
    )


def init(frame, *arguments, **writing):
    frame.to_csv("table.csv", index=False, **writing)
    return main(["init", "table.csv", *arguments])


def as_a_run_sees_it(path="table.toml"):
    policy = load_policy(path)
    cells = load(policy.source, policy.read, Wanted.of(policy)).table
    check_estimable(encode(cells, policy))
    return policy, cells


def released(path="table.toml"):
    policy, cells = as_a_run_sees_it(path)
    keys = policy.model_dump(include={"private", "public", "id", "person", "columns"})
    return protect(cells.to_pandas(), leakage=policy.budget.leakage, key=bytes(32), **keys)


def test_each_column_gets_the_role_and_type_that_it_should(clinic, capsys):
    assert init(clinic, "--private", "ILL") == 0
    policy, cells = as_a_run_sees_it()
    assert (policy.id, policy.person, policy.private) == ("VisitID", "Patient No", ["ill"])
    assert policy.drop == ["row", "surname", "contact", "notes", "site", "flag"]
    kinds = {name: rule.kind for name, rule in policy.columns.items()}
    assert kinds == {"seen": "date", "days since": "number", "weight": "number"}
    assert policy.rule("days since").special == [999]
    assert cells["weight"].null_count == (clinic["weight"] == "n/a").sum()
    assert policy.read.spelling("seen").dates == "day-first"
    told = capsys.readouterr().out + Path("table.toml").read_text()
    assert not any(cell in told for cell in ("Name1", "@example", "positive", "north", "0101"))
    assert len(released().data) == ROWS


def test_the_shares_are_those_of_the_true_distribution(clinic, capsys):
    init(clinic, "--private", "ill", "--json")
    shares = json.loads(capsys.readouterr().out)["alone"]["ill"]
    # I(S;X) / H(S) for P(ill) = 0.4, P(cough | ill) = 0.9 and P(cough | well) = 0.2.
    assert shares.pop("cough")["share"] == pytest.approx(0.389, abs=0.05)
    assert max(found["share"] for found in shares.values()) < 0.01


def test_a_file_is_replaced_only_when_asked_and_the_table_never(clinic, capsys):
    Path("table.toml").write_text("mine")
    assert init(clinic, "--private", "ill") == 2
    assert "--force" in capsys.readouterr().err and Path("table.toml").read_text() == "mine"
    assert init(clinic, "--private", "ill", "--force", "--output", "table.csv") == 2
    assert init(clinic, "--private", "nothing", "--force") == 2
    assert Path("table.toml").read_text() == "mine"
    assert init(clinic, "--private", "ill", "--force") == 0


def test_odd_names_stay_text_and_the_source_is_found_from_another_folder():
    frame = census(400).drop(columns="record")
    odd = ['a "b" # c', "x\ny = 1", "年齢", "a.b\\c", "[budget]", "select"]
    frame.columns = [*odd, *frame.columns[len(odd) :]]
    Path("policies").mkdir()
    assert init(frame, "--private", "income", odd[1], "-o", "policies/my first.toml") == 0
    policy, cells = as_a_run_sees_it("policies/my first.toml")
    assert policy.name == "my-first" and set(cells.column_names) == set(frame.columns)
    assert tomllib.loads(Path("policies/my first.toml").read_text())["source"] == "../table.csv"


def test_a_file_without_a_header(capsys):
    frame = census(400).drop(columns="record")
    assert init(frame, "--private", "income", header=False) == 2
    assert "--read names=" in capsys.readouterr().err
    names = f"names={','.join(frame.columns)}"
    assert init(frame, "--private", "income", "--read", names, header=False) == 0
    assert as_a_run_sees_it()[1].num_rows == 400


def test_day_against_month_is_never_guessed(clinic):
    frame = clinic.assign(seen=[f"0{n % 9 + 1}/0{n % 7 + 1}/2020" for n in range(ROWS)])
    init(frame, "--private", "ill")
    assert "seen" in load_policy("table.toml").drop
    assert "--read dates=day-first" in Path("table.toml").read_text()
    init(frame, "--private", "ill", "--read", "dates=day-first", "--force")
    assert as_a_run_sees_it()[1]["seen"][7].as_py() == "2020-01-08"


def test_public_chooses_the_columns_and_private_codes_are_not_binned(clinic):
    frame = clinic.assign(faith=np.arange(ROWS) % 7)
    init(frame, "--private", "faith", "--public", "cough", "weight")
    policy = as_a_run_sees_it()[0]
    assert policy.public == ["cough", "weight"] and policy.rule("faith").kind == "category"


@pytest.mark.parametrize(
    ("change", "arguments", "words"),
    [
        (lambda f: f[:150], ["ill"], "150 rows"),
        (lambda f: f, ["illl"], "Did you mean 'ill'"),
        (lambda f: f, ["site"], "same value"),
        (lambda f: f, ["contact"], "limit"),
        (lambda f: f, ["ill", "--public", "ill"], "both"),
        (lambda f: f, ["ill", "--public", "contact"], "identifies people"),
        (lambda f: f, ["ill", "--read", "sheat=2"], "sheet"),
        (lambda f: f[["flag", "site", "ill"]], ["ill"], "No column is left"),
    ],
)
def test_what_a_run_would_refuse_is_refused_now(clinic, capsys, change, arguments, words):
    assert init(change(clinic), "--private", *arguments) == 2
    assert words in capsys.readouterr().err and not Path("table.toml").exists()


@pytest.mark.parametrize(
    ("values", "special"),
    [
        ([*range(1, 6), 9], [9]),
        ([*range(18, 90), 998, 999], [998, 999]),
        ([-1, *range(30)], [-1]),
        (range(1, 100), []),
        (range(-20, 20), []),
        (range(1, 10), []),
        (["2020-01-01", "2021-05-05", "9999-12-31"], [date(9999, 12, 31)]),
    ],
)
def test_a_marker_is_special_only_where_it_stands_apart(values, special):
    assert describe("x", pa.array([str(value) for value in values] * 3)).special == special


@pytest.mark.parametrize(
    ("file", "private", "least_public"),
    [
        ("adult/adult.csv", "salary-class", 8),
        ("adult-uci/adult-train.csv", "column15", 14),
        ("diabetes/diabetic_data.csv", "race", 40),
        ("casc/EIA.csv", "TOTREVENUE", 11),
        ("casc/CASCrefmicrodata.csv", "AGI", 12),
    ],
)
def test_the_public_files_get_policies_within_the_limits(shared_data, file, private, least_public):
    assert main(["init", str(shared_data / file), "--private", private, "-o", "table.toml"]) == 0
    policy = as_a_run_sees_it()[0]
    assert len(policy.public) >= least_public and policy.budget.leakage <= 0.1
    assert policy.person == ("patient_nbr" if "diabetes" in file else None)
