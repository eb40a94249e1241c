"""The audit must catch planted faults, and the gate must fail closed."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

from hideflow import BlockedError, InputError
from hideflow.attacks.audit import attack
from hideflow.attacks.evidence import mapped
from hideflow.attacks.results import Interval
from hideflow.attacks.scoring.scores import Judge
from hideflow.census import census
from hideflow.gate import MAX_ATTEMPTS, Attempt, decide, seek
from hideflow.mechanisms.draw import draw
from hideflow.policy.protection import Budget, Protection
from hideflow.solve.joint import solve
from hideflow.solve.problem import Problem
from hideflow.solve.solution import Goal
from hideflow.table.job import Job
from hideflow.table.shipping import align, ship

BUDGET = Budget(leakage=0.05)


def prepared(frame, **settings):
    public = [name for name in frame if name not in ("income", settings.get("id"))]
    protection = Protection(private=["income"], public=public, budget=BUDGET, **settings)
    return Job.first(pa.table(frame), protection, bytes(32))


def audited(job, mapping=None, tamper=lambda file, table: file):
    if mapping is None:
        mapping = sparse.eye_array(len(job.table.tuples), format="csr")
    file = tamper(ship(job, draw(job, mapping).cells), job.table)
    return attack(mapped.read(job, align(job, file), mapping))


def noise_columns(rows=3000, seed=0):
    random = np.random.default_rng(seed)
    return {name: random.integers(0, 2, rows) for name in ("a", "b", "c", "d", "income")}


@pytest.fixture(scope="module")
def people():
    return prepared(census(3000).drop(columns="record"))


@pytest.fixture(scope="module")
def copy_audit(people):
    return audited(people)


def score(chances, truth):
    return Judge(truth, np.bincount(truth) / len(truth), np.arange(len(truth))).score(chances)


def with_shares(report, low, high):
    report = report.model_copy(deep=True)
    for finding in report.findings:
        finding.released.share = Interval(value=0, low=-0.01, high=0.01)
    report.findings[2].released.share = Interval(value=(low + high) / 2, low=low, high=high)
    return report


def test_a_copy_of_the_data_fails(copy_audit):
    assert decide(copy_audit, BUDGET).verdict == "fail"
    for finding in copy_audit.strangers("income"):
        assert finding.released.auc.value == pytest.approx(finding.unprotected.auc.value)
        assert finding.released.auc.low > 0.8


def test_a_secret_that_is_the_xor_of_two_columns_fails():
    columns = noise_columns()
    report = audited(prepared(columns | {"income": columns["a"] ^ columns["b"]}))
    shares = {finding.attacker: finding.released.share.value for finding in report.findings}
    assert shares["logistic regression"] < 0.01 and shares["boosted trees"] > 0.9


def test_a_mapping_fitted_to_raw_counts_leaks_to_an_insider(people):
    table = people.table
    raw = table.counts / table.counts.sum(axis=1, keepdims=True)
    mapping = solve(Problem(table.p_x, (raw,), table.distance), Goal(share=0.02)).mapping
    insider = audited(people, mapping).findings[-1]
    assert insider.attacker == "knows all columns" and insider.gated
    assert insider.released.share.low > 0.05
    assert insider.released.auc.value > insider.from_known.auc.value + 0.02


@pytest.mark.parametrize("tell", ["rank", "last digit"])
def test_a_released_id_is_attacked_like_a_column(tell):
    columns = noise_columns()
    serial, secret = np.random.default_rng(1).permutation(3000), columns["income"]
    ids = serial + 5000 * secret if tell == "rank" else serial * 10 + secret
    for release_id, verdict in ((True, "fail"), ("pseudonym", "pass")):
        report = audited(prepared(columns | {"id": ids}, id="id", release_id=release_id))
        assert decide(report, BUDGET).verdict == verdict


def test_pure_noise_passes_a_budget_of_zero():
    reports = [audited(prepared(noise_columns(1000, seed))) for seed in range(8)]
    assert [decide(report, Budget(leakage=0)).verdict for report in reports] == ["pass"] * 8


@pytest.mark.parametrize(
    "tamper",
    [
        lambda file, table: file.append_column("income", pa.array(table.labels)),
        lambda file, table: file.slice(1),
        lambda file, table: file.sort_by("age"),
        lambda file, table: file.set_column(1, "sex", pa.array(["other"] * table.rows)),
    ],
)
def test_a_file_that_is_not_the_mappings_is_blocked(people, tamper):
    with pytest.raises(BlockedError):
        audited(people, tamper=tamper)


@pytest.mark.parametrize(
    ("low", "high", "budget", "verdict"),
    [
        (0.03, 0.05, 0.05, "pass"),
        (0.03, 0.051, 0.05, "inconclusive"),
        (0.051, 0.07, 0.05, "fail"),
        (np.nan, np.nan, 0.05, "fail"),
        (-0.001, 0.02, 0, "pass"),
        (0.001, 0.02, 0, "fail"),
    ],
)
def test_the_gate(copy_audit, low, high, budget, verdict):
    assert decide(with_shares(copy_audit, low, high), Budget(leakage=budget)).verdict == verdict


def test_attempts_tighten_until_one_passes_and_are_bounded(copy_audit):
    def seeking(upper_limit):
        aims = []

        def attempt(aim):
            aims.append(aim.leakage)
            return Attempt(None, aim.leakage, with_shares(copy_audit, 0, upper_limit(aim.leakage)))

        return aims, [decision.verdict for decision in seek(attempt, BUDGET)[1]]

    aims, verdicts = seeking(lambda aim: aim + 0.01)
    assert verdicts == ["inconclusive", "pass"] and aims[1] < aims[0] == 0.05
    assert seeking(lambda aim: 0.06)[1] == ["inconclusive"] * MAX_ATTEMPTS

    def unreachable(aim):
        if aim < 0.05:
            raise InputError("no such mapping")
        return 0.06

    assert seeking(unreachable)[1] == ["inconclusive"]


def test_scores_match_scikit_learn_and_their_intervals_cover():
    random, truth_bits, covered = np.random.default_rng(0), 1 - 0.8812909, np.zeros(2)
    for _ in range(300):
        truth = random.integers(0, 2, 400)
        chances = np.where(truth ^ (random.random(400) < 0.3), 0.7, 0.3)
        result = score(np.column_stack([1 - chances, chances]), truth)
        covered += [
            result.bits.low < truth_bits < result.bits.high,
            result.auc.low < 0.7 < result.auc.high,
        ]
    assert result.auc.value == pytest.approx(roc_auc_score(truth, chances))
    assert covered / 300 == pytest.approx([0.95, 0.95], abs=0.03)

    truth, chances = random.integers(0, 4, 500), random.dirichlet(np.ones(4), 500)
    expected = roc_auc_score(truth, chances, multi_class="ovr", average="weighted")
    assert score(chances, truth).auc.value == pytest.approx(expected)


def test_a_mostly_missing_secret_is_judged_on_the_values_on_record():
    columns, random = noise_columns(20_000), np.random.default_rng(1)
    secret = columns["a"] ^ (random.random(20_000) < 0.3)
    report = audited(
        prepared(columns | {"income": pa.array(secret, mask=np.arange(20_000) > 2000)})
    )
    shares = {f.secret: f.released.share for f in report.findings if "logistic" in f.attacker}
    assert shares["income"].high < 0.05
    assert shares["income, where recorded"].value == pytest.approx(1 - 0.8813, abs=0.03)
    assert decide(report, BUDGET).verdict == "fail"


@pytest.mark.parametrize("budget", [Budget(), Budget(leakage=1), Budget(correlation=1)])
def test_a_limit_that_nothing_checked_fails(copy_audit, budget):
    unattacked = copy_audit.model_copy(update={"findings": []})
    assert decide(unattacked, budget).verdict == "fail"
