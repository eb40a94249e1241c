"""Next month's release, and other releases of the same records."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hideflow import BlockedError, protect
from hideflow.census import census

PUBLIC = ["age", "sex", "education", "marital-status", "occupation"]
EVERYONE = census(9000)[["record", *PUBLIC, "income"]]


@pytest.fixture
def run(worker, tmp_path):
    def run(table, budget="leakage = 0.1", **settings):
        defaults = {"name": "people", "id": "record", "private": ["income"], "public": PUBLIC}
        settings = {key: value for key, value in (defaults | settings).items() if value is not None}
        named = [
            settings.get("id"),
            settings.get("person"),
            *settings["private"],
            *settings["public"],
        ]
        settings = {"source": "people.csv", "drop": [c for c in table if c not in named]} | settings
        lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
        ages = "[columns.age]\nbins = 4\n" * ("age" in settings["public"])
        (tmp_path / "policy.toml").write_text("\n".join([*lines, "[budget]", budget, ages]))
        table.to_csv(tmp_path / "people.csv", index=False)
        print(tmp_path, file=worker.stdin, flush=True)
        result = json.loads(worker.stdout.readline())
        return result | {"text": " ".join(result.get("summary", []))}

    return run


def rows(result):
    assert result["status"] == "published", result["reason"]
    data = pd.read_csv(result["release"])
    return data.set_index("record").sort_index() if "record" in data else data


def edited(table, count):
    table = table.copy()
    first = table.index[:count]
    table.loc[first, "sex"] = table.sex[first].map({"male": "female", "female": "male"})
    return table


def test_records_keep_their_draw_through_growth_edits_deletion_and_return(run):
    first = rows(run(EVERYONE[:3000], release_id=True))
    shuffled = run(EVERYONE[:3000].sample(frac=1, random_state=0), release_id=True)
    assert (shuffled["status"], shuffled["id"]) == ("unchanged", "people-0001")

    older = EVERYONE[3000:5000].assign(age=lambda t: t.age + 3)
    result = run(pd.concat([edited(EVERYONE[100:3000], 40), older]), release_id=True)
    second = rows(result)
    stayed = sorted(EVERYONE.record[100:3000])
    assert second.loc[stayed].equals(first.loc[stayed]) and len(second) == 4900
    assert set(second.age) == set(first.age), "bins and their representatives stay fixed"
    for words in (
        "2,000 are new",
        "40 were edited, and still show",
        "100 have left",
        "Drift in 'age'",
    ):
        assert words in result["text"]
    findings = json.loads(Path(result["report"]).with_suffix(".json").read_text())["result"][
        "audit"
    ]["findings"]
    assert {finding["rows"] for finding in findings} == {"all", "new"}

    result = run(pd.concat([EVERYONE[:3000], older]), release_id=True)
    assert rows(result).loc[first.index].equals(first) and "100 have come back" in result["text"]


def test_later_dates_get_bins_of_their_own(run):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(4500) // 15, "D")
    table, settings = EVERYONE[:4500].assign(day=days), {"public": ["sex", "education", "day"]}
    policy = 'leakage = 0.1\n[columns.day]\ntype = "date"\nbins = 4'
    first = rows(run(table[:3000], policy, release_id=True, **settings))
    second = rows(run(table, policy, release_id=True, **settings))
    assert second.loc[first.index].equals(first)
    later = pd.to_datetime(second.day.drop(first.index))
    assert (later >= days[3000]).mean() > 0.9 and later[later >= days[3000]].nunique() == 2


def test_a_small_batch_waits(run):
    run(EVERYONE[:3000])
    waiting = run(EVERYONE[:3050])
    assert waiting["status"] == "unchanged" and "50 new records wait" in waiting["text"]
    without_the_deleted = run(EVERYONE[10:3050])
    assert (
        len(rows(without_the_deleted)) == 2990
        and "50 new records wait" in without_the_deleted["text"]
    )
    assert len(rows(run(EVERYONE[10:4500]))) == 4490


def test_a_batch_whose_arrival_gives_the_secret_away_is_blocked(run):
    run(EVERYONE[:5000])
    later = EVERYONE[5000:]
    result = run(pd.concat([EVERYONE[:5000], later[later.income == "high"]]))
    assert result["status"] == "blocked" and "in the new rows" in result["reason"]
    assert "Drift in 'income'" in result["text"]


def test_a_reserve_pays_for_a_bounded_number_of_redraws(run):
    budget = "leakage = 0.12\nedits = 0.01"
    first = run(EVERYONE[:3000], budget, release_id=True)
    affordable = int(
        3000 * 0.01 / (first["unprotected_bits"] / first["leakage_bits"] * first["leakage"])
    )
    result = run(edited(EVERYONE[:3000], 300), budget, release_id=True)
    assert f"{affordable} were edited, and are drawn again" in result["text"]
    assert affordable / 2 < (rows(result) != rows(first)).any(axis=1).sum() <= affordable
    assert run(edited(EVERYONE[:3000], 400), budget, release_id=True)["status"] == "unchanged"


def test_reassigned_ids_block(run):
    run(EVERYONE[:2000])
    result = run(EVERYONE[:2000].assign(record=EVERYONE.record[:2000].to_numpy()[::-1]))
    assert result["status"] == "blocked" and "ids were not reassigned" in result["reason"]


def test_without_an_id_rows_may_come_or_go_but_not_both(run):
    first = rows(run(EVERYONE[:2000], id=None)).value_counts()
    grown = rows(run(EVERYONE[:4000], id=None)).value_counts()
    assert (grown[first.index] >= first).all()
    changed = edited(EVERYONE[:4000], 30)
    blocked = run(changed, id=None)
    assert blocked["status"] == "blocked" and "Without an id" in blocked["reason"]

    assert rows(run(EVERYONE[:4000])).value_counts().sort_index().equals(grown.sort_index())
    result = run(changed)
    assert result["status"] == "unchanged" and "30 were edited" in result["text"]


@pytest.mark.parametrize(
    "change", [{"name": "renamed"}, {"budget": "leakage = 0.11"}, {"id": None, "name": "b"}]
)
def test_a_changed_policy_does_not_reset_what_was_spent(run, change):
    run(EVERYONE[:3000])
    result = run(EVERYONE[:3000], **change)
    assert result["status"] == "blocked" and "drawn differently in people-0001" in result["text"]
    assert run(EVERYONE[:3000])["status"] == "unchanged"


def test_other_columns_are_released_when_both_together_are_within_budget(run):
    one = rows(run(EVERYONE, "leakage = 0.02", public=["age", "marital-status"], release_id=True))
    result = run(EVERYONE, name="jobs", public=["education", "occupation"], release_id=True)
    both = one.join(rows(result)).join(EVERYONE.set_index("record").income)
    assert "drawn differently in people-0001" in result["text"]

    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score

    features = pd.get_dummies(both.drop(columns="income").astype(str))
    loss = -cross_val_score(
        LogisticRegression(), features, both.income, scoring="neg_log_loss"
    ).mean()
    prior = both.income.value_counts(normalize=True)
    assert 0.03 < 1 + loss / (prior @ np.log(prior)) <= 0.1


def test_an_earlier_private_column_stays_private(run):
    run(EVERYONE[:2000])
    result = run(EVERYONE[:2000], name="b", private=["sex"], public=["education", "income"])
    assert result["status"] == "blocked" and "protects 'income'" in result["reason"]


def test_a_budget_or_a_secrets_bins_cannot_be_swapped_for_weaker_ones(run):
    table, settings = EVERYONE[:2000], {"private": ["age"], "public": PUBLIC[1:]}
    rows(run(table, "leakage = 0.1\n[columns.age]\nbins = [35]", **settings))
    rebinned = run(table, "leakage = 0.1\n[columns.age]\nbins = [70]", **settings)
    assert rebinned["status"] == "blocked" and "same type and bins" in rebinned["reason"]
    unlimited = run(table, "distortion = 0.01\n[columns.age]\nbins = [35]", **settings)
    assert unlimited["status"] == "blocked" and "Set leakage" in unlimited["reason"]


def test_respelled_ids_block_and_wholly_new_records_do_not(run):
    rows(run(EVERYONE[:3000]))
    respelled = run(EVERYONE[:3000].astype({"record": float}))
    assert respelled["status"] == "blocked" and "Spell the ids as before" in respelled["reason"]
    assert len(rows(run(EVERYONE[3000:]))) == 6000


def test_records_that_cannot_be_matched_block(run):
    run(EVERYONE[:2000], id=None)
    result = run(EVERYONE[:2500], id=None, name="b", public=["education", "occupation"])
    assert result["status"] == "blocked" and "cannot be matched" in result["reason"]


def test_linked_visits_are_audited_together_and_intervals_go_by_person():
    people = census(1500)[["record", *PUBLIC[1:], "income"]]
    visits = people.loc[people.index.repeat(8)]
    settings = {"private": ["income"], "person": "record", "leakage": 0.1, "key": bytes(32)}
    unlinked = protect(visits, **settings)
    by_row = protect(visits.drop(columns="record"), **settings | {"person": None})
    wide, narrow = (r.audit.findings[0].unprotected.auc for r in (unlinked, by_row))
    assert wide.high - wide.low > 2 * (narrow.high - narrow.low)
    with pytest.raises(BlockedError, match="over the budget"):
        protect(visits, release_id="pseudonym", **settings)
