"""Finding emerging patterns, and the search that hides them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from emerging import HIERARCHIES, brute_force, is_truthful, people

from hideflow.cli import main
from hideflow.errors import InputError
from hideflow.patterns import hiding
from hideflow.patterns.candidates import Candidates, growth_sum
from hideflow.patterns.contrast import read_classes
from hideflow.patterns.hiding import acceptance, annealing, attempts, best_of, hide
from hideflow.patterns.listing import EmergingPatterns
from hideflow.patterns.problem import Problem
from hideflow.patterns.ranking import Ranking
from hideflow.patterns.search import Search, overlaps
from hideflow.patterns.taxonomy import Taxonomy
from hideflow.policy.patterns import PatternOptions
from hideflow.sources.hierarchy import read_hierarchy

ADULT = "workclass education marital-status occupation relationship race sex native-country".split()  # noqa: SIM905


def as_table(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


def emerging_patterns(*arguments):
    return EmergingPatterns(*arguments).commonest()


def problem_of(frame, hierarchies=HIERARCHIES, **options):
    cells = as_table(frame.drop(columns="band"))
    taxonomy = Taxonomy(cells, {name: hierarchies.get(name, []) for name in cells.column_names})
    classes = read_classes(as_table(frame)["band"], "band")[0]
    options = PatternOptions(**{"support": 0.1, "growth": 3} | options)
    return Problem(taxonomy, classes, np.ones(len(frame), bool), options)


def uniforms(problem):
    return lambda purpose: np.random.default_rng(list(purpose.encode())).random(len(problem.free))


def hidden(problem):
    nodes = hide(problem, problem.taxonomy.leaves, uniforms(problem))
    return problem.taxonomy.spell(nodes).to_pandas()


def outcomes(problem):
    return list(attempts(problem, problem.taxonomy.leaves, uniforms(problem)))


def random_case(seed):
    """Labels repeat across levels, groups have several parents, and some cells are missing."""
    rng = np.random.default_rng(seed)
    rows, hierarchies = rng.integers(8, 200), {}
    frame = pd.DataFrame({name: rng.choice(list("abcd"), rows) for name in "xyz"})
    for name in "xy":
        roots = ["*"] if rng.random() < 0.7 else ["p", "q"]
        levels = (list("abpq"), list("apqr"), roots)
        hierarchies[name] = [[v, *(str(rng.choice(n)) for n in levels)] for v in "abcd"]
    band = ((frame.x == "a") * 2 + (frame.y == frame.z) + (rng.random(rows) < 0.2)) % (2 + seed % 2)
    band[:2] = [0, 1]
    return frame.mask(rng.random(frame.shape) < 0.05).assign(band=band.astype(str)), hierarchies


@pytest.mark.parametrize("seed", range(8))
def test_listed_patterns_equal_brute_force(seed):
    frame = random_case(seed)[0]
    found = emerging_patterns(as_table(frame), "band", 0.07, 2.5)
    expected = brute_force(frame.drop(columns="band"), frame.band, 0.07, 2.5)
    assert {frozenset(p["items"].items()) for p in found} == expected and len(found) == len(
        expected
    )


def test_thresholds_are_met_exactly():
    """In floating point, 0.07 × 100 is over 7, and 0.3 / 0.1 is under 3."""
    table = pa.table({"x": [*"a" * 7, *"b" * 30, *"c" * 63, *"b" * 10, *"c" * 90]})
    table = table.append_column("band", [["high"] * 100 + ["low"] * 100])

    def found(support, growth):
        return {p["items"]["x"] for p in emerging_patterns(table, "band", support, growth)}

    assert (found(0.07, 3), found(0.0701, 3), found(0.07, 3.0001)) == ({"a", "b"}, {"b"}, {"a"})


@pytest.mark.parametrize("recoding", ["local", "multidimensional", "single"])
@pytest.mark.parametrize("seed", range(8))
def test_no_pattern_remains_and_every_cell_is_true(seed, recoding):
    frame, hierarchies = random_case(seed)
    released = hidden(problem_of(frame, hierarchies, recoding=recoding, runs=1))
    assert brute_force(frame.drop(columns="band"), frame.band, 0.1, 3)
    assert not brute_force(released, frame.band, 0.1, 3, hierarchies)
    assert is_truthful(frame, released, hierarchies)
    original = frame.fillna("")
    if recoding == "multidimensional":
        assert (released.groupby([original[n] for n in "xyz"]).nunique(dropna=False) == 1).all(
            axis=None
        )
    for name in "xyz" * (recoding == "single"):
        assert (released[name].groupby(original[name]).nunique(dropna=False) == 1).all()


def test_a_missing_cell_never_takes_a_named_root():
    frame = pd.DataFrame({"town": [None, "Ayr", None, "Rye"] * 10, "band": list("ab") * 20})
    hierarchies = {"town": [["Ayr", "Britain"], ["Rye", "Britain"]]}
    released = hidden(problem_of(frame, hierarchies))
    assert set(released.town[::2].dropna()) == {"*"}
    assert not brute_force(released, frame.band, 0.1, 3, hierarchies)


def test_a_table_without_patterns_is_left_alone():
    frame = people(1000)
    assert hidden(problem_of(frame, growth=100)).equals(frame.drop(columns="band"))


def test_updated_counts_equal_a_count_from_scratch(monkeypatch):
    problem, apply, steps = problem_of(people(600), search="greedy"), Search._apply, []

    def checked(search, move):
        apply(search, move)
        (watched,), rows = (
            search._views,
            problem.taxonomy.transactions(search.nodes).matrix.toarray(),
        )
        for items, counts in zip(watched.items, watched.counts, strict=True):
            holders = rows[:, items[items >= 0]].all(axis=1)
            assert counts.tolist() == np.bincount(problem.classes[holders], minlength=2).tolist()
        steps.append(watched.fresh)

    monkeypatch.setattr(Search, "_apply", checked)
    hidden(problem)
    assert not all(steps)


def test_the_slides_acceptance_probabilities():
    gains = np.array([90.0, 60, 40, 20, 15])
    for temperature, chances in {
        1000: [0.209, 0.203, 0.199, 0.195, 0.194],
        100: [0.302, 0.223, 0.183, 0.150, 0.142],
        10: [0.945, 0.047, 0.006, 0.0009, 0.0005],
    }.items():
        assert acceptance(gains, temperature) == pytest.approx(chances, abs=6e-4)
    # The same draw falls in the fourth class, then the third, and the first as it cools.
    choose = annealing(1000, 0.1, iter([0.7] * 400))
    assert [choose(gains) for _ in range(400)] == [3, 2] + [0] * 398
    defaults = PatternOptions(support=0.1, growth=5)
    assert (defaults.temperature, defaults.cooling, defaults.runs) == (10, 0.4, 5)


def test_the_slides_most_overlapping_pattern_and_reduction_of_growth():
    mse, never, ba, divorced, worker, repair, child = range(7)
    patterns = [[mse, never, -1], [ba, divorced, -1]]
    patterns += [[ba, divorced, other] for other in (worker, repair, child)]
    assert overlaps(np.array(patterns)).tolist() == [0, 6, 6, 6, 6]

    def total(counts, weighted=False):
        return growth_sum(np.array(counts), np.array([100, 100]), np.array([11, 11]), 3.0, weighted)

    assert total([[10 * 2, 2], [20, 1], [30, 1]]) - total([[20, 4], [20, 1], [10, 1]]) == 35
    assert total([[20, 1], [20, 10]], weighted=True) == pytest.approx(20 * 10 / 20)


def test_recoding_distance_of_a_worked_example():
    """{nurse}, {Ayr} and both are frequent. One of three nurses rises halfway, and two are lost."""
    frame = pd.DataFrame({"job": ["nurse"] * 3 + ["mason"], "town": "Ayr", "band": list("aabb")})
    problem = problem_of(frame, frequent=0.75, theta_q=0.2)
    shown = frame.assign(job=["care", "nurse", "nurse", "mason"])
    outcome = problem.outcome(problem.taxonomy.locate(as_table(shown))[0])
    assert (outcome.cells, outcome.lost) == (1, 2)
    assert outcome.distance == pytest.approx(0.2 * (50 / 3 + 50 / 6) + 0.8 * 200)


def test_being_generalized_is_an_item():
    """No label is common enough, but only one class has generalized cells."""
    frame = pd.DataFrame({"job": ["nurse", "welder", "clerk"] * 20, "band": list("ab") * 30})
    shown = frame.copy()
    shown.loc[[0, 6, 4, 10], "job"] = ["care", "care", "trade", "trade"]
    problem = problem_of(frame)
    nodes = problem.taxonomy.locate(as_table(shown))[0]
    assert not brute_force(shown[["job"]], frame.band, 0.1, 3)
    assert len(problem.patterns(nodes, problem.free)) == 2  # the cell's flag, and the row's
    assert Candidates(problem, problem.free, nodes).emerging.sum() == 2


def test_a_rows_rank_does_not_depend_on_its_own_class():
    """Not even where its value is unique, so that a model could learn the class by heart."""
    rng = np.random.default_rng(0)
    classes, lots, free = rng.integers(0, 2, 500), rng.random(500), np.ones(500, bool)
    order = Ranking(np.arange(500)[:, None], classes, free, lots).order(0, 1)
    assert 0.4 < classes[order[:250]].mean() < 0.6


def test_thresholds_that_would_explode_are_refused_with_workable_ones(monkeypatch):
    monkeypatch.setattr(hiding, "MOST_PATTERNS", 5)
    frame = people(1000)
    with pytest.raises(InputError, match="more than 5 patterns to hide") as refusal:
        hidden(problem_of(frame, support=0.01))
    workable = float(str(refusal.value).split("Raise it to ")[1].split()[0])
    assert not brute_force(hidden(problem_of(frame, support=workable)), frame.band, workable, 3)
    wide = pa.table({f"c{n}": ["a", "a", "b"] for n in range(30)} | {"band": ["x", "x", "y"]})
    with pytest.raises(InputError, match=r"itemsets to examine in 3 rows\. Use fewer columns"):
        emerging_patterns(wide, "band", 0.5, 5)


def test_the_command_lists_patterns_and_lost_itemsets(tmp_path, capsys):
    frame, data, release = people(1000), tmp_path / "people.csv", tmp_path / "release.csv"
    frame.to_csv(data, index=False)
    command = ["patterns", str(data), "--class", "band", "--support", "0.1", "--growth", "3"]
    assert main([*command, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["patterns"]
    expected = brute_force(frame.drop(columns="band"), frame.band, 0.1, 3)
    assert {frozenset(pattern["items"].items()) for pattern in found} == expected
    shares = (frame.job == "welder").groupby(frame.band).mean()
    assert found[0]["growth"] == pytest.approx(shares["low"] / shares["high"])

    frame.replace({"day": "*"})[::-1].to_csv(release, index=False)
    assert main([*command, "--lost-in", str(release)]) == 0
    assert capsys.readouterr().out.splitlines()[1].endswith("to  0.0%  shift = day")
    assert main([*command, "--columns", "jobs"]) == 2
    assert "Did you mean 'job'?" in capsys.readouterr().err


@pytest.fixture(scope="module")
def adult(shared_data):
    columns = dict(zip([1, 3, 5, 6, 7, 8, 9, 13, 14], [*ADULT, "band"], strict=True))
    source = shared_data / "adult-uci" / "adult-train.csv"
    frame = pd.read_csv(source, header=None, skipinitialspace=True, na_values="?").dropna()
    folders = {"relationship": Path(__file__).parents[1] / "examples"}
    hierarchies = {
        n: read_hierarchy(folders.get(n, shared_data / "adult") / f"adult_hierarchy_{n}.csv")
        for n in ADULT
    }
    return frame[list(columns)].rename(columns=columns).reset_index(drop=True), hierarchies


def test_adults_known_counts(adult):
    found = [emerging_patterns(as_table(adult[0]), "band", s, 5) for s in (0.2, 0.1, 0.05, 0.01)]
    assert [len(patterns) for patterns in found] == [22, 177, 447, 2810]
    items = {"marital-status": "Never-married", "relationship": "Own-child"}
    (pattern,) = (pattern for pattern in found[1] if pattern["items"] == items)
    assert pattern["growth"] == pytest.approx(3896 / 22654 / (33 / 7508))
    assert len(problem_of(*adult).distance.itemsets) == 22


def test_on_adult_local_recoding_halves_the_cells_of_global(adult):
    setting = {"support": 0.1, "growth": 5}
    greedy, *annealed = outcomes(problem_of(*adult, **setting, runs=2))
    best = best_of([greedy, *annealed])
    (whole,) = outcomes(problem_of(*adult, **setting, recoding="multidimensional", search="greedy"))
    assert len(annealed) == 2 and any((run.nodes != greedy.nodes).any() for run in annealed)
    assert best.distance <= greedy.distance <= whole.distance
    assert best.cells <= greedy.cells <= whole.cells / 2
