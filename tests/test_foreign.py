"""Other tools' releases: planted faults must be caught, and noise must pass."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import entr, expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

from hideflow import InputError, audit_release
from hideflow.census import census
from hideflow.cli import main

ROWS = 2000


def numbers(columns=4, seed=0, rows=ROWS):
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    return pd.DataFrame(values, columns=[f"x{j}" for j in range(columns)])


def verdict(original, released, **settings):
    found = audit_release(original, released, private="s", **{"leakage": 0.05} | settings)
    return found.decision.verdict


def with_secret(table, secret):
    return table.assign(s=np.where(secret, "yes", "no"))


@pytest.mark.parametrize("noise", [0, 0.2])
def test_a_copy_and_light_noise_fail(noise):
    table = numbers()
    original, released = with_secret(table, table.x0 > 0), table + noise * numbers(seed=1)
    found = audit_release(original, released, private="s", leakage=0.05, reconstruction=0.5)
    assert found.decision.verdict == "fail" and "left with an error" in found.decision.reason
    assert "learns a share" in found.decision.reason
    wiener = noise / np.sqrt(1 + noise**2)
    assert found.audit.reconstruction.error.value == pytest.approx(wiener, abs=0.01)


def test_rows_sorted_by_the_secret_fail():
    random = np.random.default_rng(0)
    original = with_secret(numbers(1), random.random(ROWS) < 0.5).assign(
        id=random.permutation(ROWS)
    )
    assert verdict(original, original.drop(columns="s"), id="id") == "pass"
    assert verdict(original, original.sort_values("s").drop(columns="s"), id="id") == "fail"


@pytest.mark.parametrize("secret", [lambda t: t.x17 > 0, lambda t: (t.x17 > 0) ^ (t.x42 > 0)])
def test_one_column_or_an_xor_among_many_fails(secret):
    table = (numbers(150, rows=600) > 0).astype(int)
    assert verdict(with_secret(table, secret(table)), table) == "fail"


def test_a_secret_in_a_small_difference_of_large_columns_fails():
    table = numbers(rows=600)
    released = pd.DataFrame({"a": 100 * table.x0, "b": 100 * table.x0 + table.x1})
    assert verdict(with_secret(released, table.x1 > 0), released) == "fail"


def test_pure_noise_passes_a_budget_of_zero():
    table = numbers(2, rows=500)
    original = with_secret(table, table.x0 > 0)
    found = [verdict(original, numbers(2, seed, 500), leakage=0) for seed in range(1, 11)]
    assert found.count("pass") >= 9


def test_a_shuffled_copy_does_not_pass():
    table = numbers(rows=600)
    assert verdict(with_secret(table, table.x0 > 0), table[::-1]) == "inconclusive"


def test_leaving_rows_out_by_their_secret_is_a_leak():
    random = np.random.default_rng(0)
    original = with_secret(numbers(1), random.random(ROWS) < 0.5).assign(
        id=random.permutation(ROWS)
    )
    fair, unfair = random.random(ROWS) < 0.6, (original.s == "yes") | (random.random(ROWS) < 0.2)
    assert verdict(original, original[fair].drop(columns="s"), id="id") == "pass"
    assert verdict(original, original[unfair].drop(columns="s"), id="id") == "fail"


def test_renamed_and_private_columns_are_attacked():
    original = with_secret(numbers(2, rows=600), numbers(seed=1, rows=600).x0 > 0)
    assert verdict(original, original) == "fail"
    assert verdict(original, original.rename(columns={"s": "flag"})) == "fail"
    assert verdict(original, original, ignore="s") == "pass"


def test_singling_out_matches_brute_force():
    random = np.random.default_rng(0)
    before, after = (random.integers(0, 6, (300, 3)) for _ in range(2))
    after = np.where(random.random(before.shape) < 0.7, before, after)
    original, released = (
        pd.DataFrame(t, columns=list("abc")).mask(t == 0) for t in (before, after)
    )
    found = audit_release(with_secret(original, before[:, 0] > 2), released, private="s", group=2)
    sizes = (after[:, None] == after).all(axis=2).sum(axis=1)
    apart = (before[:, None] != after).sum(axis=2)
    nearest = apart == apart.min(axis=1, keepdims=True)
    singling = found.audit.singling
    assert singling.released.isolated == pytest.approx((sizes == 1).mean())
    assert (singling.released.smallest, singling.released.typical) == (1, np.sort(sizes)[149])
    assert singling.linked.value == pytest.approx((nearest.diagonal() / nearest.sum(axis=1)).mean())
    assert not found.passed


def test_rows_that_cannot_be_matched_are_refused():
    original = with_secret(numbers(), numbers().x0 > 0).assign(id=range(ROWS))
    with pytest.raises(InputError, match="matched by position"):
        verdict(original, original[1:])
    with pytest.raises(InputError, match="id that the original lacks"):
        verdict(original[1:], original, id="id")


def test_the_command_reads_generalized_values(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    people = census(ROWS)[["age", "sex", "education", "income"]]
    decades = people.age // 10 * 10
    people.to_csv("people.csv", index=False, sep=";")
    ranges = decades.astype(str) + "-" + (decades + 9).astype(str)
    people.drop(columns="income").assign(age=ranges, sex="*").to_csv("wide.csv", index=False)
    command = ["audit", "people.csv", "wide.csv", "--private", "income", "--json"]
    assert main(command) == 0
    found = json.loads(capsys.readouterr().out)
    by_decade = np.sqrt((people.age - people.age.groupby(decades).transform("mean")).var())
    error = min(each["error"]["value"] for each in found["audit"]["reconstruction"]["attackers"])
    assert error == pytest.approx(by_decade / people.age.std(), abs=0.01)
    assert "Singling out" in (tmp_path / "wide.csv.audit.html").read_text()
    assert main([*command, "--leakage", "0.01"]) == 3


def test_the_command_isolates_a_rule_that_was_barely_hidden(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "all.dat").write_text("a b\n" * 60 + "a\n" * 30 + "b\n" * 90 + "c\n" * 50)
    (tmp_path / "hidden.dat").write_text("a b\n" * 49 + "a\n" * 41 + "b\n" * 90 + "c\n" * 50)
    (tmp_path / "p.toml").write_text(
        'name = "p"\nsource = "all.dat"\nmechanism = "rules"\n[rules]\nsupport = 50\n'
        'confidence = 0.55\nk = 2\nhide = [{ if = ["a"], then = ["b"] }]'
    )
    assert main(["audit", "all.dat", "hidden.dat", "--policy", "p.toml", "--json"]) == 3
    found = json.loads(capsys.readouterr().out)["audit"]
    verdicts = {check["name"]: check["verdict"] for check in found["checks"]}
    assert verdicts == {"rules hidden": "pass", "isolation": "fail"}
    assert found["cost"]["rows_changed"] == pytest.approx(11 / 230)


def test_a_private_number_is_judged_by_its_quarter():
    table = numbers(1)
    found = audit_release(table.assign(s=table.x0), table > table.median(), private="s")
    shares = [finding.released.share.value for finding in found.audit.findings]
    assert max(shares) == pytest.approx(0.5, abs=0.03)


def test_a_releases_own_pseudonyms_are_attacked_and_not_the_originals_ids():
    random, table = np.random.default_rng(0), numbers(1, rows=1000)
    person, serial = np.arange(1000) // 2, random.permutation(500)
    secret = (random.random(500) < 0.5)[person]
    harmless = [f"p{n}" for n in serial[person]]
    telling = [f"p{n}{'ab'[int(s)]}" for n, s in zip(serial[person], secret, strict=True)]
    for ours, theirs, expected in ((harmless, telling, "fail"), (telling, harmless, "pass")):
        original = with_secret(table, secret).assign(who=ours)
        assert verdict(original, table.assign(who=theirs), person="who") == expected
    assert verdict(with_secret(table, secret), table.assign(who=telling), person="who") == "fail"


def test_a_pseudonym_for_each_row_is_attacked_beside_the_persons():
    random, table = np.random.default_rng(0), numbers(1, rows=600)
    secret, serial = random.random(600) < 0.5, random.permutation(600)
    original = with_secret(table, secret).assign(row=range(600), who=np.arange(600) // 2)
    table = table.assign(who=[f"p{n // 2}" for n in range(600)])
    harmless = table.assign(row=[f"r{n}" for n in serial])
    telling = harmless.assign(row=harmless.row + np.where(secret, "a", "b"))
    assert verdict(original, harmless, person="who", pseudonyms="row") == "pass"
    assert verdict(original, telling, person="who", pseudonyms="row") == "fail"
    assert verdict(original, telling.drop(columns="who"), pseudonyms="row") == "fail"
    with pytest.raises(InputError, match="If those are pseudonyms"):
        verdict(original, harmless, id="row")
    with pytest.raises(InputError, match="Give it as the person"):
        verdict(original, harmless, pseudonyms=["row", "who"])


def test_a_persons_rows_are_pooled_only_where_the_release_links_them():
    random, person = np.random.default_rng(0), np.arange(ROWS) // 8
    secret, order = (random.random(ROWS // 8) < 0.5)[person], random.permutation(ROWS)
    table = (numbers(1) + 0.7 * secret[:, None]).assign(id=random.permutation(ROWS), who=person)
    original, released = with_secret(table, secret), table.iloc[order]
    settings = {"id": "id", "person": "who", "leakage": 0.13}
    assert verdict(original, released, **settings) == "fail"
    assert verdict(original, released.drop(columns="who"), **settings) == "pass"


def test_an_interaction_of_numbers_is_measured_as_fully_as_by_scikit_learns_trees():
    table, random = numbers(8, rows=3000), np.random.default_rng(1)
    secret = random.random(3000) < expit(2.5 * np.sin(2 * table.x0 + table.x1**2))
    model = HistGradientBoostingClassifier(max_depth=6, early_stopping=True, random_state=0)
    theirs = 1 + cross_val_score(model, table, secret, scoring="neg_log_loss").mean() / np.log(2)
    found = audit_release(with_secret(table, secret), table, private="s")
    assert max(f.released.share.value for f in found.audit.strangers("s")) > 0.95 * theirs > 0.2


def test_a_curved_link_among_skewed_numbers_is_measured_nearly_in_full():
    random = np.random.default_rng(0)
    latent, form, mixing = (random.normal(size=(rows, 8)) for rows in (ROWS, 8, 8))
    score = np.einsum("ni,ij,nj->n", latent, form, latent)
    risks = expit(1.5 * (score - score.mean()) / score.std())
    truth = 1 - entr([risks, 1 - risks]).sum(axis=0).mean() / np.log(2)
    table = pd.DataFrame(np.exp(latent @ (np.eye(8) + 0.3 * mixing) / 2)).add_prefix("x")
    found = audit_release(with_secret(table, random.random(ROWS) < risks), table, private="s")
    best = max(finding.released.share.value for finding in found.audit.strangers("s"))
    assert best == pytest.approx(truth, rel=0.25)
