"""Any released table, whatever made it: its cells are taken as they are written."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from hideflow.arrays import Floats
from hideflow.attacks.evidence.inspection import locate, measure_cost
from hideflow.attacks.evidence.numbers import Denoised, denoise
from hideflow.attacks.evidence.sight import Sight
from hideflow.attacks.evidence.view import View, standardized
from hideflow.attacks.results import Cost
from hideflow.policy.columns import ColumnRule
from hideflow.sources.values import try_numbers
from hideflow.table.column import Column, encode_column
from hideflow.table.job import Job

FINE_BINS = 16
MAX_DIRECTIONS = 100
LEAST_VARIANCE = 1e-9
OUTLYING = 5.0


@dataclass(frozen=True, kw_only=True)
class Written(Sight):
    located: View  # the released cells, in the original's categories and bins


def read(
    job: Job, shown: pa.Table, cost: Cost | None = None, denoised: Denoised | None = None
) -> Written:
    """`shown` has the released columns in the source's order.

    Unless the caller has measured the cost, a cell counts as changed when it falls outside its
    original's category or bin. `denoised` is the caller's own reconstruction attack.
    """
    table = job.table
    recovered, filtered = denoised or denoise(table, shown)
    release = original = located = View(table.released, locate(table, shown))
    if table.secrets:  # or no one guesses, and these would go unread
        release = view_of(table.released, shown, filtered)
        original = view_of(table.released, job.cells, None)
    cost = cost or measure_cost(table, located.codes)
    return Written(job, release, original, cost, recovered, located=located)


def view_of(released: list[Column], cells: pa.Table, filtered: Floats | None) -> View:
    return view_among([as_read(c, cells[c.name].combine_chunks()) for c in released], filtered)


def view_among(columns: list[Column], filtered: Floats | None = None) -> View:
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
    return np.clip(np.hstack([scaled, whitened(scaled)]), -OUTLYING, OUTLYING)


def whitened(scaled: Floats) -> Floats:
    variances, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
    kept = np.flatnonzero(variances > LEAST_VARIANCE)[-MAX_DIRECTIONS:]
    return np.asarray(scaled @ axes[:, kept] / np.sqrt(variances[kept]))
