"""A mapping that is sparse but for one shared row, so that it fits in memory at any size."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from hideflow.arrays import Floats, SparseMatrix


@dataclass(frozen=True)
class Channel:
    """P(y|x) = direct[x, y] + redrawn[x] · pool[y], where `redrawn` is what a row lacks of 1."""

    direct: SparseMatrix
    pool: Floats

    @classmethod
    def of(cls, matrix: Floats) -> "Channel":
        return cls(sparse.csr_array(matrix), matrix[0])

    @classmethod
    def keeping(cls, keep: Floats | float, pool: Floats) -> "Channel":
        """Keep x with this chance, and otherwise draw from the pool."""
        return cls(sparse.diags_array(keep * np.ones_like(pool), format="csr"), pool)

    @property
    def shape(self) -> tuple[int, int]:
        return self.direct.shape

    @cached_property
    def redrawn(self) -> Floats:
        return np.asarray(np.maximum(1 - self.direct.sum(axis=1), 0))

    @property
    def diagonal(self) -> Floats:
        return np.asarray(self.direct.diagonal() + self.redrawn * self.pool)

    @property
    def least_chance(self) -> float:
        """No entry is below this."""
        return float(self.direct.min() + self.redrawn.min() * self.pool.min())

    def expect(self, of_y: Floats) -> Floats:
        """W f: for each x, the mean of f(Y)."""
        return np.asarray(self.direct @ of_y + self.redrawn * (self.pool @ of_y))

    def push(self, of_x: Floats) -> Floats:
        """Wᵀ m: where a mass on the inputs, or each column of masses, ends up."""
        return np.asarray(self.direct.T @ of_x + np.multiply.outer(self.pool, self.redrawn @ of_x))

    def toarray(self) -> Floats:
        return np.asarray(self.direct.toarray() + np.outer(self.redrawn, self.pool))
