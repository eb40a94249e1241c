"""The utility figures, the analyst's model and the most exposed groups, against known answers."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import chi2_contingency
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from hideflow import BlockedError, InputError, protect
from hideflow.attacks.interface import Guess
from hideflow.attacks.results import Audit, Cost
from hideflow.attacks.scoring.exposed import most_exposed
from hideflow.census import census
from hideflow.policy.parsing import parse
from hideflow.policy.protection import Protection
from hideflow.policy.utility import Utility
from hideflow.table.job import Job
from hideflow.utility.associations import cramers_v
from hideflow.utility.figures import measure_figures
from hideflow.utility.model import score_model, with_model

PEOPLE = census(3000)[["age", "sex", "education", "marital-status", "occupation", "income"]]
NUMBER = {"type": "number"}


def job_for(frame, **settings):
    roles = {"private": ["income"] * ("income" in frame), "budget": {"distortion": 0.1}}
    taken = ["income", settings.get("person"), *settings.get("keep", [])]
    roles["public"] = [name for name in frame if name not in taken]
    return Job.first(table(frame), parse(Protection, roles | settings), bytes(32))


def table(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


def shuffled(frame, name):
    return frame.assign(**{name: frame[name].sample(frac=1, random_state=0).to_numpy()})


@pytest.mark.parametrize("sizes", [(2, 3), (7, 5), (1100, 1000)])
def test_associations_are_bias_corrected_cramers_v(sizes):
    random, n = np.random.default_rng(0), 20_000
    first = random.integers(sizes[0], size=n)
    second = np.where(random.random(n) < 0.4, first, random.integers(sizes[1], size=n)) % sizes[1]
    counts = pd.crosstab(first, second)
    (r, c), chi2 = counts.shape, chi2_contingency(counts, correction=False).statistic
    phi2 = chi2 / n - (r - 1) * (c - 1) / (n - 1)
    most = min(r - (r - 1) ** 2 / (n - 1), c - (c - 1) ** 2 / (n - 1)) - 1
    assert cramers_v(first, second) == pytest.approx(np.sqrt(phi2 / most))
    assert cramers_v(first, np.zeros(n, int)) == 0


def test_figures_count_what_changed_and_name_only_common_values():
    frame = PEOPLE.copy()
    frame.loc[:18, "occupation"], frame.loc[19:38, "occupation"] = "nineteen", "twenty"
    frame.loc[39, "occupation"] = "alone"
    shown = shuffled(frame, "education")
    shown.loc[19:33, "occupation"], shown.loc[39, "occupation"] = "office", "*"
    figures = measure_figures(job_for(frame, columns={"age": {"bins": 4}}), table(shown), [])

    education, occupation = figures.columns[:2]
    assert education.changed == (frame.education != shown.education).mean() and not education.shift
    worst = occupation.worst
    assert (worst.label.text, worst.people, worst.changed) == ("twenty", 20, 0.75)
    assert (occupation.rare, occupation.rare_lost) == (2, 1)
    bars = {bar.label.text: (bar.before, bar.after) for bar in occupation.bars}
    assert bars["office"] == tuple((f.occupation == "office").mean() for f in (frame, shown))
    assert bars["(2 other values)"] == (20 / 3000, 19 / 3000)
    assert bars["(a set, or a new value)"] == (0, 1 / 3000)
    assert "nineteen" not in figures.model_dump_json() and "alone" not in figures.model_dump_json()
    moved = figures.pairs[0]
    assert {moved.first, moved.second} == {"education", "occupation"}
    assert moved.before > 0.25 and moved.after < 0.05


def test_one_persons_many_rows_do_not_make_a_value_common():
    frame = PEOPLE.assign(patient=[0] * 30 + list(range(1, 2971)))
    frame.loc[:29, "occupation"] = "astronaut"
    figures = measure_figures(job_for(frame, person="patient"), table(frame), [])
    assert "astronaut" not in figures.model_dump_json()


def test_bars_hold_every_row_and_only_common_edges_may_be_shared():
    random = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=3000), "D")
    pay = np.where(random.random(3000) < 0.1, np.nan, random.lognormal(size=3000))
    frame = PEOPLE[["age", "income"]].assign(pay=np.where(PEOPLE.age > 60, 999, pay), day=days)
    rules = {"age": {"bins": 4}, "pay": {"bins": 40, "special": [999]}, "day": {"type": "date"}}
    figures = measure_figures(job_for(frame, columns=rules), table(frame), [])
    age, pay, day = figures.columns
    for column in figures.columns:
        assert sum(bar.before for bar in column.bars) == pytest.approx(1) and len(column.bars) <= 14
    assert {"999", "(missing)"} <= {bar.label.text for bar in pay.bars}
    assert (len(age.common_bins), pay.common_bins, day.common_bins) == (4, [], [])


def test_the_model_scores_as_another_librarys_does_and_a_useless_release_as_guessing():
    frame = PEOPLE.rename(columns={"income": "rich"})
    job = job_for(frame, columns={"age": NUMBER}, keep=["rich"])
    scores = score_model(job, table(shuffled(frame, "rich")), "rich")
    features, rich = pd.get_dummies(frame.drop(columns="rich")), frame.rich == "high"
    peer = HistGradientBoostingClassifier(max_depth=3, max_iter=40).fit(
        features[:2000], rich[:2000]
    )
    expected = roc_auc_score(rich[2000:], peer.predict_proba(features[2000:])[:, 1])
    assert scores.original.value == pytest.approx(expected, abs=0.03)
    assert scores.released.value == pytest.approx(0.5, abs=0.08)


def test_a_number_is_scored_by_r_squared():
    x, noise = np.random.default_rng(0).normal(size=(2, 4000))
    frame = pd.DataFrame({"x": x, "y": x + noise})
    job = job_for(frame, columns={"x": NUMBER, "y": NUMBER})
    scores = score_model(job, table(frame.assign(y=frame.y + 1)), "y")
    assert scores.original.low < 0.5 < scores.original.high + 0.02
    assert scores.released.value == pytest.approx(0, abs=0.06)  # a bias of 1, in a variance of 2
    assert scores.original.high - scores.original.low == pytest.approx(0.044, abs=0.008)


def test_the_model_is_never_tested_on_a_person_whom_it_saw():
    person = np.repeat(np.arange(300), 10)
    flag = np.random.default_rng(0).integers(2, size=300)[person]
    frame = pd.DataFrame({"patient": person, "ward": person, "flag": flag})
    assert score_model(job_for(frame), table(frame), "flag").released.value > 0.9
    scores = score_model(job_for(frame, person="patient"), table(frame), "flag")
    assert scores.released.low < 0.5


def test_a_set_tells_the_model_no_more_than_its_members():
    x = np.arange(2000) % 100
    frame = pd.DataFrame({"x": x, "y": x % 2})

    def score(cells):
        return score_model(job_for(frame), table(frame.assign(x=cells)), "y").released.value

    assert score(np.where(x % 2, "odd", "even")) == 1
    assert score("*") < 0.6 and score([f"token {n}" for n in range(2000)]) < 0.6


def test_the_gate_passes_only_when_the_whole_interval_is_high_enough():
    job = job_for(PEOPLE, columns={"age": NUMBER})
    audit = Audit(cost=Cost(distortion=0, cells_changed=0, rows_changed=0, columns=[]))
    score = score_model(job, job.cells, "marital-status").released
    verdicts = [
        with_model(audit, job, job.cells, Utility(target="marital-status", score=least)).checks[0]
        for least in (score.low - 0.001, score.value, score.high + 0.001)
    ]
    assert [check.verdict for check in verdicts] == ["pass", "inconclusive", "fail"]


def test_a_policy_can_block_on_the_score():
    frame = PEOPLE[["sex", "education", "occupation", "income"]][:1000]
    with pytest.raises(BlockedError, match=r"is under the \[utility\] score of 0\.99"):
        protect(frame, private="income", leakage=0.5, utility={"target": "sex", "score": 0.99})


@pytest.mark.parametrize(
    ("utility", "message"),
    [({"target": "income"}, "public or kept"), ({"score": 0.7}, "needs target")],
)
def test_a_bad_target_is_explained(utility, message):
    with pytest.raises(InputError, match=message):
        job_for(PEOPLE, utility=utility)


def test_a_target_with_one_value_is_refused():
    job = job_for(PEOPLE.assign(sex="x"))
    with pytest.raises(InputError, match="has one value"):
        score_model(job, job.cells, "sex")


def test_the_group_that_an_attacker_sees_through_is_the_most_exposed():
    group = np.array(["seen"] * 200 + ["few"] * 10 + ["hidden"] * 1790)
    frame = pd.DataFrame({"group": group, "income": np.arange(2000) % 2})
    encoded = job_for(frame).table
    knows = np.where(np.eye(2)[frame.income] > 0, 0.99, 0.01)
    guess = Guess("test", np.where((group != "hidden")[:, None], knows, 0.5), knows)
    exposed = most_exposed(guess, encoded.secrets[0], encoded)
    first = exposed.groups[0]
    assert (first.column, encoded.public[0].labels[first.code].as_py()) == ("group", "seen")
    assert (first.people, first.guessing) == (200, 0.5)
    assert first.share.value == pytest.approx(1, abs=0.02)
    assert all(group.people >= 20 for group in exposed.groups)
    assert (exposed.raised, exposed.raised_before) == (210 / 2000, 1)
