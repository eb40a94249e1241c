"""A table as its reader's models see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.estimate.features import design_matrix
from hideflow.table.column import Column
from hideflow.table.encoded import distinct_rows


@dataclass(frozen=True)
class View:
    columns: list[Column]
    codes: Ints  # for each row; -1 for a value that its column does not know
    numbers: Floats | None = None  # further features of each row, on a scale of about 1

    @cached_property
    def symbols(self) -> Ints:
        """Rows that look the same have the same one."""
        codes = self.codes + 1
        if self.numbers is not None:
            blend = self.numbers @ np.random.default_rng(0).normal(size=self.numbers.shape[1])
            codes = np.column_stack([codes, np.unique(blend.round(9), return_inverse=True)[1]])
        return distinct_rows(codes)[1]

    def design(self, labels: Ints) -> SparseMatrix:
        """A row for each symbol."""
        first = np.unique(self.symbols, return_index=True)[1]
        design = design_matrix(self.columns, self.codes[first], labels)
        if self.numbers is None:
            return design
        numbers = sparse.csr_array(self.numbers[first])
        return sparse.csr_array(sparse.hstack([design, numbers], format="csr"))
