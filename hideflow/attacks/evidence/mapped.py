"""A file drawn from a mapping among the table's own tuples, which attackers are given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from hideflow.arrays import Floats, Ints, SparseMatrix
from hideflow.attacks.evidence.inspection import measure_cost, read_codes
from hideflow.attacks.evidence.learner import Learner
from hideflow.attacks.evidence.numbers import denoise
from hideflow.attacks.evidence.sight import Sight, keyed_folds
from hideflow.attacks.evidence.view import View
from hideflow.errors import BlockedError
from hideflow.estimate.batch import batch_distribution
from hideflow.estimate.features import design_matrix
from hideflow.estimate.sample import FOLDS, Sample
from hideflow.sources.coded import batches
from hideflow.table.encoded import Encoded
from hideflow.table.job import Job
from hideflow.table.past import Past
from hideflow.table.sampling import Chosen, choose
from hideflow.table.tally import distinct_rows


@dataclass(frozen=True)
class Whole:
    """The table and the file of which a sample is scored."""

    job: Job
    chosen: Chosen
    forms: Ints  # the file's distinct rows of codes, sorted
    form_of: Ints  # for each source row
    outputs: Ints

    @cached_property
    def folds(self) -> Ints:
        return self.folds_by(self.job.table.persons)

    def folds_by(self, groups: Ints) -> Ints:
        return np.asarray(keyed_folds(groups, self.job.noise.uniforms("folds")).astype(np.int8))


@dataclass(frozen=True, kw_only=True)
class Mapped(Sight):
    outputs: Ints  # the symbol that the file shows, for the rows that were drawn now
    mapping: SparseMatrix
    whole: Whole | None = None  # where `job` is a sample

    def __post_init__(self) -> None:
        if not self.whole:  # a sample is chosen to fit
            super().__post_init__()

    @property
    def everyone(self) -> Job:
        return self.whole.job if self.whole else self.job

    @cached_property
    def folds(self) -> Ints:
        """Those that the models learned by, even where the sample has only a person's new rows."""
        if self.whole:
            return self.whole.folds[self.whole.chosen.rows].astype(np.int64)
        return self.folds_by(self.table.persons)

    @cached_property
    def population(self) -> Learner:
        """Learned from every row, and indexed by the table's symbols."""
        table, folds = self.everyone.table, (self.whole or self).folds
        design = design_matrix(table.released, table.tuples, table.labels)
        rows = Sample(design, table.symbols, table.labels, folds)
        return Learner(rows.of_rows(self.whole.chosen.rows), rows) if self.whole else Learner(rows)

    @cached_property
    def p_x(self) -> Floats:
        return batch_distribution(self.everyone.table, self.everyone.past.new)

    def posteriors(self, channel: SparseMatrix, seen: Ints) -> Floats:
        """By Bayes' rule, for rows of which `seen` was observed through channel[x, observation]."""
        chances = np.empty((self.table.rows, self.table.counts.shape[1]))
        for fold in range(FOLDS):
            joint = channel.T @ (self.p_x[:, None] * self.population.counted[fold])
            chances[self.folds == fold] = joint[seen[self.folds == fold]]
        chances /= chances.sum(axis=1, keepdims=True)
        return chances


def read(job: Job, shown: pa.Table, mapping: SparseMatrix, *, sampled: bool = True) -> Mapped:
    """Raises BlockedError if the mapping could not have given each row of the file.

    With `sampled`, the evidence of a large table has the rows of some of its people.
    """
    codes = read_codes(job.table, shown)
    cost, (forms, form_of) = measure_cost(job.table, codes), distinct_rows(codes)
    del codes
    outputs, whole = _drawn_symbols(job.table, forms, form_of, mapping, job.past), None
    if sampled and (chosen := choose(job)):
        whole = Whole(job, chosen, forms, form_of.astype(np.int32), outputs.astype(np.int32))
        rows = chosen.rows
        job, shown, form_of, outputs = (
            job.of_rows(rows),
            shown.take(rows),
            form_of[rows],
            outputs[rows],
        )
    table = job.table
    recovered, filtered = denoise(table, shown)
    views = (
        View(table.released, forms[form_of], None, filtered),
        View(table.released, table.tuples[table.symbols]),
    )
    return Mapped(job, *views, cost, recovered, outputs=outputs, mapping=mapping, whole=whole)


def _drawn_symbols(
    table: Encoded, forms: Ints, form_of: Ints, mapping: SparseMatrix, past: Past
) -> Ints:
    """Each drawn row's output. For any other row, some output that it could have had.

    The file shows the codes `forms[form_of]`.
    """
    own, theirs = np.split(distinct_rows(np.vstack([table.tuples, forms]))[1], [len(table.tuples)])
    symbol_of = np.full(len(own) + len(theirs), -1)
    symbol_of[own] = np.arange(len(own))
    outputs, possible = symbol_of[theirs][form_of], mapping.indices[mapping.indptr[:-1]]
    for rows in batches(table.rows):
        symbols, drawn = table.symbols[rows], past.drawn[rows]
        found = outputs[rows] = np.where(drawn, outputs[rows], possible[symbols])
        if found.min() < 0 or not (mapping[symbols, found] > 0).all():
            raise BlockedError(
                "The file holds rows that the mapping could not have given, in that order."
            )
    return outputs
