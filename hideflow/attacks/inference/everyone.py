"""Where a sample is scored, the attacker with labelled rows still learns from every row.

A tuple that is rare in the sample may be common in the table. These models need only the counts
of each tuple and label, so they cost the same however many rows there are.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from hideflow.arrays import Ints
from hideflow.attacks.evidence.learner import Learner
from hideflow.attacks.evidence.mapped import Mapped, Whole
from hideflow.attacks.evidence.view import View
from hideflow.attacks.inference.pairs import with_pairs
from hideflow.attacks.interface import Guess
from hideflow.estimate.sample import Sample
from hideflow.solve.problem import deterministic
from hideflow.table.tally import distinct_among


def attack(sight: Mapped) -> Iterator[Guess]:
    if sight.whole is not None:
        for guess in _from_counts(sight, sight.whole):
            yield Guess(f"{guess.attacker}, from every row", guess.on_release, guess.on_original)


def _from_counts(sight: Mapped, whole: Whole) -> Iterator[Guess]:
    table, before = whole.job.table, sight.population
    # A recipient can tell in which release a row first appeared.
    kinds, symbols = distinct_among([whole.form_of, whole.job.past.batches])
    design = View(table.released, whole.forms).design(table.labels)[kinds[:, 0]]
    if np.ptp(kinds[:, 1]):
        design = sparse.csr_array(sparse.hstack([design, deterministic(kinds[:, 1])], format="csr"))

    def learner(folds: Ints) -> Learner:
        rows = Sample(design, symbols, table.labels, folds)
        return Learner(rows.of_rows(whole.chosen.rows), rows)

    after = learner(whole.folds)
    released, original = after.sample.held_out, before.sample.held_out
    yield Guess("logistic regression", released(after.linear), original(before.linear))
    yield Guess("boosted trees", released(after.boosted), original(before.boosted))
    yield Guess("table of counts", released(after.counted), original(before.counted))
    sides = (sight.release, after), (sight.original, before)
    paired = [with_pairs(sight.table, view, learned) for view, learned in sides]
    yield Guess("boosted trees, with every pair of columns", paired[0], paired[1])
    if table.person_ids is None:
        after = learner(whole.folds_by(whole.form_of))
        by_tuple = after.sample.held_out(after.boosted)
        yield Guess("boosted trees, folds by tuple", by_tuple, original(before.boosted))
