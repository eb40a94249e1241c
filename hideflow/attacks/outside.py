"""The audit of any released table, whatever made it: nothing is assumed of its cells."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
from scipy import sparse

from hideflow.arrays import Floats, Ints
from hideflow.attacks import labelled
from hideflow.attacks.evidence import Guess, Learner, Sight
from hideflow.attacks.inspection import measure_cost
from hideflow.attacks.judging import judge
from hideflow.attacks.results import Audit
from hideflow.attacks.view import View
from hideflow.estimate.sample import Sample
from hideflow.policy.protection import ColumnRule
from hideflow.sources.values import try_numbers
from hideflow.table.column import Column, encode_column
from hideflow.table.job import Job

FINE_BINS = 16
MAX_DIRECTIONS = 100
LEAST_VARIANCE = 1e-9
OUTLYING = 5.0


def audit(
    job: Job,
    shown: pa.Table,
    *,
    filtered: Floats | None = None,
    places: Ints | None = None,
    more: Sequence[Callable[[Sight], Iterator[Guess]]] = (),
) -> Audit:
    """`shown` has the released columns in the source's order, and `filtered` any denoised numbers.

    `more` adds attackers who know the mechanism. The cost counts a cell as changed when it falls
    outside its original's category or bin.
    """
    table = job.table
    located = np.column_stack([column.locate(shown[column.name]) for column in table.released])
    views = _view(table.released, shown, filtered), _view(table.released, job.cells, None)
    sight = Sight(job, *views, places)

    def guesses() -> Iterator[Guess]:
        for attack in (labelled.attack, *more):
            yield from attack(sight)
        yield _at_face_value(sight, View(table.released, located))

    return judge(guesses(), table, job.past, measure_cost(table, located))


def _view(released: list[Column], cells: pa.Table, filtered: Floats | None) -> View:
    columns = [_as_read(column, cells[column.name].combine_chunks()) for column in released]
    numbers = [column.numbers for column in columns if column.numbers is not None]
    features = [_directions(np.column_stack(numbers))] if numbers else []
    features += [] if filtered is None else [_standardized(filtered)]
    codes = np.column_stack([column.codes for column in columns])
    return View(columns, codes, np.hstack(features) if features else None)


def _as_read(original: Column, cells: pa.Array) -> Column:
    """Numbers are binned finely, and anything else, such as a range or a set, is a category."""
    kind = original.rule.kind
    if kind == "category" or try_numbers(cells, kind)[1].any():
        return encode_column(original.name, cells, ColumnRule())
    rule = ColumnRule(type=kind, bins=FINE_BINS, special=original.rule.special)
    return encode_column(original.name, cells, rule)


def _standardized(numbers: Floats) -> Floats:
    masked = np.ma.masked_invalid(numbers)
    return np.asarray(((masked - masked.mean(axis=0)) / masked.std(axis=0)).filled(0))


def _directions(numbers: Floats) -> Floats:
    """Whitened, because a secret can lie in a small difference between large columns."""
    scaled = _standardized(numbers)
    variances, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
    kept = np.flatnonzero(variances > LEAST_VARIANCE)[-MAX_DIRECTIONS:]
    whitened = scaled @ axes[:, kept] / np.sqrt(variances[kept])
    return np.clip(np.hstack([scaled, whitened]), -OUTLYING, OUTLYING)


def _at_face_value(sight: Sight, located: View) -> Guess:
    """A model of the original rows, which twins with opposite secrets cannot mislead."""
    table = sight.table
    original = View(table.released, table.tuples[table.symbols])
    design = sparse.vstack([v.design(table.labels) for v in (original, located)], format="csr")
    chances = Learner(Sample(design, table.symbols, table.labels, sight.folds)).boosted
    on_release = chances[sight.folds, len(table.tuples) + located.symbols]
    return Guess("model of the original", on_release, chances[sight.folds, table.symbols])
