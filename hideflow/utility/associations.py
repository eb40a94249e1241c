"""How closely pairs of columns go together, before and after."""

from itertools import combinations

import numpy as np
from pydantic import BaseModel

from hideflow.arrays import Ints

MOST_ROWS = 100_000
DENSE_CELLS = 1 << 20


class Pair(BaseModel):
    first: str
    second: str
    before: float
    after: float

    @property
    def moved(self) -> float:
        return abs(self.after - self.before)


def associations(before: dict[str, Ints], after: dict[str, Ints]) -> list[Pair]:
    """Every pair of the columns of codes, with those that moved most first."""

    def thinned(codes: Ints) -> Ints:
        return np.ascontiguousarray(codes[:: -(-len(codes) // MOST_ROWS)])

    before, after = ({n: thinned(c) for n, c in codes.items()} for codes in (before, after))
    pairs = [
        Pair(
            first=a,
            second=b,
            before=cramers_v(before[a], before[b]),
            after=cramers_v(after[a], after[b]),
        )
        for a, b in combinations(before, 2)
    ]
    return sorted(pairs, key=lambda pair: -pair.moved)


def cramers_v(first: Ints, second: Ints) -> float:
    """From 0 for unrelated to 1, with Bergsma's correction, or rare values would inflate it."""
    rows, columns, n = np.bincount(first), np.bincount(second), len(first)
    keys = first * np.int64(len(columns)) + second
    if len(rows) * len(columns) <= DENSE_CELLS:
        cells = np.flatnonzero(counts := np.bincount(keys))
        counts = counts[cells]
    else:
        cells, counts = np.unique(keys, return_counts=True)
    phi2 = (counts**2 / rows[cells // len(columns)] / columns[cells % len(columns)]).sum() - 1
    r, c, spare = int((rows > 0).sum()) - 1, int((columns > 0).sum()) - 1, max(n - 1, 1)
    most = min(r - r * r / spare, c - c * c / spare)
    return float(np.sqrt(max(phi2 - r * c / spare, 0) / most)) if most > 0 else 0.0
