"""Today's rows, found in earlier ledgers. Columns are read one at a time, as they are needed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from hideflow.arrays import Bytes, Flags, Ints
from hideflow.ledger.records import Ledger
from hideflow.sources.coded import cells_from, either, values_of
from hideflow.table.digests import DIGEST_BYTES, Places


@dataclass(frozen=True)
class Match:
    ledger: Ledger
    places: Places  # each row's record in the ledger, or -1

    def numbers(self, name: str) -> Ints:
        return np.asarray(np.append(self.ledger.numbers(name), np.int32(-1))[self.places])

    def released(self, name: str) -> pa.Array:
        values, indices = values_of(self.ledger.released(name))
        return cells_from(values, np.append(indices, np.int8(-1))[self.places])


class Latest:
    """For each row, its record in the last of these ledgers to have one."""

    def __init__(self, matches: list[Match]) -> None:
        self.known: Flags = np.zeros(len(matches[0].places), bool)
        self._sources: list[tuple[Match, Flags]] = []
        for match in reversed(matches):
            if (rows := (match.places >= 0) & ~self.known).any() or not self._sources:
                self._sources.append((match, rows))
                self.known |= rows

    @cached_property
    def batches(self) -> Ints:
        """0 for a row with no record."""
        found = np.zeros(len(self.known), np.int32)
        for match, rows in self._sources:
            np.copyto(found, match.numbers("batch"), where=rows)
        return np.asarray(found)

    @cached_property
    def drawn_as(self) -> Bytes:
        found = np.zeros((len(self.known), DIGEST_BYTES), np.uint8)
        for match, rows in self._sources:
            if rows.any():
                digests = match.ledger.digests("drawn_as").view(f"V{DIGEST_BYTES}")
                np.copyto(found.view(digests.dtype), digests[match.places], where=rows[:, None])
        return found

    def released(self) -> pa.Table:
        """As encoded text, which is missing for a row with no record."""
        (last, _), *others = self._sources
        columns = {name: last.released(name) for name in last.ledger.columns}
        for match, rows in others:
            columns = {n: either(rows, match.released(n), cells) for n, cells in columns.items()}
        return pa.table(columns)
