"""Choosing a regime, and releasing from P(X), from declared domains or with a reference sample."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import binom

from hideflow import BlockedError, InputError, protect
from hideflow.arrays import as_arrays
from hideflow.attacks.conformance import safe_mean
from hideflow.blind.correlation import squared_correlation_through
from hideflow.census import EDUCATION, OCCUPATIONS, census
from hideflow.gate import decide
from hideflow.information import entropy, mutual_information
from hideflow.mechanisms import blind
from hideflow.mechanisms.draw import draw
from hideflow.mechanisms.regime import choose_regime
from hideflow.mechanisms.registry import mechanism_for
from hideflow.policy.parsing import parse
from hideflow.policy.protection import Protection
from hideflow.table.job import Job
from hideflow.table.past import Past

KEY = bytes(range(32))
PUBLIC = ["sex", "education", "occupation"]
PEOPLE = census(12_000)
TABLE, SAMPLE = PEOPLE[:4000][[*PUBLIC, "income"]], PEOPLE[4000:][[*PUBLIC, "income"]]
DOMAINS = {
    "sex": {"domain": ["female", "male"]},
    "education": {"domain": EDUCATION},
    "occupation": {"domain": OCCUPATIONS},
}


def job_of(frame, budget, sample=None, key=KEY, **settings):
    settings = {"private": ["income"], "public": PUBLIC, "budget": budget} | settings
    protection = parse(
        Protection, settings | {"reference": None if sample is None else {"source": "x"}}
    )
    if sample is not None:
        held = protection.reference.holding(
            pa.Table.from_pandas(sample), protection.reference.source
        )
        protection = protection.model_copy(update={"reference": held})
    return Job.first(pa.Table.from_pandas(frame, preserve_index=False), protection, key)


def planned(job):
    mechanism = mechanism_for(job.protection, choose_regime(job.protection, job.cells))
    estimate = mechanism.estimate(job.cells, job.protection)
    return mechanism, mechanism.solve(job, estimate, job.protection.budget.for_new_records).arrays


def later(job, new):
    return replace(job, past=Past(new, new, 1 + new, generation=1))


def claims(result):
    return {claim.name: claim.value for claim in result.guarantee.claims}


def in_order(result):
    return result.data.set_axis(result.source_rows).sort_index()


def share_of_income(result, truth):
    """By counting, which these few tuples allow."""
    counts = pd.crosstab(in_order(result).astype(str).agg("/".join, axis=1), truth.to_numpy())
    joint = counts.to_numpy() / len(truth)
    bias = (len(counts) - 1) / (2 * len(truth) * np.log(2))
    return (mutual_information(joint) - bias) / entropy(joint.sum(axis=0))


@pytest.mark.parametrize(
    ("frame", "budget", "settings", "method"),
    [
        (TABLE, {"leakage": 0.1}, {}, "joint"),
        (TABLE, {"distortion": 0.1}, {}, "joint"),
        (TABLE, {"correlation": 0.3}, {}, "marginal"),
        (TABLE, {"correlation": 0.3, "leakage": 0.1}, {"columns": DOMAINS}, "none"),
        (TABLE, {"leakage": 0.1}, {"columns": DOMAINS, "knowledge": "none"}, "none"),
        (TABLE[:199], {"leakage": 0.1}, {"columns": DOMAINS}, "none"),
        (TABLE[PUBLIC], {"distortion": 0.1}, {"private": []}, "marginal"),
        (TABLE[PUBLIC], {"leakage": 0.1}, {"columns": DOMAINS}, "none"),
        (TABLE[PUBLIC][:50], {"correlation": 0.3}, {"columns": DOMAINS}, "none"),
        (TABLE[PUBLIC], {"leakage": 0.1}, {"sample": SAMPLE}, "reference"),
        (TABLE[PUBLIC], {"distortion": 0.1}, {"sample": SAMPLE[:150]}, "marginal"),
    ],
)
def test_the_regime_fits_the_knowledge_and_the_budget(frame, budget, settings, method):
    job = job_of(frame, budget, **settings)
    assert choose_regime(job.protection, job.cells).method == method


@pytest.mark.parametrize(
    ("frame", "budget", "settings", "words"),
    [
        (TABLE[PUBLIC], {"leakage": 0.1}, {}, "needs 'income'.*leakage budget.*give each a domain"),
        (TABLE, {"leakage": 0.1}, {"knowledge": "marginal"}, "cannot keep to a leakage budget"),
        (TABLE, {"correlation": 0.1}, {"knowledge": "joint"}, "cannot keep to a correlation"),
        (TABLE[:100], {"correlation": 0.1}, {}, "the table has 100, too few"),
        (TABLE, {"correlation": 0.1}, {"public": PUBLIC[1:], "keep": ["sex"]}, "cannot keep 'sex'"),
        (TABLE, {"correlation": 0.1}, {"id": "n", "release_id": True}, "release_id = true"),
        (TABLE, {"correlation": 0.1}, {"person": "n", "release_id": "pseudonym"}, "with person"),
        (TABLE[:99], {"leakage": 0.1, "edits": 0.01}, {"columns": DOMAINS}, "edits"),
        (TABLE, {"correlation": 0.1}, {"mapping": {"known": ["sex"]}}, "known"),
        (TABLE[PUBLIC], {"leakage": 0.1}, {"sample": SAMPLE, "isolation": {"group": 5}}, "group"),
        (TABLE, {"leakage": 0.1}, {"sample": SAMPLE}, "has no use"),
        (TABLE[PUBLIC], {"correlation": 0.1}, {"sample": SAMPLE}, "has no use"),
        (TABLE, {"distortion": 0.1}, {"private": ["income", "debt"]}, "but lacks 'debt'"),
        (TABLE, {"correlation": 0.1}, {"mapping": {"solver": "cvxpy"}}, "solvers of its own"),
    ],
)
def test_no_regime_is_chosen_that_cannot_honour_the_policy(frame, budget, settings, words):
    job = job_of(frame, budget, **settings)
    with pytest.raises(InputError, match=words):
        choose_regime(job.protection, job.cells)


def test_marginal_keeps_its_correlation_and_is_attacked_where_the_secret_is_there():
    result = protect(TABLE, private=["income"], correlation=0.4, key=KEY)
    assert claims(result)["correlation"] == pytest.approx(0.4) and result.mapping is None
    male = [frame.sex == "male" for frame in (TABLE, in_order(result))]
    assert np.corrcoef(*male)[0, 1] == pytest.approx(0.4, abs=0.05)
    assert result.audit.cost.distortion == pytest.approx(result.guarantee.distortion, abs=0.02)
    assert max(column.histogram_shift for column in result.audit.cost.columns) < 0.03
    bits = {finding.attacker: finding.released.bits.value for finding in result.audit.findings}
    assert 0 < bits["model of the original, with the mapping"] < claims(result)["information_limit"]

    free = protect(TABLE[PUBLIC], correlation=0.4, histograms=False, key=KEY)
    assert free.guarantee.distortion < result.guarantee.distortion
    assert "Not checked: what an attacker can infer" in free.summary


@pytest.mark.parametrize("settings", [{}, {"knowledge": "none", "columns": DOMAINS}])
def test_a_distortion_budget_is_kept_and_an_impossible_pair_refused(settings):
    result = protect(TABLE[PUBLIC], distortion=0.2, key=KEY, **settings)
    assert 0.15 < result.audit.cost.distortion <= 0.2
    with pytest.raises(InputError, match=r"needs distortion = .* reaches correlation = "):
        protect(TABLE[PUBLIC], distortion=0.2, correlation=0.1, **settings)


@pytest.mark.parametrize(
    ("budget", "settings"),
    [
        ({"correlation": 0.5}, {}),
        ({"correlation": 0.5}, {"mapping": {"histograms": False}}),
        ({"leakage": 0.05}, {"columns": DOMAINS}),
        ({"leakage": 0.6}, {"columns": DOMAINS}),
        ({"leakage": 0.08}, {"sample": SAMPLE[:3000]}),
    ],
)
def test_the_audit_catches_a_copy_a_shared_draw_and_one_wrong_row(budget, settings, monkeypatch):
    job = job_of(TABLE[PUBLIC], budget, **settings)
    mechanism, plan = planned(job)

    def reason(cells):
        try:
            checks = mechanism.audit(job, cells, plan).checks
        except BlockedError as error:
            return str(error)
        return next((c.reason for c in checks if c.verdict != "pass"), None)

    honest = mechanism.draw(job, plan).cells
    assert reason(honest) is None
    assert "does not follow the mapping" in reason(job.cells)
    edited, changed = honest.to_pandas(), (honest.to_pandas() != TABLE[PUBLIC]).any(axis=1)
    edited.loc[changed.idxmax()] = TABLE[PUBLIC].loc[changed.idxmax()]
    assert "1 of its rows" in reason(pa.Table.from_pandas(edited))

    # A fault in the drawing itself would repeat in the audit, so the counts must show it.
    monkeypatch.setattr(
        Job,
        "uniforms",
        lambda job, purpose: job.noise.uniforms(purpose)[job.table.symbols],
    )
    assert "does not follow the mapping" in reason(mechanism.draw(job, plan).cells)


@pytest.mark.parametrize("settings", [{}, {"knowledge": "none", "columns": DOMAINS}])
def test_a_mapping_over_the_budget_fails_however_well_it_is_followed(settings):
    mechanism, loose = planned(job_of(TABLE, {"correlation": 0.95}, **settings))
    job = job_of(TABLE, {"correlation": 0.1}, **settings)
    audit = mechanism.audit(job, mechanism.draw(job, loose).cells, loose)
    verdicts = [check.verdict for check in audit.checks]
    assert verdicts == ["pass", "fail", "fail"], "it follows, is over the budget, and is refuted"


def test_honest_draws_never_look_wrong():
    for budget, settings in ({"correlation": 0.5}, {}), ({"leakage": 0.2}, {"columns": DOMAINS}):
        mechanism, plan = planned(job_of(TABLE[PUBLIC][:400], budget, **settings))
        for seed in range(15):
            job = job_of(TABLE[PUBLIC][:400], budget, key=bytes([seed] * 32), **settings)
            audit = mechanism.audit(job, mechanism.draw(job, plan).cells, plan)
            assert decide(audit, job.protection.budget).verdict == "pass"


def test_without_knowledge_a_records_release_depends_on_no_other_record():
    columns = DOMAINS | {"age": {"bins": [30, 40, 60], "checks": {"min": 17, "max": 90}}}
    frame = PEOPLE[["record", "age", *PUBLIC]]
    others = frame[3000:3600].assign(age=88, education="none", sex="male")
    shared = {"id": "record", "columns": columns, "leakage": 0.3, "key": KEY}
    alone, among = (protect(f, **shared) for f in (frame[:40], pd.concat([frame[:40], others])))
    assert in_order(alone).equals(in_order(among)[:40])
    assert alone.guarantee == among.guarantee and alone.guarantee.basis == "proved"
    assert set(among.data.age) == {23, 35, 50, 75}
    assert set(among.data.education) == set(EDUCATION)


def test_without_knowledge_even_a_secret_that_is_a_column_stays_within_the_budget():
    frame = TABLE.assign(income=TABLE.sex)
    settings = {"private": ["income"], "knowledge": "none", "columns": DOMAINS, "key": KEY}
    result = protect(frame, leakage=0.3, **settings)
    assert result.guarantee.leakage == pytest.approx(0.3)
    assert 0.05 < share_of_income(result, frame.income) < 0.3
    assert result.audit.findings and claims(result)["epsilon"] > 0


def test_declared_values_include_missing_special_and_dates():
    frame = pd.DataFrame(
        {
            "grade": pd.array([1, 2, None, 2] * 100, "Int64"),
            "dose": [0.1, 0.7, 999, 2.5] * 100,
            "day": pd.to_datetime(["2024-01-05", "2024-02-10"] * 200),
        }
    )
    columns = {
        "grade": {"domain": [1, 2, 3], "checks": {"max_missing": 0.5}},
        "dose": {"bins": [0.5, 1.0], "special": [999]},
        "day": {"bins": [date(2024, 2, 1), date(2024, 3, 1)], "release": "label"},
    }
    data = protect(frame, leakage=0.5, columns=columns, key=KEY).data
    assert set(data.grade.fillna(0)) == {0, 1, 2, 3}
    assert set(data.dose) == {0.25, 0.75, 1.0, 999} and data.day.nunique() == 3


@pytest.mark.parametrize(
    ("cell", "words"), [("other", "row 3 is outside its declared domain"), (None, "max_missing")]
)
def test_a_value_outside_its_domain_is_an_error(cell, words):
    frame = TABLE[PUBLIC][:20].copy()
    frame.loc[2, "sex"] = cell
    with pytest.raises(InputError, match=words) as caught:
        planned(job_of(frame, {"leakage": 0.1}, columns=DOMAINS))
    assert "other" not in str(caught.value)


def test_the_mean_that_is_aimed_for_leaves_room_for_chance():
    for rows in 30, 1000, 100_000:
        assert 1e-5 < binom.sf(0.3 * rows, rows, safe_mean(0.3, rows, 1e-3)) < 1e-3


def test_a_reference_sample_protects_secrets_that_the_source_lacks():
    result = protect(TABLE[PUBLIC], private=["income"], reference=SAMPLE, leakage=0.06, key=KEY)
    assert share_of_income(result, TABLE.income) < 0.06 < result.guarantee.unprotected_bits
    assert len(result.data.merge(TABLE[PUBLIC].drop_duplicates())) == len(TABLE)
    assert "Not checked: the released rows' own private values" in result.summary


def test_the_rehearsal_fails_a_mapping_that_hides_nothing():
    job = job_of(TABLE[PUBLIC], {"leakage": 0.06}, SAMPLE[:3000])
    mechanism, plan = planned(job)
    unchanged = blind.Channel.keeping(1, job.table.p_x).direct
    audit = mechanism.audit(job, draw(job, unchanged).cells, plan | as_arrays(unchanged))
    assert decide(audit, job.protection.budget).verdict == "fail"


def test_no_sample_rows_secret_steers_the_mapping_of_its_own_rare_tuple():
    columns = [*PUBLIC, "region", "marital-status"]
    sample = PEOPLE[:2000][[*columns, "income"]]
    rare = sample.index[~sample.duplicated(columns, keep=False)][:1]
    flipped = sample.copy()
    flipped.loc[rare, "income"] = sample.income[rare].map({"high": "low", "low": "high"})

    def chance(known):
        job = job_of(sample[columns], {"leakage": 0.1}, known, public=columns)
        mechanism = mechanism_for(job.protection, choose_regime(job.protection, job.cells))
        return mechanism.estimate(job.cells, job.protection)["chances"][job.table.symbols[rare], 0]

    assert chance(sample) == pytest.approx(chance(flipped), abs=0.005)


def test_a_shifted_sample_is_thinned_and_one_with_a_hole_is_not_trusted():
    skewed = SAMPLE[(SAMPLE.sex == "male") | (np.arange(len(SAMPLE)) % 3 == 0)]
    job = job_of(TABLE[PUBLIC], {"leakage": 0.08}, skewed)
    alike = planned(job)[1]["alike"]
    assert (skewed.sex[alike] == "male").mean() == pytest.approx(0.55, abs=0.04)
    with pytest.raises(BlockedError, match="kinds that the reference sample lacks"):
        holed = SAMPLE[SAMPLE.education != "master"]
        protect(TABLE[PUBLIC], private=["income"], reference=holed, leakage=0.1, key=KEY)


@pytest.mark.parametrize(
    ("budget", "settings"),
    [
        ({"correlation": 0.35}, {"mapping": {"histograms": False}}),
        ({"leakage": 0.15}, {"columns": DOMAINS}),
        ({"leakage": 0.1}, {"sample": SAMPLE[:3000]}),
    ],
)
def test_each_regime_has_a_curve(budget, settings):
    job = job_of(TABLE[PUBLIC], budget, **settings)
    mechanism = mechanism_for(job.protection, choose_regime(job.protection, job.cells))
    curve = mechanism.curve(job, mechanism.estimate(job.cells, job.protection), quick=False)
    points = curve.series[0].points
    assert np.all(np.diff([p.distortion for p in points]) > 0)
    assert np.all(np.diff([p.exposure for p in points]) < 0)
    assert budget[curve.budget] in [point.budget for point in points]


def test_a_distortion_budget_never_picks_out_the_draws_that_changed_least():
    settings = {"leakage": 0.1, "columns": DOMAINS, "key": KEY}
    mean = protect(TABLE[PUBLIC][:30], **settings).guarantee.distortion
    with pytest.raises(InputError, match="needs distortion = ") as caught:
        protect(TABLE[PUBLIC][:30], distortion=mean + 0.01, **settings)
    advised = float(str(caught.value).split("needs distortion = ")[1].split(",")[0])
    assert protect(TABLE[PUBLIC][:30], distortion=advised, **settings).guarantee.distortion == mean


def test_one_records_fraction_does_not_show_in_the_others_release():
    settings = {"leakage": 0.1, "columns": {"dose": {"bins": [0.5, 1.5, 2.5]}}, "key": KEY}
    whole, broken = (
        in_order(protect(pd.DataFrame({"dose": [1] * 50 + [last]}), **settings))
        for last in (1, 1.3)
    )
    assert whole[:50].equals(broken[:50])


def test_several_records_of_a_person_have_a_limit_that_stays_with_the_steward():
    frame = TABLE[PUBLIC][:30].assign(who=np.arange(30) // 3)
    result = protect(frame, person="who", leakage=0.1, columns=DOMAINS, key=KEY)
    assert claims(result)["contraction_per_person"] == pytest.approx(1 - 0.9**3)
    assert "contraction_per_person" not in result.guarantee.disclosed
    assert "at most 10.0% of what the true record would" in result.guarantee.claims[0].text


@pytest.mark.parametrize("histograms", [True, False])
def test_a_later_batch_keeps_the_correlation_among_its_own_rows(histograms):
    new = np.arange(len(TABLE)) >= 3800
    job = later(job_of(TABLE, {"correlation": 0.3}, mapping={"histograms": histograms}), new)
    mechanism, plan = planned(job)
    own = np.bincount(job.table.symbols, new) / new.sum()
    assert squared_correlation_through(own, blind.stored_channel(plan)) ** 0.5 < 0.3 + 1e-9
    audit = mechanism.audit(job, mechanism.draw(job, plan).cells, plan)
    assert decide(audit, job.protection.budget).verdict == "pass"


@pytest.mark.parametrize(
    ("budget", "settings"), [({"correlation": 0.3}, {}), ({"leakage": 0.1}, {"sample": SAMPLE})]
)
def test_a_batch_that_tells_by_its_arrival_alone_is_stopped(budget, settings):
    def stopped(new):
        job = later(job_of(TABLE[PUBLIC], budget, **settings), new)
        mechanism, plan = planned(job)
        checks = mechanism.audit(job, mechanism.draw(job, plan).cells, plan).checks
        return any(check.name == "arrival" and check.verdict == "fail" for check in checks)

    rich = TABLE.income.eq("high").groupby([TABLE.education, TABLE.occupation]).transform("mean")
    assert stopped((rich > rich.median()).to_numpy())
    assert not stopped(np.arange(len(TABLE)) >= 2000)
