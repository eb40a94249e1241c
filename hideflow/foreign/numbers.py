"""The reconstruction attack on another tool's numbers and dates."""

import numpy as np
import pyarrow as pa

from hideflow.arrays import Flags, Floats, Ints
from hideflow.attacks.evidence.numbers import as_numbers_shown
from hideflow.attacks.probes.reconstruction import reconstruct
from hideflow.attacks.results import Reconstruction
from hideflow.numeric.domain import Domain
from hideflow.table.encoded import Encoded

LEAST_INNER_SPREAD = 0.8  # of a column's, without its few extreme values


def recover(table: Encoded, shown: pa.Table) -> tuple[Reconstruction | None, Floats | None]:
    """Wild values are left out, or capping one of them would pass for protecting everyone."""
    columns = [column for column in table.public if column.numbers is not None]
    if not columns:
        return None, None
    original = np.column_stack([as_numbers_shown(c, c.cells) for c in columns])
    wild = np.column_stack([_wild(values, table.persons) for values in original.T])
    released = np.column_stack([as_numbers_shown(c, shown[c.name]) for c in columns])
    original[wild] = released[wild] = np.nan
    return reconstruct(original, released, None, table.persons, names=[c.name for c in columns])


def _wild(values: Floats, persons: Ints) -> Flags:
    present = np.isfinite(values)
    if present.any():
        domain = Domain.of(values[present], persons[present])
        inner = values[present].clip(domain.low, domain.high).std()
        if 0 < inner < LEAST_INNER_SPREAD * values[present].std():
            return (values < domain.low) | (values > domain.high)
    return np.zeros_like(present)
