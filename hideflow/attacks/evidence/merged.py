"""A file whose cells are sets, made by merging tuples into groups."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.attacks.evidence.inspection import measure_cost
from hideflow.attacks.evidence.mapped import Mapped
from hideflow.attacks.evidence.sight import Sight
from hideflow.attacks.evidence.view import View
from hideflow.errors import BlockedError
from hideflow.policy.columns import ColumnRule
from hideflow.sources.values import as_text
from hideflow.table.column import Column, encode_column
from hideflow.table.job import Job
from hideflow.table.sets import read_sets

UNSEEN = 1e-12  # the weight of a tuple that no new row has


@dataclass(frozen=True)
class SetView(View):
    """Each distinct cell is a category, and `members` says which codes of `originals` it allows."""

    originals: list[Column] = field(default_factory=list)
    members: list[SparseMatrix] = field(default_factory=list)

    def design(self, labels: Ints) -> SparseMatrix:
        """A set has the mean of its members' features."""
        codes = self.codes[np.unique(self.symbols, return_index=True)[1]]
        parts = [sparse.csr_array(np.ones((len(codes), 1)))]
        for column, cells, members in zip(self.originals, codes.T, self.members, strict=True):
            features = View([column], np.arange(column.size)[:, None]).design(labels)[:, 1:]
            shares = sparse.diags_array(1 / np.maximum(members.sum(axis=1), 1)) @ members
            parts.append(sparse.csr_array(shares @ features)[cells])
        return sparse.csr_array(sparse.hstack(parts, format="csr"))

    def allows(self, codes: Ints) -> Floats:
        """By row and column, 1 if the cell allows this code."""
        pairs = zip(self.members, self.codes.T, codes.T, strict=True)
        return np.column_stack([members[cells, own] for members, cells, own in pairs])

    @property
    def sizes(self) -> Floats:
        pairs = zip(self.members, self.codes.T, strict=True)
        return np.column_stack([members.sum(axis=1)[cells] for members, cells in pairs])


class Merged(Mapped):
    @cached_property
    def p_x(self) -> Floats:
        """Groups are made of the new rows, so the attacker is given their exact distribution."""
        new = np.bincount(self.table.symbols, self.past.drawn) + UNSEEN
        return np.asarray(new / new.sum())


def read_view(job: Job, shown: pa.Table) -> SetView:
    originals = job.table.released
    columns = [encode_column(c.name, as_text(shown[c.name]), ColumnRule()) for c in originals]
    members = [
        read_sets(original, read.labels.to_pylist(), plain=original.name in job.protection.keep)
        for original, read in zip(originals, columns, strict=True)
    ]
    codes = np.column_stack([column.codes for column in columns])
    return SetView(columns, codes, originals=originals, members=members)


def read(job: Job, view: SetView, mapping: SparseMatrix) -> Sight:
    """`mapping` sends each tuple to the first of its group."""
    table, drawn = job.table, job.past.drawn
    truth, outputs = table.tuples[table.symbols], mapping.indices[table.symbols].astype(np.int64)
    allowed = view.allows(truth) > 0
    if not allowed[drawn].all():
        raise BlockedError("The file holds a set that lacks its row's true value.")
    # A cell counts as changed when it no longer names its own value alone.
    cost = measure_cost(table, np.where(allowed & (view.sizes == 1), truth, -1))
    original = View(table.released, truth)
    if not drawn.any():  # so the groups have no part in this file
        return Sight(job, view, original, cost=cost)
    return Merged(job, view, original, cost=cost, outputs=outputs, mapping=mapping)
