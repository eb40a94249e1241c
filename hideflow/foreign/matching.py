"""Which released row is which original row."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hideflow.arrays import Floats, Ints
from hideflow.attacks.evidence.written import as_read
from hideflow.errors import InputError
from hideflow.estimate.pairs import Splits
from hideflow.sources.values import as_text
from hideflow.table.column import Column

BEYOND_CHANCE = 6.0  # standard errors
RAREST = 5.0  # the score of an answer that 4% of rows give; rarer ones are far from normal


def match(original: pa.Table, released: pa.Table, id: str | None) -> Ints:
    """Each original row's place in the release, or -1 where it was left out."""
    if id is None:
        if original.num_rows != released.num_rows:
            raise InputError(
                f"The original has {original.num_rows:,} rows and the release "
                f"{released.num_rows:,}, so they cannot be matched by position. Name an id column."
            )
        return np.arange(original.num_rows)
    ours, theirs = _ids(original, id, "original"), _ids(released, id, "release")
    if len(strangers := np.flatnonzero(pc.invert(pc.is_in(theirs, ours)))):
        if len(strangers) == len(theirs):
            raise InputError(
                f"No value of {id!r} in the release is in the original, so it cannot match the "
                "rows. If those are pseudonyms, give the column as such, and match the rows by "
                "position or by another column. Otherwise spell the ids alike in both files."
            )
        raise InputError(
            f"Row {strangers[0] + 1} of the release has an id that the original lacks "
            f"({len(strangers):,} in all). Spell the ids alike in both files."
        )
    return np.asarray(pc.index_in(ours, theirs).fill_null(-1), np.int64)


def _ids(table: pa.Table, name: str, side: str) -> pa.Array:
    if name not in table.column_names:
        raise InputError(f"The {side} has no column {name!r}, which was given as the id.")
    ids = as_text(table[name])
    if ids.null_count or len(ids.unique()) < len(ids):
        raise InputError(f"In the {side}, column {name!r} must give each row an id of its own.")
    return ids


def seems_shuffled(columns: list[Column], shown: pa.Table, *, by_id: bool) -> bool:
    """Released columns do not go with the original's, and yet they are not mere noise.

    Attackers learn nothing from rows that are wrongly matched, so such an audit would pass. By
    position, a column that does match proves nothing: it may number the rows, or sort them.
    """
    if not columns:
        return False
    read = [as_read(column, shown[column.name].combine_chunks()) for column in columns]
    (before, _), (after, owners) = _answers(columns), _answers(read)
    matched = np.unique(owners[(_scores(before, after) > BEYOND_CHANCE).any(axis=0)])
    if by_id and len(matched):
        return False
    loose = ~np.isin(owners, matched)
    apart = owners[loose, None] != owners[loose]
    dependent = _scores(after[:, loose], after[:, loose])[apart] > BEYOND_CHANCE
    moved = [
        j for j in range(len(columns)) if j not in matched and _is_moved([columns[j]], [read[j]])
    ]
    return bool(dependent.any() or moved) or (not by_id and _is_moved(columns, read))


def _is_moved(original: list[Column], released: list[Column]) -> bool:
    """The same rows, in another order."""
    ours, theirs = (
        pa.table({column.name: as_text(column.cells) for column in side})
        for side in (original, released)
    )
    keys = [(pc.field(j), "ascending") for j in range(len(original))]
    order = [pc.sort_indices(side, keys) for side in (ours, theirs)]
    return not ours.equals(theirs) and ours.take(order[0]).equals(theirs.take(order[1]))


def _answers(columns: list[Column]) -> tuple[Floats, Ints]:
    splits = Splits.of(columns, np.column_stack([column.codes for column in columns]))
    common = np.abs(splits.values).max(axis=0) <= RAREST
    return splits.values[:, common].astype(float), splits.owners[common]


def _scores(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.abs(first.T @ second) / np.sqrt(len(first)))
