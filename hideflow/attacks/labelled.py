"""The attacker knows the private values of four in five released rows, and learns from those."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from hideflow.arrays import Ints
from hideflow.attacks.evidence import Evidence, Guess, Learner
from hideflow.estimate.features import id_features
from hideflow.estimate.sample import Sample, deal_folds


def attack(evidence: Evidence) -> Iterator[Guess]:
    outputs, originals = evidence.outputs, evidence.table.symbols
    after, before = _learner(evidence, outputs, evidence.folds), evidence.population
    if evidence.releases_id:
        before = _learner(evidence, originals, evidence.folds)
    released, original = after.sample.held_out, before.sample.held_out
    yield Guess("logistic regression", released(after.linear), original(before.linear))
    yield Guess("boosted trees", released(after.boosted), original(before.boosted))
    yield Guess("table of counts", released(after.counted), original(before.counted))

    # A mapping makes twins with opposite secrets. Split across folds, they would mislead a model.
    by_tuple = deal_folds(len(evidence.table.tuples), seed=2)
    after, before = (_learner(evidence, seen, by_tuple[seen]) for seen in (outputs, originals))
    released, original = after.sample.held_out, before.sample.held_out
    yield Guess("boosted trees, folds by tuple", released(after.boosted), original(before.boosted))


def _learner(evidence: Evidence, symbols: Ints, folds: Ints) -> Learner:
    table, design = evidence.table, evidence.design
    if evidence.releases_id:
        design = sparse.csr_array(sparse.hstack([design[symbols], id_features(table.ids)]))
        symbols = np.arange(table.rows)
    return Learner(Sample(design, symbols, table.labels, folds))
