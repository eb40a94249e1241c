"""Bins, distances and the way back to cells."""

from datetime import date

import numpy as np
import pyarrow as pa
import pytest

from hideflow import InputError
from hideflow.policy.columns import ColumnRule
from hideflow.table.bins import equal_count_edges
from hideflow.table.column import encode_column
from hideflow.table.distances import distance_table
from hideflow.table.tally import distinct_rows

AGES = ["18", "21", "29", "30", "35", "61", "999", None]


def column(cells, **rule):
    return encode_column("x", pa.array(cells), ColumnRule(**rule))


def test_special_and_missing_values_keep_their_own_bins():
    ages = column(AGES, bins=[30, 60], special=[999])
    assert ages.codes.tolist() == [0, 0, 0, 1, 1, 2, 3, 4]
    assert ages.labels.to_pylist() == ["under 30", "30 to under 60", "60 or more", "999", None]
    assert ages.render(np.arange(5), np.zeros(5)).to_pylist() == ["21", "30", "61", "999", None]


def test_dates_are_binned_on_the_calendar():
    days = column(["2024-01-31", "2024-02-01", "2023-05-05"], bins=[date(2024, 2, 1)])
    assert days.codes.tolist() == [0, 1, 0]
    assert days.labels.to_pylist() == ["before 2024-02-01", "2024-02-01 or later"]


def test_a_dominant_value_costs_one_bin():
    values = np.concatenate([np.zeros(900), np.arange(1, 101)])
    assert equal_count_edges(values, 5).tolist() == [1, 26, 51, 76]


@pytest.mark.parametrize("release", ["representative", "label", "draw"])
def test_released_cells_are_recognised_and_nothing_else(release):
    ages = column(AGES, bins=[30, 60], special=[999], release=release)
    codes = np.repeat(np.arange(5), 20)
    cells = ages.render(codes, np.random.default_rng(0).random(100))
    assert ages.recognise(cells).tolist() == codes.tolist()
    assert len(set(cells[:20].to_pylist())) == (3 if release == "draw" else 1)
    assert ages.recognise(pa.array(["22", "18"])).tolist() == [-1, 0 if release == "draw" else -1]


@pytest.mark.parametrize(("distance", "near"), [("absolute", 0.25), ("squared", 0.0625)])
def test_distances_on_a_line(distance, near):
    table = distance_table(column([0, 10, 40, None], bins=3, distance=distance))
    assert table[0].tolist() == [0, near, 1, 1]
    assert table[3].tolist() == [1, 1, 1, 0]


def test_hierarchy_distance_is_the_height_of_the_common_ancestor(tmp_path):
    tree = tmp_path / "tree.csv"
    tree.write_text("ash;tree;*\nelm;tree;*\nrye;grass;*\n")
    table = distance_table(column(["ash", "elm", "rye", None], hierarchy=tree))
    assert table[0].tolist() == [0, 0.5, 1, 1]
    with pytest.raises(InputError, match=r"lacks 1 of its values .*starting with row 2") as error:
        distance_table(column(["ash", "oak"], hierarchy=tree))
    assert "oak" not in str(error.value)


def test_distinct_rows_matches_numpy_past_64_bits():
    codes = np.random.default_rng(0).integers(0, 1000, (50, 12))[np.arange(200) % 50]
    rows, inverse = np.unique(codes, axis=0, return_inverse=True)
    assert [part.tolist() for part in distinct_rows(codes)] == [rows.tolist(), inverse.tolist()]
