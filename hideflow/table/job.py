"""A table that is to be released, with all that a mechanism or an audit may use."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from hideflow.arrays import Floats, Ints
from hideflow.policy.protection import Protection
from hideflow.table.encoded import Encoded, encode
from hideflow.table.noise import Noise
from hideflow.table.past import Past


@dataclass(frozen=True)
class Job:
    cells: pa.Table
    protection: Protection
    noise: Noise
    past: Past

    @classmethod
    def first(cls, cells: pa.Table, protection: Protection, key: bytes) -> "Job":
        """For records that were never released."""
        return cls(cells, protection, Noise(cells, protection, key), Past.none(cells.num_rows))

    @cached_property
    def table(self) -> Encoded:
        return encode(self.cells, self.protection).continuing(self.past.carried)

    def of_rows(self, rows: Ints) -> "Job":
        """A sample to measure on. Its rows keep their codes, their draws and their past."""
        cells = self.cells.take(rows)
        part = Job(cells, self.protection, self.noise.of_rows(rows, cells), self.past.of_rows(rows))
        vars(part)["table"] = self.table.of_rows(rows, cells)
        return part

    def uniforms(self, purpose: str) -> Floats:
        """A secret number in [0, 1) for each record, fresh for each purpose and each release."""
        return self.noise.uniforms(f"{purpose} {self.past.generation}")
