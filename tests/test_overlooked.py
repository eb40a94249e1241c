"""Releases of numbers that give much away, in forms that are easy to overlook."""

import numpy as np
import pandas as pd
import pytest

from hideflow import InputError, audit_release, protect
from hideflow.attacks.probes import recovery
from hideflow.attacks.probes.reconstruction import reconstruct
from hideflow.cli import main
from hideflow.numeric.domain import Domain

ROWS = 600
KEY = bytes(range(32))


def numbers(seed=0, rows=ROWS):
    values = np.random.default_rng(seed).normal(size=(rows, 3)).round(3)
    return pd.DataFrame(values, columns=list("abc"))


def verdict(original, released, **limits):
    secret = numbers().a > 0
    return audit_release(
        original.assign(s=secret), released, private="s", **limits
    ).decision.verdict


def with_codes(rows, count):
    random = np.random.default_rng(1)
    codes = random.integers(0, count, rows)
    return numbers(rows=rows)[["a"]].assign(
        zip=10000 + codes, s=(random.random(count) < 0.5)[codes]
    )


def test_a_row_number_does_not_vouch_for_a_shuffled_copy():
    table, rows = numbers(), np.arange(ROWS)
    shuffled = table[::-1].assign(row=rows)
    assert verdict(table, shuffled, leakage=0.05) == "inconclusive"
    assert verdict(table.assign(row=rows), shuffled, leakage=0.05) == "inconclusive"


def test_one_exact_column_fails_a_reconstruction_limit():
    assert verdict(numbers(), numbers(1), reconstruction=0.5) == "pass"
    assert verdict(numbers(), numbers(1).assign(a=numbers().a), reconstruction=0.5) == "fail"


def test_capping_a_wild_value_protects_no_one_else():
    table = numbers()[["a"]]
    table.loc[0, "a"] = 1e4
    assert verdict(table, table.clip(upper=3), reconstruction=0.5) == "fail"


def test_a_broken_filter_fails():
    found = reconstruct(numbers().to_numpy(), numbers(1).to_numpy())[0]
    assert [check.verdict for check in recovery.checks(found, 0.5)] == ["pass"]
    found.attackers[-1].error.low = np.nan
    assert [check.verdict for check in recovery.checks(found, 0.5)] == ["fail"]


def test_the_audit_reads_whole_numbers_as_codes():
    table = with_codes(ROWS, 70)
    found = audit_release(table, table[["a", "zip"]], private="s", leakage=0.85)
    assert found.decision.verdict == "fail"


def test_noise_does_not_let_telling_codes_through():
    table = with_codes(1500, 150)
    result = protect(table, private="s", mechanism="noise", leakage=0.1, key=KEY)
    told = result.data.zip.map(table.groupby("zip").s.first()).dropna()
    assert (told == table.s.to_numpy()[result.source_rows][told.index]).mean() < 0.68


@pytest.mark.parametrize(
    "spell",
    [
        lambda k: f"{k % 3},5",
        lambda k: f"${k}.50",
        lambda k: str(37 * k) if k % 3 == 0 else "NA",
        lambda k: str(np.datetime64("2020-01-01") + k),
    ],
)
def test_written_quantities_do_not_pass_for_categories(spell):
    table = numbers().assign(z=[spell(k % 150) for k in range(ROWS)])
    settings = {"mechanism": "noise", "noise": {"reconstruction": 0.3}, "key": KEY}
    with pytest.raises(InputError, match="'z' looks like amounts or dates"):
        protect(table, **settings)


def test_noise_refuses_a_distance_that_it_would_ignore():
    columns = {"a": {"distance": "absolute"}}
    with pytest.raises(InputError, match="Remove its distance"):
        protect(numbers(), mechanism="noise", noise={"reconstruction": 0.3}, columns=columns)


def test_round_values_are_heaped_even_if_none_repeats():
    values = np.random.default_rng(0).choice(50_000, ROWS, replace=False).astype(float)
    assert Domain.of(values, np.arange(ROWS)).heaping == 0
    assert Domain.of(100 * values, np.arange(ROWS)).heaping == 100


def test_a_limit_that_only_a_run_can_check_does_not_pass(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    numbers().assign(s=numbers().a > 0).to_csv("all.csv", index=False)
    numbers().to_csv("copy.csv", index=False)
    (tmp_path / "p.toml").write_text(
        'name = "p"\nsource = "all.csv"\nprivate = ["s"]\npublic = ["a", "b", "c"]\n'
        "[budget]\ncorrelation = 0.1"
    )
    assert main(["audit", "all.csv", "copy.csv", "--policy", "p.toml", "--json"]) == 3
    assert "budget.correlation" in capsys.readouterr().out


def test_one_padded_cell_does_not_exempt_a_column_from_noise():
    hours = [str(10 + row % 50) for row in range(400)]
    frame = pd.DataFrame({"pay": np.arange(400.0), "hours": ["07", *hours[1:]]})
    with pytest.raises(InputError, match="'hours' has leading zeros"):
        protect(frame, mechanism="noise", noise={"reconstruction": 0.3})
