"""The patterns mechanism: its audit, its gate and its later releases."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from emerging import HIERARCHIES, JOBS, TOWNS, brute_force, is_truthful, people, write_hierarchies

from hideflow import BlockedError, InputError, protect
from hideflow.mechanisms.patterns import MECHANISM
from hideflow.policy.parsing import parse
from hideflow.policy.protection import Protection
from hideflow.table.job import Job
from hideflow.table.past import Past

KEY = bytes(range(32))
PUBLIC = ["job", "town", "shift"]
THRESHOLDS = {"support": 0.1, "growth": 3}
PEOPLE = people(2000)


@pytest.fixture
def settings(tmp_path):
    roles = {"private": ["band"], "public": PUBLIC, "columns": write_hierarchies(tmp_path)}
    return roles | {"mechanism": "patterns", "patterns": THRESHOLDS}


def job_of(frame, settings):
    return Job.first(pa.Table.from_pandas(frame), parse(Protection, settings), KEY)


def failures(job, shown):
    checks = MECHANISM.audit(job, pa.Table.from_pandas(shown), {}).checks
    return {check.name: check.reason for check in checks if check.verdict != "pass"}


def remaining(released, classes):
    return brute_force(released[PUBLIC], classes, *THRESHOLDS.values(), HIERARCHIES)


def test_the_release_is_true_and_has_no_pattern(settings):
    result = protect(PEOPLE, **settings, key=KEY)
    original = PEOPLE.iloc[result.source_rows].reset_index(drop=True)
    assert list(result.data) == PUBLIC and is_truthful(original, result.data)
    assert not remaining(result.data, original.band)
    claims = {claim.name: claim.value for claim in result.guarantee.claims}
    assert claims["patterns_before"] == len(remaining(original, original.band)) > 0
    assert claims["cells_generalized"] == (result.data != original[PUBLIC]).sum().sum()
    assert result.audit.cost.cells_changed == claims["cells_generalized"] / result.data.size


def test_the_key_alone_decides_which_rows_change(settings):
    def drawn(frame, key):
        job = Job.first(
            pa.Table.from_pandas(frame.reset_index()),
            parse(Protection, settings | {"id": "index"}),
            key,
        )
        plan = MECHANISM.solve(job, {}, job.protection.budget.for_new_records)
        return MECHANISM.draw(job, plan.arrays).cells.to_pandas().set_index(frame.index)

    first = drawn(PEOPLE, KEY)
    assert drawn(PEOPLE[::-1], KEY)[::-1].equals(first)
    assert not drawn(PEOPLE, bytes(32)).equals(first)


def test_a_released_class_is_kept_and_still_compared(settings):
    kept = {"private": [], "keep": ["band"], "patterns": THRESHOLDS | {"class_column": "band"}}
    result = protect(PEOPLE, **settings | kept, key=KEY)
    assert list(result.data.band) == list(PEOPLE.band[result.source_rows])
    assert not remaining(result.data, result.data.band)
    assert "'band' is no easier to predict" in result.summary


@pytest.mark.parametrize("role", ["private", "keep"])
def test_recoding_by_class_is_blocked_even_where_it_makes_no_pattern(settings, role):
    loose = {"support": 0.6, "growth": 3, "class_column": "band"}
    job = job_of(PEOPLE, settings | {"private": [], role: ["band"], "patterns": loose})
    marked = (PEOPLE.band == "high") & (PEOPLE.index % 3 == 0)
    shown = PEOPLE.assign(shift=PEOPLE["shift"].mask(marked, "*"))
    assert list(failures(job, shown)) == ["class in the file"]


def test_the_audit_finds_false_cells_and_renamed_patterns(settings):
    job = job_of(PEOPLE, settings)
    shown = PEOPLE.replace({"welder": "*"})
    shown.loc[4, "town"] = "Atlantis"
    found = failures(job, shown)
    assert "'town' shows, for row 5, neither" in found["truthful"]
    assert "patterns in the file" in found


def test_a_pattern_in_kept_columns_blocks(settings):
    with pytest.raises(BlockedError, match=r"wholly in kept columns \(job\)"):
        protect(PEOPLE, **settings | {"public": ["town", "shift"], "keep": ["job"]}, key=KEY)


def test_new_rows_that_hold_a_pattern_by_themselves_fail(settings):
    """Each half undoes the other's pattern, until a recipient subtracts the first."""
    half = PEOPLE[:500]
    both = pd.concat([half, half.assign(band=half.band.map({"high": "low", "low": "high"}))])
    job, new = job_of(both.reset_index(drop=True), settings), np.arange(1000) >= 500
    job = replace(job, past=Past(new, new, 1 + new, 1, job.cells.select(PUBLIC)))
    assert list(failures(job, both)) == ["patterns in the new rows"]


@pytest.mark.parametrize(
    ("frame", "changes", "message"),
    [
        (PEOPLE.replace({"mason": "spy"}), {}, r"'job' lacks 1 of its values.*405"),
        (PEOPLE.assign(band=PEOPLE.band.mask(PEOPLE.index == 6)), {}, "row 7 has none"),
        (PEOPLE.assign(band=(PEOPLE.index % 30).astype(str)), {}, "from 2 to 20 different"),
        (PEOPLE, {"private": [], "keep": ["band"]}, "set class_column"),
        (PEOPLE, {"patterns": {"support": 10, "growth": 3}}, "patterns.support"),
        (PEOPLE.assign(shift=1), {"columns": {"shift": {"bins": 3}}}, 'type = "category"'),
    ],
)
def test_bad_input_is_refused_without_quoting_it(settings, frame, changes, message):
    with pytest.raises(InputError, match=message) as refusal:
        protect(frame, **settings | changes)
    assert "spy" not in str(refusal.value)


def test_later_releases_hide_with_the_new_rows_or_block(worker, tmp_path):
    write_hierarchies(tmp_path)
    everyone = people(3000).rename_axis("record")

    def run(frame, support=0.1):
        frame.to_csv(tmp_path / "people.csv")
        (tmp_path / "policy.toml").write_text(
            'name = "people"\nsource = "people.csv"\nid = "record"\nrelease_id = true\n'
            f'mechanism = "patterns"\nprivate = ["band"]\npublic = {json.dumps(PUBLIC)}\n'
            f"[patterns]\nsupport = {support}\ngrowth = 3\n"
            '[columns]\njob.hierarchy = "job.csv"\ntown.hierarchy = "town.csv"\n'
        )
        print(tmp_path, file=worker.stdin, flush=True)
        return json.loads(worker.stdout.readline())

    def rows(result):
        assert result["status"] == "published", result["reason"]
        return pd.read_csv(result["release"], index_col="record").sort_index()

    first = rows(run(everyone[:2000]))
    result = run(everyone)
    second = rows(result)
    assert second[:2000].equals(first) and is_truthful(everyone, second)
    assert not remaining(second, everyone.band)
    assert not remaining(second[2000:], everyone.band[2000:])

    blocked = run(everyone, support=0.02)
    assert blocked["status"] == "blocked" and "released before cannot change" in blocked["reason"]
    record = Path(result["report"]).with_suffix(".json")
    told = record.read_text() + Path(result["manifest"]).read_text() + blocked["reason"]
    assert not [value for value in (*JOBS, *TOWNS, "trade") if value in told]
