import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict

from hideflow import protect
from hideflow.errors import BlockedError, InputError
from hideflow.frames import as_table
from hideflow.gate import decide
from hideflow.mechanisms.reduced import MECHANISM
from hideflow.policy.budget import Aim
from hideflow.policy.protection import Protection
from hideflow.table.job import Job

KEY = bytes(range(32))
ROWS = 3000


def coins(columns, seed=0):
    values = np.random.default_rng(seed).integers(2, size=(ROWS, columns))
    return pd.DataFrame(values).add_prefix("c")


def with_hints(frame, count, strength):
    random = np.random.default_rng(9)
    frame["s"] = random.integers(2, size=ROWS)
    for name in frame.columns[:count]:
        frame[name] = np.where(random.random(ROWS) < strength, frame.s, frame[name])
    return frame


def released(frame, **policy):
    result = protect(frame, private=["s"], key=KEY, **policy)
    shown = result.data.iloc[np.argsort(result.source_rows)].reset_index(drop=True)
    return result, shown, result.guarantee.disclosed["mapped_columns"]


def job_of(frame):
    public = [name for name in frame if name != "s"]
    policy = Protection(private=["s"], public=public, budget={"leakage": 0.05})
    return Job.first(as_table(frame), policy, KEY)


def outsider(features, secret):
    model = HistGradientBoostingClassifier(max_iter=40, max_depth=3)
    chances = cross_val_predict(model, features, secret, cv=3, method="predict_proba")
    return 1 - log_loss(secret, chances) / np.log(2)


def test_an_xor_among_a_thousand_columns_is_found_and_hidden():
    frame = coins(1000)
    frame["s"] = frame.c17 ^ frame.c803
    result, shown, mapped = released(frame, leakage=0.05)
    assert mapped == ["c17", "c803"]
    assert shown.drop(columns=mapped).equals(frame.drop(columns=[*mapped, "s"]))
    assert 0.52 < ((shown.c17 ^ shown.c803) == frame.s).mean() < 0.64  # a share of 0.05 is 63%
    assert "three or more passed columns" in result.summary and "'c803'" in result.summary


@pytest.mark.parametrize("values", [10, 50])
def test_a_pair_that_tells_only_cell_by_cell_is_not_vouched_for(values):
    first, second = np.random.default_rng(1).integers(values, size=(2, ROWS))
    frame = coins(70).assign(a=first + 0.5, b=second + 0.5, s=(first + second) % 2)
    rule = {"bins": [float(edge) for edge in range(1, values)]}
    with pytest.raises(BlockedError, match="'a' with 'b'"):
        released(frame, leakage=0.05, columns={"a": rule, "b": rule})


def test_many_telling_columns_are_mapped_by_groups():
    frame = with_hints(coins(30), 15, 0.25)
    result, shown, mapped = released(frame, leakage=0.1)
    assert mapped == [f"c{n}" for n in range(15)]
    assert outsider(shown, frame.s) < 0.1 < 0.3 < outsider(frame.drop(columns="s"), frame.s)
    assert (shown.mean() - frame.mean()).abs().max() < 0.04
    assert result.guarantee.basis == "measured"


def test_a_distortion_budget_alone_is_kept():
    result, *_ = released(with_hints(coins(30), 15, 0.25), distortion=0.03)
    assert 0.02 < result.audit.cost.distortion <= 0.03


def test_columns_that_tell_only_through_others_are_mapped():
    frame = with_hints(coins(25), 1, 0.7)
    frame["c0"] = 2 * frame.c0 + frame.c1  # so c1 would show which rows were changed
    noise = np.random.default_rng(4).integers(8, size=ROWS)
    frame["c2"], frame["c3"] = noise + frame.s * frame.c4, noise
    mapped = MECHANISM.estimate(as_table(frame), job_of(frame).protection)["mapped"]
    assert mapped[:4].all() and not mapped[5:].any()


def test_a_secret_spread_thinly_over_all_columns_is_not_passed():
    frame = with_hints(coins(80), 80, 0.045)
    _, shown, mapped = released(frame, leakage=0.06)
    assert len(mapped) == 80
    correlations = [np.corrcoef(t[mapped].sum(axis=1), frame.s)[0, 1] for t in (frame, shown)]
    assert correlations[1] < 0.29 < correlations[0]


def test_a_leaking_remainder_fails_the_audit_and_is_pulled_in():
    job = job_of(with_hints(coins(25), 2, 0.6))
    survey = MECHANISM.estimate(job.cells, job.protection)
    survey |= {
        "mapped": np.arange(25) == 0,
        "links": np.zeros((0, 2), int),
        "telling": np.arange(1),
    }
    verdicts = []
    for aim in (Aim(leakage=0.05), Aim(leakage=0.04, allowance=0.5)):
        plan = MECHANISM.solve(job, survey, aim).arrays
        audit = MECHANISM.audit(job, MECHANISM.draw(job, plan).cells, plan)
        decision = decide(audit, job.protection.budget)
        verdicts.append((decision.verdict, decision.narrow, plan["mapped"].sum()))
    assert verdicts == [("fail", 0.5, 1), ("pass", None, 2)]

    tampered = MECHANISM.draw(job, plan).cells.set_column(9, "c9", pa.array(np.ones(ROWS, int)))
    with pytest.raises(BlockedError, match="could not have given"):
        MECHANISM.audit(job, tampered, plan)
    later = replace(job, past=replace(job.past, memo={"mapped": ["c7"]}))
    assert MECHANISM.draw(later, plan).memo == {"mapped": ["c0", "c1", "c7"]}


def test_with_nothing_to_hide_numbers_still_leave_as_their_bins():
    frame = with_hints(coins(25), 0, 0).assign(c3=np.random.default_rng(1).random(ROWS))
    result, shown, mapped = released(frame, leakage=0.05)
    assert mapped == [] and result.audit.cost.cells_changed == 0
    assert shown.c3.nunique() == 10


@pytest.mark.parametrize(
    "section",
    [
        {"mapping": {"known": ["c1"]}},
        {"mapping": {"caps": [{"column": "s", "value": 1, "certainty": 0.7}]}},
        {"isolation": {"group": 3}},
    ],
)
def test_what_reduction_cannot_honour_is_refused(section):
    with pytest.raises(InputError, match="reduce = false"):
        released(with_hints(coins(25), 2, 0.5), leakage=0.05, **section)


def test_reduction_can_be_forced_on_a_narrow_table():
    frame = with_hints(coins(4), 1, 0.6)
    assert released(frame, leakage=0.05, wide={"reduce": True})[2] == ["c0"]


def test_the_flow_carries_a_reduced_release_into_the_next(worker, tmp_path):
    frame = with_hints(coins(22), 14, 0.25).rename_axis("id").reset_index()
    public = [f"c{n}" for n in range(22)]

    def run(rows, more=""):
        frame[:rows].to_csv(tmp_path / "people.csv", index=False)
        (tmp_path / "policy.toml").write_text(
            'name = "people"\nsource = "people.csv"\nid = "id"\nrelease_id = "pseudonym"\n'
            f'private = ["s"]\npublic = {json.dumps(public)}\n[budget]\nleakage = 0.2\n{more}'
        )
        print(tmp_path, file=worker.stdin, flush=True)
        return json.loads(worker.stdout.readline())

    results = run(2000), run(ROWS)
    assert [result["status"] for result in results] == ["published"] * 2
    first, second = (pd.read_csv(result["release"], index_col="id") for result in results)
    assert len(second) == ROWS and second.loc[first.index].equals(first)
    # A kept mapping outlasts an erasure, so it must describe no row.
    for file, rows in zip(sorted(tmp_path.rglob("mapping.npz")), (2000, ROWS), strict=True):
        with np.load(file) as kept:
            assert "logits 0" in kept and all(len(array) != rows for array in kept.values())
    assert "[wide] reduce = true" in str(run(ROWS, "[wide]\nreduce = false"))
