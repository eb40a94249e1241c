import json

import numpy as np
import pandas as pd
import pytest
from scipy.io import arff
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor

from hideflow.cli import main
from hideflow.errors import InputError
from hideflow.subspaces.diversity import Diversity
from hideflow.subspaces.levels import cumulative_entropy
from hideflow.subspaces.pairs import pair_gains
from hideflow.subspaces.search import search


def found(*arguments, **options):
    return [set(subspace.columns) for subspace in search(*arguments, **options)]


def test_cumulative_entropy_has_its_closed_forms():
    grid = (np.arange(20_000) + 0.5) / 20_000
    assert cumulative_entropy(grid) == pytest.approx(1 / 4, abs=1e-3)
    assert cumulative_entropy(-np.log(grid)) == pytest.approx(np.pi**2 / 6 - 1, abs=1e-3)
    assert cumulative_entropy(grid, (grid * 10).astype(int)) == pytest.approx(1 / 40, abs=1e-3)


def test_the_compiled_gains_equal_the_definition():
    random = np.random.default_rng(0)
    given = random.integers(5, size=500)
    values = np.column_stack([given, (given + random.integers(4, size=500)) ** 2]).astype(float)
    expected = 1 - cumulative_entropy(values[:, 1], given) / cumulative_entropy(values[:, 1])
    diversity = Diversity(values, np.zeros(2, bool))
    assert diversity.gain(1, [0]) == pytest.approx(expected)
    assert pair_gains(diversity.coarse)[0, 1] == pytest.approx(expected)


def test_groups_are_found_among_numbers_categories_and_gaps():
    random = np.random.default_rng(1)
    values = random.random((1500, 12))
    values[:, 1:3] = values[:, :1] + random.normal(0, 0.1, (1500, 2))
    values[:, 4] = random.permutation(6)[(values[:, 3] * 6).astype(int)]
    values[values[:, 5] > 0.6, 6] = np.nan
    values[:, 7], values[:, 8] = 1, np.nan
    assert sorted(found(values, np.arange(12) == 4), key=min) == [{0, 1, 2}, {3, 4}, {5, 6}]
    assert {0, 1, 2} in found(values, np.arange(12) == 4, method="levelwise", beam=5)


def test_independent_columns_of_any_shape_give_nothing():
    random = np.random.default_rng(2)
    shapes = [random.random((1000, 30)), random.lognormal(size=(1000, 30))]
    assert found(np.hstack([*shapes, random.integers(2, size=(1000, 30))])) == []


def test_too_small_a_table_is_refused():
    with pytest.raises(InputError, match="at least 50 rows"):
        search(np.zeros((10, 3)))


@pytest.mark.parametrize("size", ["020", "050", "100"])
def test_hidden_outliers_stand_out_in_the_subspaces(shared_data, size):
    frame = pd.DataFrame(arff.loadarff(shared_data / f"hics/synth_multidim_{size}_000.arff")[0])
    outliers, values = frame.pop("class") != b"0", frame.to_numpy()
    fits = [LocalOutlierFactor(20).fit(values[:, list(columns)]) for columns in found(values)]
    assert roc_auc_score(outliers, -np.min([f.negative_outlier_factor_ for f in fits], 0)) > 0.95


def test_the_command_names_the_columns(tmp_path, capsys):
    random = np.random.default_rng(3)
    frame = pd.DataFrame(random.random((400, 2)), columns=["size", "other"])
    frame["class"] = np.where(frame["size"] > 0.5, "big", "small")
    frame.to_csv(file := tmp_path / "table.csv", index=False)
    assert main(["subspaces", str(file), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert [set(each["columns"]) for each in printed["subspaces"]] == [{"size", "class"}]
    assert printed["alone"] == ["other"]
    assert main(["subspaces", str(file), "--drop", "absent"]) == 2
