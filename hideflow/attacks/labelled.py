"""The attacker knows the private values of four in five released rows, and learns from those."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from hideflow.arrays import Ints
from hideflow.attacks.evidence import Evidence, Guess, Learner
from hideflow.estimate.features import id_features
from hideflow.estimate.sample import Sample, deal_folds


def attack(evidence: Evidence) -> Iterator[Guess]:
    seen = (evidence.outputs, evidence.table.symbols)
    after = _learner(evidence, evidence.outputs, evidence.folds)
    before = evidence.population
    if evidence.releases_id:
        before = _learner(evidence, evidence.table.symbols, evidence.folds)
    yield Guess("logistic regression", *(m.sample.held_out(m.linear) for m in (after, before)))
    yield Guess("boosted trees", *(m.sample.held_out(m.boosted) for m in (after, before)))
    yield Guess("table of counts", *(m.sample.held_out(m.counted) for m in (after, before)))

    # A mapping makes twins with opposite secrets. Split across folds, they would mislead a model.
    by_tuple = deal_folds(len(evidence.table.tuples), seed=2)
    grouped = (_learner(evidence, symbols, by_tuple[symbols]) for symbols in seen)
    after, before = grouped
    yield Guess(
        "boosted trees, folds by tuple", *(m.sample.held_out(m.boosted) for m in (after, before))
    )


def _learner(evidence: Evidence, symbols: Ints, folds: Ints) -> Learner:
    table, design = evidence.table, evidence.design
    if evidence.releases_id:
        design = sparse.csr_array(sparse.hstack([design[symbols], id_features(table.ids)]))
        symbols = np.arange(table.rows)
    return Learner(Sample(design, symbols, table.labels, folds))
