"""The maximal correlation between a column and its release, as the file shows it.

That of the sample is 1 as soon as one value is unique, so rare values are merged first. Merging
can only lower it, and no column's is above the whole row's.
"""

from dataclasses import dataclass

import numpy as np

from hideflow.arrays import Flags, Ints
from hideflow.blind.correlation import correlation_interval, squared_correlation
from hideflow.guarantee import Exhibit
from hideflow.table.encoded import Encoded
from hideflow.table.tally import count_pairs

COMMON = 0.05


@dataclass(frozen=True)
class Dependence:
    name: str
    value: float
    low: float
    high: float


def measure(table: Encoded, shown: Ints, rows: Flags) -> list[Dependence]:
    found = []
    for column, released in zip(table.released, shown.T, strict=True) if rows.any() else ():
        before, after = _common(column.codes[rows]), _common(released[rows])
        counts = count_pairs(before, after, (before.max() + 1, after.max() + 1))
        if min(counts.shape) > 1:
            value = squared_correlation(counts) ** 0.5
            found.append(Dependence(repr(column.name), value, *correlation_interval(counts)))
    return found


def exhibit(found: list[Dependence], correlation: float) -> Exhibit:
    return Exhibit(
        title="Correlation with the original",
        basis="measured",
        text=[
            f"The mapping allows at most {correlation:.3f}. Here is each column's maximal "
            f"correlation with its release, with values of under {COMMON:.0%} of the rows merged. "
            "The intervals hold for any distribution, so they are wide."
        ],
        header=["Column", "Correlation", "95% interval"],
        rows=[[d.name, f"{d.value:.3f}", f"{d.low:.3f} to {d.high:.3f}"] for d in found],
    )


def _common(codes: Ints) -> Ints:
    """Rare values form one group, which joins the least of the others if it is rare too."""
    _, codes, counts = np.unique(codes, return_inverse=True, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    from_each = np.cumsum(counts[order][::-1])[::-1] / len(codes)
    last = min(int(np.sum(counts >= COMMON * len(codes))), int(np.sum(from_each >= COMMON)) - 1)
    return np.asarray(np.minimum(np.argsort(order), last)[codes])
