"""Columns whose values, bins and representatives come from the policy, and never from the data."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Floats
from hideflow.errors import InputError
from hideflow.policy.columns import ColumnRule
from hideflow.policy.protection import Protection
from hideflow.sources.cells import as_cells
from hideflow.sources.hierarchy import read_hierarchy
from hideflow.sources.values import as_numbers, as_text
from hideflow.table.bins import as_floats, bin_labels, spell
from hideflow.table.column import Column
from hideflow.table.encoded import Encoded
from hideflow.table.tally import distinct_rows


def undeclared(protection: Protection) -> list[str]:
    """The public columns of which the policy does not say all that they may hold."""

    def is_declared(rule: ColumnRule) -> bool:
        if rule.kind == "category":
            return bool(rule.domain or rule.hierarchy)
        return bool(rule.edges) and rule.release != "draw"

    return [name for name in protection.public if not is_declared(protection.rule(name))]


def encode_declared(cells: pa.Table, protection: Protection) -> Encoded:
    """The public columns alone. Some of their codes may have no row."""
    public = [
        _declared(name, cells[name].combine_chunks(), protection.rule(name))
        for name in protection.public
    ]
    tuples, symbols = distinct_rows(np.column_stack([column.codes for column in public]))
    return Encoded([], public, [], None, None, tuples, symbols, 0 * symbols, [])


def _declared(name: str, cells: pa.Array, rule: ColumnRule) -> Column:
    column = (_categories if rule.kind == "category" else _bins)(name, cells, rule)
    if (column.codes < 0).any():
        row = int(column.codes.argmin())
        fix = "Correct it, or widen the domain"
        if not cells[row].is_valid:
            fix = "To allow missing cells, set checks.max_missing above 0"
        raise InputError(
            f"Column {name!r}, row {row + 1} is outside its declared domain "
            f"({np.sum(column.codes < 0):,} in all). {fix} in [columns.{name}]."
        )
    return column


def _categories(name: str, cells: pa.Array, rule: ColumnRule) -> Column:
    leaves = [path[0] for path in read_hierarchy(rule.hierarchy)] if rule.hierarchy else []
    values = sorted(set(as_cells([str(value) for value in rule.domain or leaves])))
    if leaves and not set(values) <= set(leaves):
        raise InputError(f"The hierarchy of column {name!r} lacks a value of its domain. Add it.")
    labels = pa.array([*values, *[None] * bool(rule.checks.max_missing)], pa.string())
    codes = pc.index_in(as_text(cells), labels, skip_nulls=False).fill_null(-1)
    try:
        typed = labels.cast(cells.type)
    except pa.ArrowException:
        typed = labels
    shown = typed if as_text(typed).equals(labels) else labels
    examples, positions = np.zeros(len(labels), np.int64), np.full(len(labels), np.nan)
    return Column(
        name, rule, cells, np.asarray(codes, np.int64), examples, positions, labels, shown
    )


def _bins(name: str, cells: pa.Array, rule: ColumnRule) -> Column:
    assert rule.kind != "category"
    numbers, edges = as_numbers(cells, name, rule.kind), as_floats(rule.edges)
    special, (low, high) = np.unique(as_floats(rule.special)), _limits(rule)
    starts, ends = np.maximum(np.append(low, edges), low), np.append(edges, np.inf)
    possible = (starts < ends) & (starts <= high)
    middles = _middles(starts, np.minimum(ends, high))
    if np.isin(middles[possible], special).any():
        raise InputError(
            f"A special value of column {name!r} would also stand for a bin. Move an edge."
        )
    # Bins come first, then the special values, then missing, as in any other binned column.
    names = [*bin_labels(edges, rule.kind), *(spell(value, rule.kind) for value in special), None]
    used = np.flatnonzero([*possible, *np.ones(len(special)), bool(rule.checks.max_missing)])
    ordinary = ~np.isnan(numbers) & ~np.isin(numbers, special)
    slots = np.where(
        ordinary,
        np.searchsorted(edges, numbers, "right"),
        len(edges) + 1 + np.searchsorted(special, numbers),
    )
    inside = np.isin(slots, used) & ~(ordinary & ((numbers < low) | (numbers > high)))
    values = np.concatenate([middles, special, [np.nan]])[used]
    return Column(
        name,
        rule,
        cells,
        np.where(inside, np.searchsorted(used, slots), -1),
        np.zeros(len(used), np.int64),
        np.where(used <= len(edges), values, np.nan),
        pa.array(names, pa.string()).take(used),
        _typed(values, rule),
        numbers,
        edges,
    )


def _limits(rule: ColumnRule) -> tuple[float, float]:
    low, high = rule.checks.min, rule.checks.max
    limits = as_floats([-np.inf if low is None else low, np.inf if high is None else high])
    return float(limits[0]), float(limits[1])


def _middles(starts: Floats, ends: Floats) -> Floats:
    """A value in each bin. One that is open at an end is stood for by a value at its other."""
    whole = not (starts[np.isfinite(starts)] % 1).any()
    step = 1.0 if whole or len(starts) < 3 else (ends[1] - starts[1]) / 2
    starts = np.where(np.isfinite(starts), starts, ends - (step if whole else 2 * step))
    ends = np.where(np.isfinite(ends), ends, starts)
    middles = np.floor((starts + ends) / 2) if whole else ((starts + ends) / 2).round(10)
    return np.asarray(middles)


def _typed(values: Floats, rule: ColumnRule) -> pa.Array:
    """Never by the cells' own type, which one record's fraction or missing cell can decide."""
    numbers = pa.array(values, from_pandas=True)
    if rule.kind == "date":
        return pc.ceil(numbers).cast(pa.int32()).cast(pa.date32())
    known = np.nan_to_num(values)
    whole = not (known % 1).any() and np.abs(known).max(initial=0) < 2**53
    return numbers.cast(pa.int64()) if whole else numbers
