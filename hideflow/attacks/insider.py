"""The attacker knows all of a person's true public columns, and sees how the release changed them.

That should teach nothing. It does when a row's own secret had a say in how it was changed.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.special import softmax

from hideflow.attacks.evidence import TREE_DEPTH, Evidence, Guess
from hideflow.estimate.sample import FOLDS, Sample
from hideflow.estimate.trees import boost
from hideflow.table.tally import distinct_among

COMPARED_LABELS = 6


def attack(evidence: Evidence) -> Iterator[Guess]:
    table = evidence.table
    # Rows that agree in these have the same clues, so the trees see each kind once.
    kinds, kind_of = distinct_among([table.symbols, evidence.outputs, evidence.folds])
    symbols, outputs, folds = kinds.T
    before, after = (evidence.population.counted[folds, tuples] for tuples in (symbols, outputs))
    commonest = np.argsort(-table.counts.sum(axis=0), kind="stable")[:COMPARED_LABELS]
    changed = table.tuples[symbols] != table.tuples[outputs]
    clues = [before[:, commonest], (after - before)[:, commonest], changed]
    sample = Sample(sparse.csr_array(np.hstack(clues)), kind_of, table.labels, evidence.folds)
    base = np.log(np.maximum(before, 1e-12))
    added = boost(sample, np.broadcast_to(base, (FOLDS, *base.shape)), TREE_DEPTH)
    yield Guess(
        "knows all columns",
        softmax(base[kind_of] + sample.held_out(added), axis=1),
        before[kind_of],
        known=[column.name for column in table.released],
        from_known=before[kind_of],
        drawn_only=True,
    )
