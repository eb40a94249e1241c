"""Every released tuple is shared by enough rows, in the first release and in later ones."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from hideflow import InputError, protect
from hideflow.census import census
from hideflow.mechanisms.mapping import MECHANISM
from hideflow.policy.protection import Protection
from hideflow.table.groups import regroup, with_carried_regrouped
from hideflow.table.job import Job
from hideflow.table.past import Past

KEY = bytes(32)
PUBLIC = ["education", "marital-status", "occupation", "region"]
PEOPLE = census(4500)[["record", *PUBLIC, "sex", "income"]].astype(str)
PEOPLE["income"] = PEOPLE.income.replace("high", "wealthy")


def job_for(frame, group):
    roles = {"id": "record", "private": ["income"], "public": PUBLIC, "keep": ["sex"]}
    protection = Protection(**roles, budget={"leakage": 0.15}, isolation={"group": group})
    cells = pa.table({name: frame[name].tolist() for name in frame})
    return Job.first(cells, protection, KEY)


def smallest(frame):
    return frame.groupby(list(frame), dropna=False).size().min()


def test_a_release_with_kept_and_missing_values_has_its_groups():
    frame = PEOPLE[:3000].drop(columns="record")
    frame.loc[::40, "region"] = None
    settings = {"keep": ["sex"], "isolation": {"group": 8}, "key": KEY}
    result = protect(frame, private=["income"], leakage=0.15, **settings)
    assert smallest(frame.drop(columns="income")) == 1 and smallest(result.data) >= 8
    assert result.data.sex.tolist() == frame.sex.iloc[result.source_rows].tolist()
    assert result.audit.cost.distortion == pytest.approx(result.guarantee.distortion, rel=0.1)
    assert result.audit.cost.distortion < 0.2
    assert result.guarantee.distortion_bound == 0, "a bound for some outputs is none for all"


@pytest.mark.parametrize("seed", range(8))
def test_any_draw_can_be_regrouped(seed):
    random = np.random.default_rng(seed)
    least = int(random.choice([2, 5, 30]))
    job = job_for(PEOPLE.sample(random.integers(100, 900), random_state=seed), least)
    table, drawn = job.table, random.random(job.table.rows) < [1, 0.6][seed % 2]
    if not drawn.all():
        carried = job.cells.select([*PUBLIC, "sex"])
        job = replace(job, past=Past(drawn, drawn, np.ones(len(drawn), int), 1, carried))
        job = with_carried_regrouped(job)
    moved = regroup(job, table.symbols)
    assert (table.tuples[moved, 0] == table.tuples[table.symbols, 0]).all()
    shown = table.listing().take(moved).to_pandas()
    if not drawn.all():
        shown = pd.concat([shown[drawn], job.past.carried.to_pandas()[~drawn]])
    assert smallest(shown) >= least


def test_a_new_row_fills_a_carried_group_that_cannot_join_another():
    frame = pd.concat([PEOPLE[PEOPLE.sex == "male"][:200], PEOPLE[PEOPLE.sex == "female"][:6]])
    job, drawn = job_for(frame, 5), np.arange(206) > 201
    past = Past(drawn, drawn, np.ones(206, int), 1, job.cells.select([*PUBLIC, "sex"]))
    job = with_carried_regrouped(replace(job, past=past))
    shown = job.table.listing().take(regroup(job, job.table.symbols)).to_pandas()
    assert smallest(pd.concat([shown[drawn], job.past.carried.to_pandas()[~drawn]])) >= 5


def test_given_the_mapping_no_secret_and_no_source_row_steers_a_move():
    job = job_for(PEOPLE[:1500], 6)
    estimate = MECHANISM.estimate(job.cells, job.protection)
    plan = MECHANISM.solve(job, estimate, job.protection.budget.for_new_records).arrays
    drawn = MECHANISM.draw(job, plan)
    other_secrets = job_for(PEOPLE[:1500].assign(income=PEOPLE.income[1500:3000].to_numpy()), 6)
    assert MECHANISM.draw(other_secrets, plan).cells.equals(drawn.cells)

    shuffled = PEOPLE[:1500].sample(frac=1, random_state=0)
    other_rows = job_for(shuffled.assign(record=PEOPLE.record[:1500].to_numpy()), 6)
    moved = regroup(job, drawn.outputs)
    assert 0 < (moved != drawn.outputs).mean() < 0.06
    assert (regroup(other_rows, drawn.outputs) == moved).all()


def test_later_releases_keep_their_groups_through_growth_and_deletion(worker, tmp_path):
    def run(table):
        table.to_csv(tmp_path / "people.csv", index=False)
        print(tmp_path, file=worker.stdin, flush=True)
        result = json.loads(worker.stdout.readline())
        assert result["status"] == "published", result["reason"]
        released = pd.read_csv(result["release"]).set_index("record")
        assert smallest(released) >= 5
        return released

    (tmp_path / "policy.toml").write_text(
        f"""name = "people"
        source = "people.csv"
        id = "record"
        release_id = true
        private = ["income"]
        public = {json.dumps(PUBLIC)}
        keep = ["sex"]
        budget.leakage = 0.2
        isolation.group = 5
        mapping.known = ["region"]
        mapping.caps = [{{ column = "income", value = "wealthy", certainty = 0.75 }}]"""
    )
    first, grown = run(PEOPLE[:3000]), run(PEOPLE)
    assert grown.loc[first.index].equals(first)
    shrunk = run(PEOPLE[150:])
    moved = (shrunk != grown.loc[shrunk.index]).any(axis=1)
    left = grown.loc[shrunk.index]
    stranded = left.groupby(list(left)).sex.transform("size") < 5
    assert moved.any() and not (moved & ~stranded).any()
    assert "wealthy" not in "".join(p.read_text() for p in tmp_path.glob(".hideflow/trail/*.json*"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"keep": ["occupation", "education"]}, r"kept columns .* first row \d+"),
        ({"isolation": {"group": 5000}}, "over the table's 600 rows"),
        ({"columns": {"hours": {"bins": 3, "release": "draw"}}}, "sets rows apart"),
    ],
)
def test_groups_that_cannot_be_met_are_refused(settings, message):
    frame = census(600)[["education", "occupation", "hours", "income"]]
    with pytest.raises(InputError, match=message):
        protect(frame, private=["income"], leakage=0.5, **{"isolation": {"group": 5}} | settings)


def test_a_release_that_carries_no_row_is_regrouped_like_a_first():
    job = job_for(PEOPLE[:400], 5)
    past = replace(job.past, carried=job.cells.select([*PUBLIC, "sex"]))
    later, symbols = with_carried_regrouped(replace(job, past=past)), job.table.symbols
    assert (regroup(later, symbols) == regroup(job, symbols)).all()


def test_one_persons_rows_cannot_fill_a_group():
    frame = census(600)[["education", "occupation", "income"]].assign(who=np.arange(600) // 2)
    with pytest.raises(InputError, match="one person's own rows"):
        protect(frame, private=["income"], person="who", leakage=0.5, isolation={"group": 5})
