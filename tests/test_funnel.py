"""Releases of merged values: true, readable, and leaking no more than is stated."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from hideflow import BlockedError, InputError, protect
from hideflow.information import entropy, mutual_information
from hideflow.mechanisms.funnel import MECHANISM
from hideflow.policy.columns import ColumnRule
from hideflow.policy.parsing import parse
from hideflow.policy.protection import Protection
from hideflow.table.column import encode_column
from hideflow.table.job import Job
from hideflow.table.past import Past
from hideflow.table.sets import read_sets, spell_sets

KEY = bytes(32)
PUBLIC = ["job", "town", "age"]
AGES = {"age": {"bins": [30, 40, 50, 60]}}


def people(rows, seed=0):
    """The table, and each row's true chance of the secret."""
    random = np.random.default_rng(seed)
    job, town, age, sex = (random.integers(0, size, rows) for size in (6, 5, 50, 2))
    chance = expit(0.7 * (job - 3) + (town == 1) * (1 + job % 2) + (age // 10 - 2) / 2 + sex / 5)
    columns = {"job": np.array([*"ABCDEF"])[job], "town": np.array([*"vwxyz"])[town]}
    columns |= {
        "age": age + 20,
        "sex": np.array([*"fm"])[sex],
        "rich": random.random(rows) < chance,
    }
    return pd.DataFrame(columns), chance


def funnel(frame, **keys):
    keys = {"private": ["rich"], "keep": ["sex"], "columns": AGES} | keys
    return protect(frame, mechanism="funnel", key=KEY, **keys)


def true_figures(shown, chance):
    """H(Y) and I(S;Y)/H(S), from nothing but the cells and the true chances."""
    rows = pd.factorize(shown.astype(str).agg("\t".join, axis=1))[0]
    p_ys = np.column_stack([np.bincount(rows, c) for c in (chance, 1 - chance)]) / len(rows)
    return entropy(p_ys.sum(axis=1)), mutual_information(p_ys) / entropy(p_ys.sum(axis=0))


def allows_age(cell, age):
    for part in cell.strip("{}").split(", "):
        marks = [int(word) for word in part.split() if word.isdigit()]
        low = 0 if part.startswith(("under", "any")) else marks[0]
        if low <= age < (marks[-1] if "under" in part else 200):
            return True
    return False


@pytest.fixture(scope="module")
def budgeted():
    frame, chance = people(4000)
    return frame, chance, funnel(frame, leakage=0.05)


def test_every_cell_is_true_and_kept_columns_are_unchanged(budgeted):
    frame, _, result = budgeted
    truth, data = frame.iloc[result.source_rows].reset_index(drop=True), result.data
    assert list(data.columns) == [*PUBLIC, "sex"] and data["sex"].equals(truth["sex"])
    for name in ("job", "town"):
        pairs = zip(truth[name], data[name], strict=True)
        assert all(value in cell.strip("{}").split(", ") for value, cell in pairs)
    assert all(map(allows_age, data["age"], truth["age"]))
    assert not data["age"].str.fullmatch(r"\d+").any()
    sets = data["job"].str.startswith("{").mean()
    assert 0.2 < sets == pytest.approx(result.audit.cost.columns[0].changed)


def test_the_true_leakage_of_the_cells_is_within_the_budget(budgeted):
    frame, chance, result = budgeted
    bits, share = true_figures(result.data, chance[result.source_rows])
    assert true_figures(frame.drop(columns="rich"), chance)[1] > 0.2
    assert 0.01 < share <= result.guarantee.secrets[0].share_with_margin <= 0.05
    assert result.guarantee.claims[0].value == pytest.approx(bits)


@pytest.mark.parametrize("method", ["search", "greedy", "greedy-max"])
def test_t_holds_in_the_file_where_groups_can_look_alike(method):
    frame, chance = people(1000)
    frame = frame.drop(columns=["age", "sex"])
    result = funnel(frame, keep=[], columns={}, funnel={"bits": 3, "method": method})
    bits, share = true_figures(result.data, chance[result.source_rows])
    assert 3 <= bits < 3.6
    assert share > 0.1 if method == "greedy-max" else share < 0.03


def job_for(frame, past=None, **keys):
    roles = {"private": ["rich"], "public": PUBLIC, "keep": ["sex"], "columns": AGES}
    protection = parse(Protection, roles | {"mechanism": "funnel"} | keys)
    job = Job.first(pa.Table.from_pandas(frame), protection, KEY)
    return Job(job.cells, protection, job.noise, past or job.past)


def drawn(job):
    estimate = MECHANISM.estimate(job.cells, job.protection)
    plan = MECHANISM.solve(job, estimate, job.protection.budget.for_new_records)
    return plan, MECHANISM.draw(job, plan.arrays).cells.append_column("sex", job.cells["sex"])


def test_new_rows_are_merged_only_with_each_other():
    frame, _ = people(1500)
    frame.loc[1000:, "town"] = frame.loc[1000:, "town"].replace({"v": "w", "x": "y"})
    first = drawn(job_for(frame[:1000], funnel={"share": 0.8}))[1]
    new = np.arange(1500) >= 1000
    carried = first.take(pa.array(np.arange(1500), mask=new))
    job = job_for(frame, Past(new, new, new + 1, 1, carried), funnel={"share": 0.8})
    towns = drawn(job)[1]["town"].to_pandas()[new]
    assert towns.str.contains("{").any() and not towns.str.contains("[vx]").any()


def test_a_table_past_the_limit_is_refused_unestimated_unless_few_rows_are_new(monkeypatch):
    frame, _ = people(1500)
    first = drawn(job_for(frame[:1400], funnel={"share": 0.8}))[1]
    new = np.arange(1500) >= 1400
    past = Past(new, new, new + 1, 1, first.take(pa.array(np.arange(1500), mask=new)))
    later = job_for(frame, past, funnel={"share": 0.8})
    expected = drawn(later)[1]
    monkeypatch.setattr("hideflow.funnel.search.MAX_WORK", 3 * 100**2)
    assert drawn(later)[1] == expected
    monkeypatch.delattr("hideflow.mechanisms.funnel.estimated")
    with pytest.raises(InputError, match="takes about 100 distinct rows"):
        drawn(job_for(frame, funnel={"share": 0.8}))


def test_the_audit_refuses_another_file_and_fails_one_that_keeps_too_little():
    frame, _ = people(600)
    job = job_for(frame, funnel={"share": 0.7})
    plan, shown = drawn(job)
    with pytest.raises(BlockedError, match="'job'"):
        MECHANISM.audit(job, shown.set_column(0, "job", job.cells["job"]), plan.arrays)
    stricter = job_for(frame, funnel={"share": 0.9})
    assert MECHANISM.audit(stricter, shown, plan.arrays).checks[0].verdict == "fail"


def test_every_private_column_is_held_to_the_budget():
    frame, _ = people(1500)
    frame["old"] = frame["age"] + np.random.default_rng(1).normal(0, 15, 1500) > 55
    result = funnel(frame, private=["rich", "old"], leakage=0.15)
    assert [secret.share_with_margin <= 0.15 for secret in result.guarantee.secrets] == [True] * 3


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({}, "bits or share"),
        ({"funnel": {"bits": 1, "share": 0.5}}, "not both"),
        ({"funnel": {"bits": 30}}, "hold only"),
        ({"leakage": 0}, "mapping"),
        ({"leakage": 0.1, "distortion": 0.1}, "no distortion budget"),
        ({"leakage": 0.1, "funnel": {"share": 0.99}}, "needs leakage = 0"),
        ({"leakage": 0.05, "keep": ["job"]}, "kept columns"),
        ({"leakage": 0.1, "columns": {"age": {"bins": 3, "release": "draw"}}}, "ranges"),
    ],
)
def test_what_cannot_be_done_is_refused(keys, words):
    with pytest.raises(InputError, match=words):
        funnel(people(500)[0], **keys)


AWKWARD = st.text(' ,"{}\\\na') | st.sampled_from(["(missing)", "any", "under 3"]) | st.none()


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(AWKWARD, min_size=1, max_size=4, unique=True))
def test_any_labels_read_back_as_the_same_sets(labels):
    reads_back(encode_column("x", pa.array(labels, pa.string()), ColumnRule()))


@pytest.mark.parametrize(
    ("cells", "rule", "whole"),
    [
        (["-5", "0.5", "2", "40", "999", None], {"special": [999]}, "{any, 999, (missing)}"),
        (["1", "35", "70"], {"bins": [0, 10, 20, 30, 40, 80]}, "0 to under 80"),
        (["2020-01-01", "2020-03-01", "2021-01-01"], {"type": "date"}, "any"),
    ],
)
def test_bins_read_back_as_the_same_sets(cells, rule, whole):
    assert reads_back(encode_column("x", pa.array(cells), ColumnRule(**rule)))[-1] == whole


def reads_back(column):
    wanted = np.arange(1, 2**column.size)[:, None] >> np.arange(column.size) & 1
    cells = spell_sets(column, [tuple(np.flatnonzero(row)) for row in wanted]).to_pylist()
    assert np.array_equal(read_sets(column, cells).toarray(), wanted)
    return cells
