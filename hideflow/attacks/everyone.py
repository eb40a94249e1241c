"""Where a sample is scored, the attacker still learns from every released row.

A tuple that is rare in the sample may be common in the table. These models need only the counts
of each tuple and label, so they cost the same however many rows there are.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from hideflow.attacks.evidence import Evidence, Guess, Learner
from hideflow.attacks.view import View
from hideflow.estimate.sample import Sample
from hideflow.solve.problem import deterministic
from hideflow.table.tally import distinct_among


def attack(evidence: Evidence) -> Iterator[Guess]:
    if (whole := evidence.whole) is None:
        return
    table, batches = whole.job.table, whole.job.past.batches
    # A recipient can tell in which release a row first appeared.
    kinds, symbols = distinct_among([whole.form_of, batches])
    design = View(table.released, whole.forms).design(table.labels)[kinds[:, 0]]
    if np.ptp(kinds[:, 1]):
        design = sparse.csr_array(sparse.hstack([design, deterministic(kinds[:, 1])], format="csr"))
    rows = Sample(design, symbols, table.labels, whole.folds)
    after, before = Learner(rows.of_rows(whole.chosen.rows), rows), evidence.population
    released, original = after.sample.held_out, before.sample.held_out
    for name, on_release, on_original in (
        ("logistic regression", after.linear, before.linear),
        ("boosted trees", after.boosted, before.boosted),
        ("table of counts", after.counted, before.counted),
    ):
        yield Guess(f"{name}, from every row", released(on_release), original(on_original))
