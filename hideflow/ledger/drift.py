"""How new rows differ from those released before."""

import numpy as np
from pydantic import BaseModel
from scipy.special import chdtrc

from hideflow.arrays import Flags
from hideflow.table.encoded import Encoded
from hideflow.table.tally import count_pairs

SIGNIFICANCE = 0.001
LEAST_SHIFT = 0.02


class Drift(BaseModel):
    column: str
    shift: float | None  # total variation, where it is beyond chance
    new_values: int


def find_drift(table: Encoded, new: Flags) -> list[Drift]:
    if new.all() or not new.any():
        return []
    found = []
    for column in (*table.private, *table.released):
        counts = count_pairs(new.astype(np.int64), column.codes, (2, column.size))
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / table.rows
        # The chi-squared test needs about five rows expected in each cell.
        terms = ((counts - expected) ** 2 / expected).sum(axis=0)[expected.min(axis=0) >= 5]
        significant = len(terms) > 1 and chdtrc(len(terms) - 1, terms.sum()) < SIGNIFICANCE
        shift = np.abs(np.diff(counts / counts.sum(axis=1, keepdims=True), axis=0)).sum() / 2
        drift = Drift(
            column=column.name,
            shift=shift if significant and shift >= LEAST_SHIFT else None,
            new_values=np.sum(counts[0] == 0),
        )
        found += [drift] if drift.shift or drift.new_values else []
    return found
