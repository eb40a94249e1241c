"""Draws come from the key and the record alone."""

import numpy as np
import pyarrow as pa
from scipy import sparse, stats

from hideflow.mechanisms.draw import draw
from hideflow.policy.protection import Budget, Protection
from hideflow.table.encoded import encode
from hideflow.table.job import Job
from hideflow.table.noise import Noise
from hideflow.table.shipping import ship

ROWS = 4000
KEY = bytes(range(32))
COLUMNS = {"x": np.arange(ROWS) % 2, "s": np.arange(ROWS) // 7 % 2, "id": np.arange(ROWS)}


def encoded(columns=COLUMNS, **settings):
    protection = Protection(private=["s"], public=["x"], budget=Budget(leakage=0.1), **settings)
    return encode(pa.table(columns), protection), protection


def uniforms(columns=COLUMNS, key=KEY, purpose="mapping", **settings):
    return Noise(pa.table(columns), encoded(columns, **settings)[1], key).uniforms(purpose)


def test_identical_rows_draw_independently():
    draws = uniforms()[::2]
    assert stats.kstest(draws, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(draws[:-1], draws[1:])[0, 1]) < 0.06


def test_draws_ignore_the_secret_and_change_with_key_and_purpose():
    assert (uniforms(COLUMNS | {"s": COLUMNS["s"][::-1].copy()}) == uniforms()).all()
    for other in (uniforms(key=bytes(32)), uniforms(purpose="order")):
        assert abs(np.corrcoef(other, uniforms())[0, 1]) < 0.06


def test_an_id_keeps_its_draw_wherever_its_row_is():
    backwards = {name: values[::-1].copy() for name, values in COLUMNS.items()}
    assert (uniforms(backwards, id="id")[::-1] == uniforms(id="id")).all()


def test_without_an_id_a_mapping_draws_the_same_file_in_any_order():
    def shipped(rows):
        job = Job.first(pa.table(COLUMNS).drop_columns("id").take(rows), encoded()[1], KEY)
        return ship(job, draw(job, sparse.csr_array([[0.9, 0.1], [0.3, 0.7]])).cells)

    assert shipped(np.random.default_rng(0).permutation(ROWS)).equals(shipped(np.arange(ROWS)))


def test_unrelated_tables_with_the_same_ids_share_no_order_and_no_draw():
    def noise(*public):
        protection = Protection(id="id", private=["s"], public=public, budget=Budget(leakage=0.1))
        return Noise(pa.table(COLUMNS | dict.fromkeys(public, COLUMNS["x"])), protection, KEY)

    ours, theirs = noise("a", "b"), noise("c", "d")
    assert abs(np.corrcoef(ours.places, theirs.places)[0, 1]) < 0.06
    assert abs(np.corrcoef(ours.uniforms("mapping"), theirs.uniforms("mapping"))[0, 1]) < 0.06
    assert (ours.places == noise("b", "a").places).all()


def test_rows_follow_the_mapping_and_leave_shuffled():
    job = Job.first(pa.table(COLUMNS), encoded(id="id", release_id=True)[1], KEY)
    mapping = sparse.csr_array([[0.9, 0.1], [0.3, 0.7]])
    released = ship(job, draw(job, mapping).cells).to_pandas()
    ones = released.x.groupby(released.id % 2).mean()
    assert np.abs(ones - [0.1, 0.7]).max() < 0.03
    assert sorted(released.id) == list(range(ROWS))
    assert abs(np.corrcoef(released.id, np.arange(ROWS))[0, 1]) < 0.06
