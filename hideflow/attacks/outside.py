"""The audit of any released table, whatever made it: nothing is assumed of its cells."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
from scipy import sparse

from hideflow.arrays import Floats, Ints
from hideflow.attacks import labelled
from hideflow.attacks.denoising import denoise
from hideflow.attacks.evidence import Guess, Learner, Sight
from hideflow.attacks.inspection import measure_cost
from hideflow.attacks.judging import judge
from hideflow.attacks.results import Audit
from hideflow.attacks.view import View, standardized
from hideflow.estimate.sample import Sample
from hideflow.policy.protection import ColumnRule
from hideflow.sources.values import try_numbers
from hideflow.table.column import Column, encode_column
from hideflow.table.encoded import Encoded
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
    """`shown` has the released columns in the source's order, and `filtered` the denoised
    numbers, if the caller has run the reconstruction attack itself.

    `more` adds attackers who know the mechanism. The cost counts a cell as changed when it falls
    outside its original's category or bin.
    """
    table, recovered = job.table, None
    if filtered is None:
        recovered, filtered = denoise(table, shown)
    located = locate(table, shown)
    made = guesses(job, shown, filtered=filtered, places=places, more=more)
    found = judge(made, table, job.past, measure_cost(table, located))
    return found.model_copy(update={"reconstruction": recovered})


def guesses(
    job: Job,
    shown: pa.Table,
    *,
    filtered: Floats | None = None,
    places: Ints | None = None,
    more: Sequence[Callable[[Sight], Iterator[Guess]]] = (),
) -> Iterator[Guess]:
    table = job.table
    views = view_of(table.released, shown, filtered), view_of(table.released, job.cells, None)
    sight = Sight(job, *views, places)
    for attack in (labelled.attack, *more):
        yield from attack(sight)
    yield _at_face_value(sight, View(table.released, locate(table, shown)))


def locate(table: Encoded, shown: pa.Table) -> Ints:
    return np.column_stack([column.locate(shown[column.name]) for column in table.released])


def view_of(released: list[Column], cells: pa.Table, filtered: Floats | None) -> View:
    columns = [as_read(column, cells[column.name].combine_chunks()) for column in released]
    numbers = [column.numbers for column in columns if column.numbers is not None]
    codes = np.column_stack([column.codes for column in columns])
    return View(
        columns, codes, _directions(np.column_stack(numbers)) if numbers else None, filtered
    )


def as_read(original: Column, cells: pa.Array) -> Column:
    """Numbers are binned finely, and anything else, such as a range or a set, is a category."""
    kind = original.rule.kind
    if kind == "category" or try_numbers(cells, kind)[1].any():
        return encode_column(original.name, cells, ColumnRule())
    rule = ColumnRule(type=kind, bins=FINE_BINS, special=original.rule.special)
    return encode_column(original.name, cells, rule)


def _directions(numbers: Floats) -> Floats:
    """Whitened, because a secret can lie in a small difference between large columns."""
    scaled = standardized(numbers)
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
