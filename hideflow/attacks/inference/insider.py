"""The attacker knows all of a person's true public columns, and sees how the release changed them.

That should teach nothing. It does when a row's own secret had a say in how it was changed.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.special import softmax

from hideflow.attacks.evidence.learner import TREE_DEPTH
from hideflow.attacks.evidence.mapped import Mapped
from hideflow.attacks.interface import Guess
from hideflow.estimate.sample import FOLDS, Sample
from hideflow.estimate.trees import boost
from hideflow.table.limits import MAX_ROW_CELLS
from hideflow.table.tally import distinct_among

COMPARED_LABELS = 6


def attack(sight: Mapped) -> Iterator[Guess]:
    table, scored = sight.table, np.arange(sight.table.rows)
    # Rows that agree in these have the same clues, so the trees see each kind once.
    kinds, kind_of = distinct_among([table.symbols, sight.outputs, sight.folds])
    if whole := sight.whole:
        found = distinct_among([whole.job.table.symbols, whole.outputs, whole.folds])
        if len(found[0]) * table.counts.shape[1] <= MAX_ROW_CELLS:
            table, scored, (kinds, kind_of) = whole.job.table, whole.chosen.rows, found
    symbols, outputs, folds = kinds.T
    before, after = (sight.population.counted[folds, tuples] for tuples in (symbols, outputs))
    commonest = np.argsort(-table.counts.sum(axis=0), kind="stable")[:COMPARED_LABELS]
    changed = table.tuples[symbols] != table.tuples[outputs]
    clues = [before[:, commonest], (after - before)[:, commonest], changed]
    design = sparse.csr_array(np.hstack(clues))
    sample = Sample(design, kind_of, table.labels, folds.astype(np.int8)[kind_of])
    base = np.log(np.maximum(before, 1e-12))
    added = boost(sample, np.broadcast_to(base, (FOLDS, *base.shape)), TREE_DEPTH)
    kind_of = kind_of[scored]
    yield Guess(
        "knows all columns",
        softmax(base[kind_of] + sample.of_rows(scored).held_out(added), axis=1),
        before[kind_of],
        known=[column.name for column in table.released],
        from_known=before[kind_of],
        drawn_only=True,
    )
