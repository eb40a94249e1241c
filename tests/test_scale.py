"""What large tables rely on: encoded columns, batches, and an audit that scores a sample."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from hideflow import BlockedError, InputError
from hideflow.attacks.audit import attack
from hideflow.attacks.evidence import mapped
from hideflow.gate import decide
from hideflow.mechanisms.draw import draw
from hideflow.policy.protection import Budget, Protection
from hideflow.sources.coded import plain
from hideflow.sources.labels import BATCH_ROWS
from hideflow.sources.release import read_release, write_release
from hideflow.table import sampling
from hideflow.table.job import Job
from hideflow.table.limits import MAX_ROWS, check_rows
from hideflow.table.past import Past
from hideflow.table.shipping import align, ship

BUDGET = Budget(leakage=0.05)


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    sizes = {"SAMPLED_ROWS": 1500, "TELLING_ROWS": 100, "ENOUGH_PEOPLE": 200, "LEAST_PEOPLE": 50}
    for name, size in sizes.items():
        monkeypatch.setattr(sampling, name, size)


def job_of(columns, key=bytes(32), /, **settings):
    public = [name for name in columns if name not in ("secret", "person")]
    protection = Protection(private=["secret"], public=public, budget=BUDGET, **settings)
    return Job.first(pa.table(columns), protection, key)


def coins(rows):
    random = np.random.default_rng(0)
    return {name: random.integers(0, 2, rows) for name in ("a", "b", "secret")}


def copied(job):
    mapping = sparse.eye_array(len(job.table.tuples), format="csr")
    return align(job, ship(job, draw(job, mapping).cells)), mapping


def with_new(job, new):
    return replace(job, past=Past(new, np.ones_like(new), 1 + new, generation=1))


@pytest.mark.parametrize("release", ["representative", "label", "draw"])
def test_a_release_does_not_depend_on_how_its_columns_are_held(release):
    random = np.random.default_rng(0)
    cells = {
        "age": pa.array(random.integers(0, 90, 900).astype(str), mask=random.random(900) < 0.1),
        "town": pa.array(random.choice(["a", "b", "=c"], 900), mask=random.random(900) < 0.1),
        "secret": pa.array(random.integers(0, 2, 900)),
    }
    # The first label is in no row.
    encoded = {
        name: pa.concat_arrays([pa.array([777]).cast(own.type), own]).dictionary_encode()[1:]
        for name, own in cells.items()
    }
    rules = {"age": {"bins": 4, "release": release}}
    first, second = (copied(job_of(form, columns=rules))[0] for form in (cells, encoded))
    assert plain(second).equals(first)
    assert "777" not in first["age"].to_pylist()


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_file_of_several_batches_reads_back_without_unused_labels(tmp_path, suffix):
    indices = np.arange(BATCH_ROWS + 5) % 3
    labels = pa.array(["=1+1", "a line\nand the next one", "", "unreleased"])
    table = pa.table(
        {"=x": pa.DictionaryArray.from_arrays(pa.array(indices, mask=indices > 5), labels)}
    )
    write_release(table, file := tmp_path / f"release{suffix}")
    assert b"unreleased" not in file.read_bytes()
    assert plain(read_release(file, ["=x"])).equals(plain(table))


def test_the_sample_is_of_whole_people_by_the_key_and_not_by_the_secret():
    columns = coins(30_000) | {"person": np.arange(30_000) % 6000}
    rows = sampling.choose(job_of(columns, person="person")).rows
    assert len(rows) == pytest.approx(1500, rel=0.2)
    assert set(np.bincount(columns["person"][rows])) == {0, 5}
    other_key = sampling.choose(job_of(columns, bytes([1] * 32), person="person")).rows
    assert len(np.intersect1d(rows, other_key)) < 200
    flipped = job_of(columns | {"secret": 1 - columns["secret"]}, person="person")
    assert np.array_equal(sampling.choose(flipped).rows, rows)


def test_a_rare_secret_gets_a_larger_sample():
    job = job_of(coins(30_000) | {"secret": np.arange(30_000) % 100 == 0})
    assert sampling.audited_rows(job) == 10_000
    assert len(sampling.choose(job).rows) == pytest.approx(10_000, rel=0.05)


def test_a_secret_too_rare_for_the_largest_sample_is_refused(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_ROW_CELLS", 1000)
    assert sampling.audited_rows(job_of(coins(30_000))) == 500
    with pytest.raises(InputError, match="all but 300 rows"):
        sampling.choose(job_of(coins(30_000) | {"secret": np.arange(30_000) % 100 == 0}))


def test_a_sampled_row_is_scored_by_the_model_that_never_saw_its_person():
    columns = coins(30_000) | {"person": np.arange(30_000) % 6000}
    job = with_new(job_of(columns, person="person"), np.arange(30_000) < 1200)
    evidence = mapped.read(job, *copied(job))
    assert np.array_equal(evidence.folds, evidence.population.sample.folds)


def test_a_leak_in_few_new_rows_is_judged_by_itself_and_does_not_skew_the_rest():
    columns, new = coins(60_000), np.arange(60_000) < 1200
    columns["secret"][new] = columns["a"][new]
    job = with_new(job_of(columns), new)
    assert sampling.audited_rows(job) == 1200
    found = attack(mapped.read(job, *copied(job)))
    shares = {
        scope: max(f.released.share.value for f in found.findings if f.rows == scope)
        for scope in ("all", "new")
    }
    assert shares["new"] > 0.9 and shares["all"] < 0.04
    assert decide(found, BUDGET).verdict == "fail"


def test_a_tuple_that_is_rare_in_the_sample_is_still_learned_from_the_table():
    random = np.random.default_rng(0)
    codes, lookup = random.integers(0, 6, (5, 100_000)), random.integers(0, 2, [6] * 5)
    columns = {f"x{j}": np.take(list("abcdef"), own) for j, own in enumerate(codes)}
    job = job_of(columns | {"secret": lookup[tuple(codes)]})
    found = attack(mapped.read(job, *copied(job)))
    shares = {f.attacker: f.released.share for f in found.findings}
    assert len(sampling.choose(job).rows) < lookup.size / 4
    assert shares["table of counts, from every row"].low > 0.9
    assert shares["model of the original, with the mapping"].low > 0.9


def test_ids_that_tell_are_still_attacked_in_a_sample(monkeypatch):
    monkeypatch.setattr(sampling, "CLUED_ROWS", 3000)
    columns = coins(30_000)
    ids = (columns["secret"] * 10**6 + np.arange(30_000)).astype(str)
    job = job_of(columns | {"person": ids}, id="person", release_id=True)
    assert sampling.audited_rows(job) == 3000
    assert decide(attack(mapped.read(job, *copied(job))), BUDGET).verdict == "fail"


def test_intervals_are_the_samples_and_no_leak_is_made_up():
    job = job_of(coins(30_000) | {"secret": np.random.default_rng(1).integers(0, 30, 30_000)})
    found = attack(mapped.read(job, *copied(job)))
    assert decide(found, Budget(leakage=0)).verdict == "pass"
    accuracy, scored = found.findings[0].released.accuracy, len(sampling.choose(job).rows)
    error = np.sqrt(accuracy.value * (1 - accuracy.value) / scored)
    assert accuracy.high - accuracy.value == pytest.approx(1.96 * error, rel=0.01)


def test_one_wrong_row_outside_the_sample_blocks_the_file():
    job = job_of(coins(30_000))
    shown, mapping = copied(job)
    cells = shown["a"].to_numpy().copy()
    cells[np.setdiff1d(np.arange(30_000), sampling.choose(job).rows)[-1]] ^= 1
    with pytest.raises(BlockedError, match="could not have given"):
        mapped.read(job, shown.set_column(0, "a", pa.array(cells)), mapping)


def test_tables_past_the_limits_are_refused():
    protection, cells = job_of(coins(300)).protection, pa.nulls(MAX_ROWS + 1)
    table = pa.table(dict.fromkeys(["a", "b", "secret"], cells))
    check_rows(protection, table[:10_000_000], 2)
    with pytest.raises(InputError, match="past the limit"):
        check_rows(protection, table, 2)
    with pytest.raises(InputError, match="past the limit"):
        check_rows(protection.model_copy(update={"mechanism": "funnel"}), table[:10_000_000], 2)
