"""Caps on certainty, and columns that the recipient knows: met, checked, and caught when not."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from hideflow import InputError, protect
from hideflow.arrays import as_arrays, as_sparse
from hideflow.attacks.scoring.certainty import Suspects, check
from hideflow.gate import decide
from hideflow.information import entropy, mutual_information
from hideflow.mechanisms.mapping import MECHANISM
from hideflow.mechanisms.review import review
from hideflow.policy.budget import Aim
from hideflow.policy.protection import Protection
from hideflow.table.exposure import Capped, capped_values
from hideflow.table.job import Job
from hideflow.table.shipping import ship

KEY = bytes(32)
CAP = {"column": "diagnosis", "value": "zebrafever", "certainty": 0.4}


def patients(rows=6000):
    """One small ward is nearly all ill, which an average over everyone hardly shows."""
    random = np.random.default_rng(0)
    ward = random.choice(list("abcde"), rows, p=[0.03, 0.27, 0.25, 0.25, 0.2])
    ill = random.random(rows) < np.where(ward == "a", 0.95, 0.1)
    diagnosis = np.where(ill, "zebrafever", "none")
    return pd.DataFrame(
        {"ward": ward, "shift": random.integers(0, 3, rows), "diagnosis": diagnosis}
    )


def keyed(rows=6000):
    """The secret is the parity of two columns, so either one unlocks the other."""
    random = np.random.default_rng(0)
    key, lock = random.integers(0, 2, (2, rows))
    diagnosis = (key ^ lock ^ (random.random(rows) < 0.1)).astype(str)
    return pd.DataFrame({"key": key, "lock": lock, "diagnosis": diagnosis})


def job_for(frame, leakage, **mapping):
    public = [name for name in frame if name != "diagnosis"]
    settings = {"budget": {"leakage": leakage}, "mapping": mapping}
    protection = Protection(private=["diagnosis"], public=public, **settings)
    return Job.first(pa.table(frame), protection, KEY)


def audit_of_a_solver_that_forgot(frame, leakage, **mapping):
    careless, strict = job_for(frame, leakage), job_for(frame, leakage, **mapping)
    estimate = MECHANISM.estimate(careless.cells, careless.protection)
    plan = MECHANISM.solve(careless, estimate, careless.protection.budget.for_new_records).arrays
    shipped = ship(careless, MECHANISM.draw(careless, plan).cells)
    return review(MECHANISM, strict, shipped, plan), strict.protection.budget


def claim(result, name):
    return next(claim.value for claim in result.guarantee.claims if claim.name == name)


def test_no_released_tuple_is_over_the_cap_and_nothing_names_the_value():
    frame = patients()
    result = protect(frame, private=["diagnosis"], leakage=0.3, mapping={"caps": [CAP]}, key=KEY)
    ill = (frame.diagnosis == "zebrafever").to_numpy()[result.source_rows]
    groups = result.data.assign(ill=ill).groupby(["ward", "shift"]).ill.agg(["mean", "size"])
    assert (groups["mean"] < 0.4 + 2.5 * np.sqrt(0.24 / groups["size"])).all()
    assert ill[result.data.ward == "a"].mean() < 0.45
    assert 0.3 < claim(result, "certainty") <= 0.4
    assert result.audit.cost.rows_changed < 0.06
    assert [c.verdict for c in result.audit.checks if c.name == "cap"] == ["pass"]
    told = result.summary + result.guarantee.model_dump_json() + result.audit.model_dump_json()
    assert "zebra" not in told


def test_the_audit_catches_an_exposed_group_that_the_budget_allows():
    audit, budget = audit_of_a_solver_that_forgot(patients(), 0.3, caps=[CAP])
    decision = decide(audit, budget)
    assert decision.verdict == "fail" and decision.narrow and "zebra" not in decision.reason
    assert decide(audit.model_copy(update={"checks": []}), budget).verdict == "pass"


def test_the_check_of_a_cap_keeps_its_error_rate_and_fails_closed():
    random, cap = np.random.default_rng(0), Capped("cap 1", 0, 0, 0.4, 0.1, 4000)

    def verdicts(rate, trials):
        ranked = np.cumsum(random.random((trials, 4000)) < rate, axis=1, dtype=float)
        return [check(cap, [Suspects("", hits)]).verdict for hits in ranked]

    at_the_cap = verdicts(0.4, 300)
    assert at_the_cap.count("fail") <= 12 and at_the_cap.count("pass") <= 15
    assert set(verdicts(0.3, 20)) == {"pass"} and set(verdicts(0.5, 20)) == {"fail"}
    assert check(cap, []).verdict == "fail"
    assert check(cap, [Suspects("", np.full(4000, np.nan))]).verdict == "fail"


def test_the_budget_bounds_what_a_release_adds_to_known_columns():
    frame = keyed()
    result = protect(frame, private=["diagnosis"], leakage=0.1, mapping={"known": ["key"]}, key=KEY)
    truth = frame.iloc[result.source_rows].reset_index(drop=True)
    seen = [truth.key, result.data.key, result.data.lock]
    chances = (truth.diagnosis == "1").groupby(seen).transform("mean")
    gained = 1 + np.log2(np.where(truth.diagnosis == "1", chances, 1 - chances)).mean()
    assert 0.04 < gained < 0.1 and claim(result, "leakage_beyond_known") < 0.1
    assert result.guarantee.leakage < 0.1
    assert sum(f.gated and f.known == ["key"] for f in result.audit.findings) == 2


def test_the_audit_catches_a_release_that_only_strangers_learn_little_from():
    frame = keyed()
    careless = job_for(frame, 0.1, known=["key"])
    # Scrambling the key hides the secret from strangers, and not from one who has the key.
    flips = np.kron(np.full((2, 2), 0.5), np.eye(2))
    plan = as_arrays(sparse.csr_array(flips))
    audit = review(MECHANISM, careless, ship(careless, MECHANISM.draw(careless, plan).cells), plan)
    decision = decide(audit, careless.protection.budget)
    assert decision.verdict == "fail" and "knows the named columns" in decision.reason
    assert all(finding.released.share.high < 0.01 for finding in audit.strangers("diagnosis"))


@pytest.mark.parametrize("value", [130, 131.5, "130"])
def test_a_capped_number_stands_for_its_bin(value):
    frame = pd.DataFrame({"x": np.arange(400) % 3, "pressure": np.arange(400) % 100 + 60})
    caps = [{"column": "pressure", "value": value, "certainty": 0.9}]
    protection = Protection(
        private=["pressure"],
        public=["x"],
        budget={"leakage": 0.1},
        columns={"pressure": {"bins": [90, 120]}},
        mapping={"caps": caps},
    )
    (cap,) = capped_values(Job.first(pa.table(frame), protection, KEY).table, protection.mapping)
    assert (cap.value, cap.prior) == (2, pytest.approx(0.4))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mapping": {"caps": [CAP | {"value": "zebrafeever"}]}}, "does not occur"),
        ({"mapping": {"caps": [CAP | {"column": "ward"}]}}, "is not private"),
        ({"mapping": {"caps": [CAP | {"certainty": 0.05}]}}, "with no data gives"),
        ({"mapping": {"caps": [CAP | {"certainty": 40}]}}, "less than or equal to 1"),
        ({"mapping": {"caps": [CAP]}, "keep": ["ward"]}, "kept columns alone"),
        ({"mapping": {"caps": [CAP], "solver": "cvxpy"}}, 'solver = "dual"'),
        ({"mapping": {"known": ["diagnosis"]}}, "not under public or keep"),
    ],
)
def test_bad_limits_are_refused_without_the_value(settings, message):
    with pytest.raises(InputError, match=message) as error:
        protect(patients(1500), private=["diagnosis"], leakage=0.3, **settings)
    assert "zebra" not in str(error.value)


def test_the_margin_covers_the_rows_whose_secret_is_on_record():
    """Outside one ward most values are missing, so those left weigh the wards differently."""
    frame = patients()
    frame.loc[(frame.ward > "a") & (frame.index % 4 > 0), "diagnosis"] = None
    job = job_for(frame, 0.15)
    plan = MECHANISM.solve(job, MECHANISM.estimate(job.cells, job.protection), Aim(leakage=0.15))
    joint = as_sparse(plan.arrays).T @ job.table.counts[:, :2]
    share = mutual_information(joint / joint.sum()) / entropy(joint.sum(axis=0) / joint.sum())
    recorded = plan.guarantee.secrets[-1]
    assert recorded.share < share < recorded.share_with_margin + 0.01 and share < 0.15
