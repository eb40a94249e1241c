"""The noise mechanism, judged by closed forms, CVXPY and scikit-learn's attackers."""

import json
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import entr
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from hideflow import InputError, protect
from hideflow.gate import decide
from hideflow.mechanisms.additive import MECHANISM
from hideflow.numeric.channel import Channel, Labels, Setting
from hideflow.numeric.hiding import gaussian_nats, hide
from hideflow.numeric.series import added_nats, curves
from hideflow.policy.budget import Aim
from hideflow.policy.parsing import parse
from hideflow.policy.protection import Protection
from hideflow.table.job import Job

KEY = bytes(range(32))


def table(rows, columns=4, seed=0):
    """One direction carries the secret."""
    random = np.random.default_rng(seed)
    secret = random.random(rows) < 0.5
    latent = random.normal(size=(rows, columns)) + 1.5 * np.outer(secret, np.eye(columns)[0])
    mixing = np.eye(columns) + 0.2 * np.random.default_rng(0).normal(size=(columns, columns))
    frame = pd.DataFrame((100 + 10 * latent @ mixing).round(2)).add_prefix("x")
    return frame.assign(secret=secret)


def noisy(frame, **settings):
    result = protect(frame, mechanism="noise", key=KEY, **settings)
    return result, result.data.set_axis(result.source_rows).sort_index()


def job_for(frame, **settings):
    public = [name for name in frame if name != "secret"]
    settings = {"mechanism": "noise", "public": public} | settings
    return Job.first(pa.Table.from_pandas(frame), parse(Protection, settings), KEY)


def auc(released, secret):
    model = HistGradientBoostingClassifier(max_iter=25, max_depth=3)
    chances = cross_val_predict(model, released, secret, cv=2, method="predict_proba")
    return roc_auc_score(secret, chances[:, 1])


@pytest.mark.parametrize(("size", "rank", "share"), [(5, 1, 0.6), (5, 1, 0.02), (7, 3, 0.2)])
def test_hiding_is_optimal(size, rank, share):
    random = np.random.default_rng(size)
    variances = np.exp(2 * random.normal(size=size))
    links = np.linalg.qr(random.normal(size=(size, rank)))[0] * random.uniform(0.4, 0.9, rank)
    nats = share * gaussian_nats(links, np.eye(size))
    best = cp.Variable((size, size), PSD=True)
    left = np.eye(rank) - links.T @ (np.eye(size) - best) @ links
    limits = [np.eye(size) - best >> 0, cp.log_det(left) >= -2 * nats]
    optimum = cp.Problem(cp.Minimize(variances @ cp.diag(best)), limits).solve()
    hidden = hide(variances, links, nats)
    assert variances @ np.diag(hidden) == pytest.approx(optimum, rel=0.01)
    assert gaussian_nats(links, np.eye(size) - hidden) <= 1.02 * nats


def test_the_channel_leaks_what_it_computes():
    random = np.random.default_rng(0)
    frame = table(20_000)
    numbers, secret = frame.drop(columns="secret").to_numpy(), frame.secret.to_numpy() * 1
    numbers = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)
    labels = Labels(secret, [np.eye(2)], np.arange(20_000) % 5)
    for shaped, setting in [(True, Setting(0.1, 0.05)), (False, Setting(0.6))]:
        channel = Channel(
            numbers, numbers[:, :0], labels, lambda _: random.normal(size=20_000), shaped=shaped
        )
        output = channel(setting)
        design = np.column_stack([output.centre + output.noise, np.ones(20_000)])
        unexplained = np.linalg.lstsq(design, secret)[1][0] / 20_000 / secret.var()
        assert -np.log(unexplained) / 2 == pytest.approx(channel.nats(setting)[0], rel=0.1)
        assert np.cov(output.noise.T) == pytest.approx(output.covariance, abs=0.05)


def test_curves_measure_a_weak_dependence_and_find_none_in_noise():
    random = np.random.default_rng(0)
    numbers, lots = random.normal(size=(20_000, 6)), random.random(20_000)
    chances = 0.5 + 0.2 * np.tanh(numbers[:, 0] ** 2 - 1)
    truth = (
        entr([chances.mean(), 1 - chances.mean()]).sum()
        - entr([chances, 1 - chances]).sum(0).mean()
    )
    features, side = curves(numbers, 200), numbers[:, :0]
    assert added_nats(features, side, (lots < chances) * 1) == pytest.approx(truth, rel=0.2)
    assert added_nats(features, side, (lots < 0.5) * 1) == pytest.approx(0, abs=0.001)


def test_the_least_noise_is_found_and_shaping_needs_less():
    frame = table(1500, 2).drop(columns="secret")
    frame["x2"] = frame.x0 + frame.x1
    shaped, data = noisy(frame, noise={"reconstruction": 0.4})
    plain = noisy(frame, noise={"reconstruction": 0.4, "shape": "independent"})[0]
    for result in (shaped, plain):
        assert 0.4 <= result.audit.reconstruction.error.low < 0.415
    distortion = ((data - frame) ** 2 / frame.var(ddof=0)).mean(axis=None)
    assert distortion == pytest.approx(shaped.audit.cost.distortion)
    # No release can be nearer the truth than the best guess made from it.
    assert 0.4**2 < distortion < 0.43**2 < 0.75 * plain.audit.cost.distortion


def test_the_default_needs_under_half_the_distortion_for_less_leakage():
    frame = table(1000)
    shaped, data = noisy(frame, private=["secret"], leakage=0.06)
    plain, other = noisy(frame, private=["secret"], leakage=0.15, noise={"shape": "independent"})
    assert auc(data, frame.secret) < auc(other, frame.secret)
    assert shaped.audit.cost.distortion < plain.audit.cost.distortion / 2
    assert "assumes that the numbers are Gaussian" in shaped.summary

    # A true number shows how far its row was shifted, which is what hid the secret.
    (informed,) = (finding for finding in shaped.audit.findings if finding.known)
    seen = pd.concat([data, frame[informed.known] - data[informed.known]], axis=1).to_numpy()
    assert informed.released.auc.value >= auc(seen, frame.secret) - 0.02
    assert informed.released.share.low > 0.06 and not informed.gated
    assert "The budget does not limit that" in shaped.summary


def test_a_secret_with_no_correlation_is_hidden_without_touching_other_columns():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(800, 3)).round(2)).add_prefix("x")
    secret = frame.x0.abs() > 0.7
    data = noisy(frame.assign(secret=secret), private=["secret"], leakage=0.1)[1]
    assert auc(data, secret) < 0.72
    assert data.x2.corr(frame.x2) > 0.95


def test_categories_and_missing_cells_are_protected_too():
    frame, lots = table(1200, 2), np.random.default_rng(1).random((2, 1200))
    frame["x1"] = frame.x1.mask(frame.secret & (lots[0] < 0.7))
    frame["ward"] = np.where(frame.secret ^ (lots[1] < 0.2), "east", "west")
    result, data = noisy(frame, private=["secret"], leakage=0.1)
    for released, least, most in ((frame, 0.9, 1), (data, 0, 0.7)):
        seen = released[["x0", "x1"]].assign(ward=released.ward == "east")
        assert least < auc(seen, frame.secret) < most
    assert data.x1.isna().mean() == pytest.approx(frame.x1.isna().mean(), abs=0.04)
    assert result.audit.cost.distortion < 0.45


def test_a_records_own_secret_does_not_steer_its_release():
    frame = table(400)
    plan = {"setting": np.array([0.1, 0.01]), "rank": np.array([], int)}
    first, second = (
        MECHANISM.draw(job_for(each, private=["secret"]), plan).cells.to_pandas()
        for each in (frame, frame.assign(secret=frame.secret ^ (frame.index == 7)))
    )
    # The one offset that all rows share, against clipping, may move its last digit.
    moved = (first - second).abs().max(axis=1)
    assert moved[7] < 0.011 and moved.median() > 0.05


@pytest.mark.parametrize("shape", ["optimal", "independent"])
def test_cells_keep_their_form_and_publish_no_extreme(shape):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 66, 400),
            "income": np.append(random.lognormal(10, 0.5, 399).round(2), 312_345.67),
            "debt": -random.integers(0, 9000, 400) * (random.random(400) < 0.5),
            "price": [f"{cents / 100:g}" for cents in random.integers(100, 999, 400)],
            "exact": [Decimal(int(n)) / 8 for n in random.integers(1, 999, 400)],
            "days": np.where(random.random(400) < 0.3, 15, random.integers(0, 15, 400) * 2),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 99, 400), "D"),
            "gappy": np.where(random.random(400) < 0.2, np.nan, random.normal(size=400)),
            "lone": [4.2] + [np.nan] * 399,
            "year": 1996,
            "zip": random.choice(["00123", "98101"], 400),
        }
    )
    rules = {"days": {"special": [15]}, "age": {"checks": {"min": 16}}}
    data = noisy(frame, noise={"reconstruction": 0.5, "shape": shape}, columns=rules)[1]
    assert data.dtypes.equals(frame.dtypes)
    assert (data.age.min(), data.income.max() <= 300_000, data.debt.max()) == (16, True, 0)
    assert data.income.min() > frame.income.min()
    assert data.income.equals(data.income.round(2))
    assert data.price.str.fullmatch(r"\d(\.\d\d?)?").all()
    assert data.day.between(frame.day.min(), frame.day.max()).all()
    assert (data.day == data.day.dt.normalize()).all()
    assert (data.days == 15).equals(frame.days == 15)
    assert data.gappy.isna().equals(frame.gappy.isna())
    assert data.lone.isna().all()
    assert data[["year", "zip"]].equals(frame[["year", "zip"]])
    assert (data.income == frame.income).mean() < 0.01
    assert shape != "optimal" or data.debt.mean() == pytest.approx(frame.debt.mean(), rel=0.08)


def test_the_digits_of_a_heaped_column_do_not_show_the_shift():
    random = np.random.default_rng(0)
    other, salary = random.normal(size=2000).round(3), random.integers(20, 80, 2000) * 1000
    secret = other + (salary - 50_000) / 1e6 + random.normal(size=2000) / 50 > 0
    job = job_for(
        pd.DataFrame({"other": other, "salary": salary, "secret": secret}), private=["secret"]
    )
    plan = {"setting": np.array([0, 0.0]), "rank": np.array([], int)}
    data = MECHANISM.draw(job, plan).cells.to_pandas()
    remainder = (data.salary + 500) % 1000 - 500
    assert abs(remainder.corr(pd.Series(other))) < 0.15


def test_clipping_an_outlier_neither_passes_for_noise_nor_drowns_the_rest():
    frame = table(300, 2).drop(columns="secret")
    frame.loc[0] = 1.9e6
    data = noisy(frame, noise={"reconstruction": 0.3})[1]
    assert data.max(axis=None) <= 200
    assert 0.85 < data.x0[1:].corr(frame.x0[1:]) < 0.96


def test_more_columns_than_rows():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(40, 90)).round(3)).add_prefix("x")
    result, data = noisy(frame, noise={"reconstruction": 0.3})
    assert result.audit.reconstruction.error.low >= 0.3
    # Noise that was made of the other rows would keep the release within their span.
    assert np.linalg.matrix_rank(np.vstack([frame, data]), tol=0.5) > 60


def test_the_gate_reads_the_file():
    frame = table(400).drop(columns="secret")
    job = job_for(frame, noise={"reconstruction": 0.4})
    plan = MECHANISM.solve(job, {}, Aim()).arrays
    drawn = MECHANISM.draw(job, plan).cells

    def verdict(cells, job=job):
        return decide(MECHANISM.audit(job, cells, plan), job.protection.budget).verdict

    assert verdict(drawn) == "pass"
    assert verdict(job.cells) == "fail"
    stronger = MECHANISM.draw(job, plan | {"setting": np.array([0.5, np.inf])}).cells
    assert verdict(stronger.set_column(0, "x0", job.cells["x0"])) == "fail"
    new = np.arange(400) >= 350
    later = replace(job, past=replace(job.past, new=new, drawn=new))
    assert verdict(pa.concat_tables([stronger[:350], job.cells[350:]]), later) == "fail"


def test_a_distortion_budget_is_spent_on_the_secret():
    frame = table(600)
    result, data = noisy(frame, private=["secret"], distortion=0.2)
    assert 0.19 < result.audit.cost.distortion <= 0.2
    assert auc(data, frame.secret) < auc(frame[data.columns], frame.secret) - 0.1


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda f: f, {}, "needs something to meet"),
        (lambda f: f[:10], {"noise": {"reconstruction": 0.3}}, "too few people"),
        (lambda f: f[["secret"]], {"noise": {"reconstruction": 0.3}}, "needs a public column"),
        (lambda f: f.assign(x0=["n/a", *f.x0.astype(str)[1:]]), {}, "row 1 is not one"),
        (lambda f: f, {"noise": {"reconstruction": 0.5}, "distortion": 0.01}, "needs about 0.2"),
        (
            lambda f: f.assign(x0=f.secret * 50 + f.x0 / 10),
            {"noise": {"reconstruction": 0.5}, "keep": ["secret"]},
            "leave only 0.0",
        ),
    ],
)
def test_what_cannot_be_done_is_refused(change, settings, message):
    with pytest.raises(InputError, match=message):
        noisy(change(table(300)), **settings)


def test_a_record_is_drawn_once(worker, tmp_path):
    everyone = table(900, 3).rename_axis("record").reset_index()
    everyone["ward"] = np.where(everyone.secret ^ (everyone.record % 3 == 0), "east", "west")

    def run(frame, name="people", error=0.3):
        frame.to_csv(tmp_path / "people.csv", index=False)
        (tmp_path / "policy.toml").write_text(
            f'name = "{name}"\nsource = "people.csv"\nid = "record"\nrelease_id = true\n'
            'public = ["x0", "x1", "x2", "ward"]\nprivate = ["secret"]\nmechanism = "noise"\n'
            f"[budget]\nleakage = 0.2\n[noise]\nreconstruction = {error}\n"
        )
        print(tmp_path, file=worker.stdin, flush=True)
        return json.loads(worker.stdout.readline())

    def rows(result):
        assert result["status"] == "published", result["reason"]
        return pd.read_csv(Path(result["release"]), dtype=str).set_index("record")

    first = rows(run(everyone[:500]))
    second = rows(run(everyone[20:].sample(frac=1, random_state=0)))
    stayed = first.index.intersection(second.index)
    assert (len(stayed), len(second)) == (480, 880)
    assert second.loc[stayed].equals(first.loc[stayed])
    assert run(everyone[20:], name="again")["status"] == "blocked"
