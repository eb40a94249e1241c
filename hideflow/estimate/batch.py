"""The distribution of X among the rows that are new."""

import numpy as np

from hideflow.arrays import Flags, Floats
from hideflow.estimate.features import design_matrix
from hideflow.estimate.models import cross_fit
from hideflow.estimate.sample import Sample, folds_by_person
from hideflow.table.encoded import Encoded

TREE_DEPTH = 3


def batch_distribution(table: Encoded, new: Flags) -> Floats:
    """The table's P(X), tilted as far as a model can tell new rows from old ones.

    A batch is too small to count its own tuples. Without drift this is the table's distribution.
    """
    if new.all() or not new.any():
        return table.p_x
    tilted = table.p_x * np.maximum(telling_apart(table, new), 1e-3 * new.mean())
    return np.asarray(tilted / tilted.sum())


def telling_apart(table: Encoded, marked: Flags) -> Floats:
    """For each tuple, a model's chance that a row of it is one of the marked."""
    labels = marked.astype(np.int64)
    design = design_matrix(table.released, table.tuples, labels)
    sample = Sample(design, table.symbols, labels, folds_by_person(table, seed=3))
    fit = cross_fit(sample, TREE_DEPTH)
    weighing = sample.weighing([fit.linear, fit.trees])
    return weighing.chances([fit.linear.mean(axis=0), fit.trees.mean(axis=0)])[:, 1]
