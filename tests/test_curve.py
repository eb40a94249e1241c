"""The curve tells what a run would cost, and its baselines agree with closed forms."""

import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from test_solver import binary_entropy

from hideflow.census import census
from hideflow.cli import main
from hideflow.mechanisms.baselines import Yardstick
from hideflow.mechanisms.mapping import MECHANISM
from hideflow.policy.budget import Aim
from hideflow.policy.protection import Protection
from hideflow.table.job import Job

PUBLIC = ["sex", "education", "marital-status", "occupation"]
PEOPLE = census(5000)[[*PUBLIC, "income"]]


def job_for(frame, **settings):
    public = [name for name in frame if name not in ("income", *settings.get("keep", []))]
    settings = {"budget": {"leakage": 0.07}} | settings
    protection = Protection(private=["income"], public=public, **settings)
    job = Job.first(pa.table(frame), protection, bytes(32))
    return job, MECHANISM.estimate(job.cells, protection)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"keep": ["sex"], "budget": {"leakage": 0.12, "edits": 0.02}},
        {"isolation": {"group": 5}, "mapping": {"known": ["sex"]}},
    ],
)
def test_a_run_at_a_budget_of_the_curve_costs_what_it_says(settings):
    job, estimate = job_for(PEOPLE, **settings)
    points, budget = (
        MECHANISM.curve(job, estimate, quick=False).series[0].points,
        job.protection.budget,
    )
    assert len(points) >= 8 and budget.leakage in [point.budget for point in points]
    assert (np.diff([point.distortion for point in points]) > 0).all()
    for point in [point for point in points if point.budget][::3]:
        run = MECHANISM.solve(job, estimate, Aim(leakage=point.budget - budget.edits)).guarantee
        assert run.distortion == pytest.approx(point.distortion, rel=0.08, abs=0.004)
        assert point.exposure < point.budget


def test_the_quick_curve_ignores_the_budget_and_lies_near_the_full_one():
    job, estimate = job_for(PEOPLE)
    quick, full = (MECHANISM.curve(job, estimate, quick=flag) for flag in (True, False))
    assert MECHANISM.curve(*job_for(PEOPLE, budget={"distortion": 0.2}), quick=True) == quick
    exposures, costs = np.array([(p.exposure, p.distortion) for p in full.series[0].points[::-1]]).T
    for point in quick.series[0].points:
        expected = np.interp(point.exposure, exposures, costs)
        assert point.distortion == pytest.approx(expected, rel=0.12, abs=0.003)
    assert [series.basis for series in full.series] == ["computed", *["measured"] * 3]


def test_a_table_that_tells_nothing_has_a_curve_too():
    job, estimate = job_for(PEOPLE[:400].assign(income=np.arange(400) % 2)[["sex", "income"]])
    curve = MECHANISM.curve(job, estimate, quick=False)
    assert curve.series[0].points[0].distortion == 0
    assert max(point.exposure for series in curve.series for point in series.points) < 0.03


def test_pram_and_dropping_agree_with_their_closed_forms():
    random = np.random.default_rng(0)
    secret = random.integers(0, 2, 20_000)
    columns = {"noise": random.integers(0, 4, 20_000), "copy": secret, "income": secret}
    protection = Protection(private=["income"], public=["noise", "copy"], budget={"leakage": 0.1})
    table = Job.first(pa.table(columns), protection, bytes(32)).table
    pram, dropping = Yardstick(table, quick=False).baselines()
    for point in pram.points[1:]:
        redrawn = int(point.label.split("%")[0]) / 100
        assert point.exposure == pytest.approx(1 - binary_entropy(redrawn / 2), abs=0.02)
        assert point.distortion == pytest.approx(redrawn * (3 / 4 + 1 / 2) / 2, abs=0.01)
    assert [point.label for point in dropping.points] == ["", "without copy", "without copy, noise"]
    assert [p.exposure for p in dropping.points] == pytest.approx([1, 0, 0], abs=0.01)
    assert [p.distortion for p in dropping.points] == pytest.approx([0, 0.25, 0.625], abs=0.01)


@pytest.fixture
def policy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PEOPLE.to_csv("people.csv", index=False)
    roles = f'private = ["income"]\npublic = {json.dumps(PUBLIC)}\nbudget.leakage = 0.07'
    (tmp_path / "policy.toml").write_text(f'name = "people"\nsource = "people.csv"\n{roles}')
    return "policy.toml"


def test_the_command_writes_a_plot_and_nothing_else(policy, tmp_path):
    script = (
        "import sys, hideflow.cli as c; c.main(sys.argv[1:]); assert 'prefect' not in sys.modules"
    )
    arguments = [sys.executable, "-c", script, "curve", policy]
    printed = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
    assert {path.name for path in tmp_path.iterdir()} == {"people.csv", policy, "people-curve.svg"}
    assert "PRAM (measured)" in printed and "PRAM" in (tmp_path / "people-curve.svg").read_text()
    (own,) = [line for line in printed.splitlines() if line.endswith("this policy")]
    assert own.split()[0] == "0.07"


def test_the_command_as_json_and_with_a_bad_plot(policy, capsys):
    assert main(["curve", policy, "--json", "--plot", "mine.svg"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["plot"].endswith("mine.svg") and len(answer["series"][0]["points"]) >= 10
    assert main(["curve", policy, "--plot", "mine.png"]) == 2
