"""The library's `protect`, judged by what can be worked out without it."""

import subprocess
import sys
import traceback

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

from hideflow import BlockedError, InputError, protect
from hideflow.census import census

KEY = bytes(range(32))
BINS = {"age": {"bins": 4}, "hours": {"bins": 3}}


def people(rows=3000, seed=0):
    return census(rows, seed).drop(columns=["record", "region"])


def protected(frame, **settings):
    defaults = {"private": ["income"], "leakage": 0.08, "columns": BINS, "key": KEY}
    return protect(frame, **defaults | settings)


def sources(result, frame):
    return frame.iloc[result.source_rows].reset_index(drop=True)


@pytest.fixture(scope="module")
def result():
    return protected(people())


def test_only_public_columns_leave_with_their_types_and_histograms(result):
    frame = people()
    assert result.data.dtypes.to_dict() == frame.drop(columns="income").dtypes.to_dict()
    assert result.data.age.nunique() == 4
    for name in ("sex", "education", "occupation"):
        shift = result.data[name].value_counts() - frame[name].value_counts()
        assert shift.abs().sum() / 2 / len(frame) < 0.02
    changed = (result.data.sex != sources(result, frame).sex).mean()
    assert changed == pytest.approx(result.audit.cost.columns[1].changed)


def test_the_guarantee_is_certified_and_told_in_words(result):
    guarantee = result.guarantee
    assert 0 <= guarantee.leakage_bits - guarantee.lower_bound_bits <= 5e-4
    assert guarantee.leakage < guarantee.secrets[0].share_with_margin <= 0.08
    assert guarantee.unprotected_bits > 3 * guarantee.leakage_bits
    for words in ("from the original", "from the release", "Cost", "Binning", "not anonymization"):
        assert words in result.summary


def test_the_same_key_gives_the_same_release(result):
    assert protected(people()).data.equals(result.data)
    assert not protected(people(), key=None).data.equals(result.data)


@pytest.mark.parametrize("rows", [500, 2000])
def test_the_budget_holds_against_a_model_of_the_whole_population(rows):
    edges, frame = [30, 40, 50], people(rows, seed=rows).drop(columns="hours")
    result = protected(frame, leakage=0.05, columns={"age": {"bins": edges}})
    population = people(60_000, seed=1).drop(columns="hours")

    def features(table):
        table = table.drop(columns="income").assign(age=np.digitize(table.age, edges))
        return table.astype(
            {n: pd.CategoricalDtype(population[n].unique()) for n in table if n != "age"}
        )

    model = HistGradientBoostingClassifier(max_depth=3).fit(features(population), population.income)
    labels = ["under 30", "30 to under 40", "40 to under 50", "50 or more"]
    named = frame.drop(columns="income").assign(age=np.take(labels, np.digitize(frame.age, edges)))
    symbols = named.merge(result.tuples.reset_index(), how="left")["index"].to_numpy()
    joint = result.mapping[symbols].T @ model.predict_proba(features(frame)) / rows
    joint, prior = joint[joint.any(axis=1)], joint.sum(axis=0)
    ratio = joint / np.outer(joint.sum(axis=1), prior)
    assert (
        np.sum(joint * np.log(ratio)) / log_loss([0, 1], [prior] * 2, sample_weight=prior) <= 0.05
    )


def test_each_private_column_and_their_combination_is_within_budget():
    result = protected(people(), private=["income", "sex"])
    assert [s.secret for s in result.guarantee.secrets] == ["income", "sex", "income + sex"]
    assert max(s.share for s in result.guarantee.secrets) <= 0.08
    assert not {"income", "sex"} & set(result.data)


def test_kept_columns_leave_unchanged_and_set_a_floor():
    frame = people()
    result = protected(frame, keep=["marital-status"], leakage=0.25)
    assert result.data["marital-status"].equals(sources(result, frame)["marital-status"])
    joint = pd.crosstab(frame["marital-status"], frame.income, normalize=True).to_numpy()
    floor = (joint * np.log2(joint / np.outer(joint.sum(axis=1), joint.sum(axis=0)))).sum()
    assert result.guarantee.secrets[0].floor_bits == pytest.approx(floor, abs=0.01)
    with pytest.raises(InputError, match=r"'marital-status'\) alone leak up to 0\.1"):
        protected(frame, keep=["marital-status"], leakage=0.05)


def test_a_distortion_budget_binds_the_file():
    result = protected(people(), leakage=None, distortion=0.03)
    assert 0.02 < result.audit.cost.distortion <= 0.03
    with pytest.raises(InputError, match=r"needs distortion = 0\.0\d+, .* reaches leakage = 0\.\d"):
        protected(people(), distortion=0.01)


def test_a_heavy_column_changes_less(result):
    heavy = protected(people(), columns=BINS | {"education": {"weight": 20}})
    assert heavy.audit.cost.columns[2].changed < result.audit.cost.columns[2].changed / 3


def test_dates_missing_values_labels_and_draws():
    frame = people()
    frame["joined"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(frame.pop("age") * 30, "D")
    frame["hours"] = frame.hours.astype("Int64").mask(frame.index % 9 == 0)
    frame["sex"] = frame.sex.astype("category").mask(frame.index % 7 == 0)
    columns = {
        "joined": {"bins": 3, "release": "draw"},
        "hours": {"bins": [40], "release": "label"},
    }
    data = protected(frame, columns=columns).data
    assert set(data.hours.dropna()) == {"under 40", "40 or more"}
    assert data.hours.isna().mean() == pytest.approx(1 / 9, abs=0.01)
    assert data.sex.isna().mean() == pytest.approx(1 / 7, abs=0.01)
    assert data.joined.isin(frame.joined).all() and data.joined.nunique() > 20


def test_a_number_drawn_from_its_bin_forgets_the_row():
    frame = people()
    result = protected(frame, columns=BINS | {"age": {"bins": 1, "release": "draw"}})
    assert abs(np.corrcoef(result.data.age, sources(result, frame).age)[0, 1]) < 0.06


def test_cvxpy_gives_the_same_answer_on_a_small_alphabet():
    frame = people()[["sex", "education", "marital-status", "income"]]
    ours, oracle = (protected(frame, columns={}, solver=s).guarantee for s in ("dual", "cvxpy"))
    assert ours.distortion == pytest.approx(oracle.distortion, rel=0.02)


def test_a_single_public_column_that_is_the_secret():
    secret = np.random.default_rng(0).integers(0, 2, 20_000)
    result = protected(pd.DataFrame({"x": secret, "income": secret}), leakage=0.5, columns={})
    assert 0.11 < result.audit.cost.distortion < 0.125  # 1 - H(0.11) is 0.5


@pytest.mark.parametrize(("postcodes", "others"), [(1400, "abc"), (300, "")])
def test_rare_categories_that_decide_the_secret_are_not_vouched_for(postcodes, others):
    random = np.random.default_rng(0)
    postcode, rich = random.integers(0, postcodes, 3000), random.random(postcodes) < 0.5
    frame = pd.DataFrame({name: random.integers(0, 6, 3000) for name in others})
    frame = frame.assign(postcode=[f"p{code}" for code in postcode], income=rich[postcode])
    with pytest.raises(InputError, match="cannot be vouched for"):
        protected(frame, columns={}, leakage=0.05)


def test_private_codes_are_not_binned_and_private_bins_are_named():
    codes = np.random.default_rng(0).integers(0, 24, 3000)
    frame = pd.DataFrame({"a": codes % 4, "income": codes})
    assert protected(frame, columns={}).audit.cost.cells_changed > 0.2
    assert "the bin of 'income'" in protected(frame, columns={"income": {"bins": 2}}).summary


def test_large_whole_numbers_survive_beside_missing_ones():
    frame = people().assign(big=pd.array([2**63 + 1, 2**63 + 2, None] * 1000, "UInt64"))
    result = protected(frame, keep=["big"])
    assert result.data.big.equals(sources(result, frame).big)


def test_no_protection_is_needed_where_nothing_predicts_the_secret():
    frame = people().assign(income=people(seed=2).income)
    result = protected(frame)
    assert result.audit.cost.cells_changed == 0
    assert "No protection was needed" in result.summary


def test_rare_private_values_are_reported_and_block_when_they_are_all_there_is():
    frame = people()
    frame.loc[:4, "income"] = "immense"
    assert "1 of its 3 values (5 rows in all)" in protected(frame).summary
    with pytest.raises(BlockedError, match="too rare to assess"):
        protected(frame.assign(income=frame.income == "immense"), leakage=0.9)


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda f: f.head(50), {}, "has 50, too few"),
        (lambda f: f.assign(income="PLANTED"), {}, "'income' has the same value"),
        (
            lambda f: f.assign(name="PLANTED" + f.index.astype(str)),
            {},
            "'name' .* identifies people",
        ),
        (lambda f: f.assign(income="PLANTED" + (f.index % 500).astype(str)), {}, "limit is 128"),
        (lambda f: f.assign(sex=["PLANTED", 1] * 1500), {}, "'sex' mixes types"),
        (lambda f: f.assign(age="PLANTED"), {}, "'age', row 1 is not a number"),
        (lambda f: f, {"private": ["incme"]}, "'incme'"),
        (lambda f: f, {"public": ["age", "hours"]}, "no role"),
        (lambda f: f.head(200), {"leakage": 0}, "cannot be vouched for"),
        (lambda f: f, {"leakage": None}, "leakage"),
        (lambda f: f, {"key": b"short"}, "32 bytes"),
        (lambda f: f.head(200), {"leakage": 0.002}, r"About 0\.\d+ is reachable"),
    ],
)
def test_bad_input_is_named_without_a_cell(change, settings, message):
    frame = change(people())
    with pytest.raises(InputError, match=message) as error:
        protected(frame, **settings)
    assert "PLANTED" not in "".join(traceback.format_exception(error.value))


def test_a_failed_check_blocks():
    with pytest.raises(BlockedError, match="'age'"):
        protected(people(), columns={"age": {"bins": 4, "checks": {"max": 40}}})


def test_the_library_does_not_import_prefect():
    code = (
        "import sys; from hideflow import protect, solve_joint; sys.exit('prefect' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_misspelt_private_column_does_not_release_the_real_one():
    with pytest.raises(InputError, match="frame lacks"):
        protect(census(500).drop(columns="record"), private=["salary"], distortion=0.1)
