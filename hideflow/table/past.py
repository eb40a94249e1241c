"""What earlier releases mean for the rows of a table."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pyarrow as pa

from hideflow.arrays import Bytes, Flags, Ints, SparseMatrix
from hideflow.table.column import Column


@dataclass(frozen=True)
class Sighting:
    """One release's draws. Both arrays have a place for each of today's rows, or -1."""

    mapping: SparseMatrix
    symbols: Ints  # the row's symbol in that release's table
    outputs: Ints  # what was drawn for it there


@dataclass(frozen=True)
class Past:
    new: Flags  # rows that this policy never released
    drawn: Flags  # those, and the edited rows that are drawn again
    batches: Ints  # the number of the policy's release in which each row's cells were drawn
    generation: int = 0  # how many releases came before; each generation has noise of its own
    carried: pa.Table | None = None  # each row's cells as last released, as text
    drawn_as: Bytes | None = None  # a digest of the original cells that those were drawn from
    sightings: list[Sighting] = field(default_factory=list)
    held: list[Column] = field(default_factory=list)  # other cells that recipients have of the rows
    release_id: bool | Literal["pseudonym"] = False  # the most that any of them showed of ids
    memo: dict[str, list[str]] = field(default_factory=dict)  # what the last draw noted

    def of_rows(self, rows: Ints) -> "Past":
        return replace(
            self,
            new=self.new[rows],
            drawn=self.drawn[rows],
            batches=self.batches[rows],
            carried=None if self.carried is None else self.carried.take(rows),
            drawn_as=None if self.drawn_as is None else self.drawn_as[rows],
            sightings=[
                Sighting(s.mapping, s.symbols[rows], s.outputs[rows]) for s in self.sightings
            ],
            held=[column.of_rows(rows, column.cells.take(rows)) for column in self.held],
        )

    @classmethod
    def none(cls, rows: int) -> "Past":
        return cls(np.ones(rows, bool), np.ones(rows, bool), np.ones(rows, np.int32))
