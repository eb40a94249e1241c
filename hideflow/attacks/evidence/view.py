"""A table as its reader's models see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.estimate.features import design_matrix
from hideflow.table.column import Column
from hideflow.table.tally import distinct_rows


@dataclass(frozen=True)
class View:
    columns: list[Column]
    codes: Ints  # for each row; -1 for a value that its column does not know
    numbers: Floats | None = None  # further features of each row, on a scale of about 1
    filtered: Floats | None = None  # guesses at the true numbers, made from the row's cells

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
        parts = [design_matrix(self.columns, self.codes[first], labels)]
        if self.numbers is not None:
            parts.append(sparse.csr_array(self.numbers[first]))
        if self.filtered is not None:
            parts.append(sparse.csr_array(standardized(self.filtered[first])))
        return sparse.csr_array(sparse.hstack(parts, format="csr"))


def standardized(numbers: Floats) -> Floats:
    """With 0 for what is missing or constant."""
    masked = np.ma.masked_invalid(numbers)
    return np.asarray(((masked - masked.mean(axis=0)) / masked.std(axis=0)).filled(0))
