"""The other released columns, as features that may predict the numbers."""

import numpy as np
import pyarrow as pa

from hideflow.arrays import Floats, Ints
from hideflow.numeric.moments import Units, filled
from hideflow.policy.columns import ColumnRule
from hideflow.table.column import encode_column
from hideflow.table.tally import distinct_rows

# A smaller group's mean would be little more than its members' own numbers.
LEAST_GROUP = 30  # people
MOST_GROUPS = 60
OUTLYING = 4.0


def side_features(columns: list[pa.Array], states: Ints, persons: Ints) -> Floats:
    """The common values of each column and of each column's states, and any order among them."""
    parts = [np.zeros((len(states), 0))]
    for cells in columns:
        column = encode_column("", cells, ColumnRule())
        positions = column.positions[column.codes][:, None]
        ordered = filled(Units.of(positions).standard(positions)).clip(-OUTLYING, OUTLYING)
        common = np.bincount(column.codes).max() <= len(states) - LEAST_GROUP
        parts += [
            _groups(column.codes, persons),
            *([ordered] if common and column.size > 2 else []),
        ]
    parts += [_groups(codes - codes.min(), persons) for codes in states.T]
    return np.hstack(parts)


def _groups(codes: Ints, persons: Ints) -> Floats:
    """Rare values join the commonest, which needs no feature."""
    counts = np.bincount(distinct_rows(np.column_stack([codes, persons]))[0][:, 0])
    commonest = np.argsort(-counts, kind="stable")[1 : MOST_GROUPS + 1]
    return np.asarray(codes[:, None] == commonest[counts[commonest] >= LEAST_GROUP], float)
