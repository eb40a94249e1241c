"""The attacker knows the private values of four in five people, and learns from their rows.

Beside a row's cells, the attacker sees all that can be tied to it: when it first appeared, what
other releases said of it, its place in the file, its released ids, and the other rows
that those link it to.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from hideflow.arrays import Ints, SparseMatrix
from hideflow.attacks.evidence.learner import Learner
from hideflow.attacks.evidence.mapped import Mapped
from hideflow.attacks.evidence.sight import Sight
from hideflow.attacks.evidence.view import View
from hideflow.attacks.inference.pairs import with_pairs
from hideflow.attacks.interface import Guess
from hideflow.estimate.features import design_matrix, id_features, step_features
from hideflow.estimate.sample import Sample
from hideflow.solve.problem import deterministic
from hideflow.table.sampling import has_clues

SIZE_STEPS = 32
PLACE_STEPS = 32


def attack(sight: Sight) -> Iterator[Guess]:
    if isinstance(sight, Mapped) and sight.whole and not has_clues(sight.whole.job):
        return  # a tuple is all that is seen of a row, so `everyone` does this from every row
    table, context = sight.table, context_of(sight)
    views = (sight.release, sight.original)
    after, before = learner(sight, views[0], context, by_tuple=False), sight.population
    if context or sight.links_rows:
        before = learner(sight, views[1], context, by_tuple=False)
    released, original = after.sample.held_out, before.sample.held_out
    yield Guess("logistic regression", released(after.linear), original(before.linear))
    yield Guess("boosted trees", released(after.boosted), original(before.boosted))
    yield Guess("table of counts", released(after.counted), original(before.counted))
    paired = with_pairs(table, views[0], after), with_pairs(table, views[1], before)
    yield Guess("boosted trees, with every pair of columns", *paired)

    # A mapping makes twins with opposite secrets. Split across folds, they would mislead a model.
    if table.person_ids is not None:
        return  # folds cannot keep both tuples and people whole
    after, before = (learner(sight, view, context, by_tuple=True) for view in views)
    released, original = after.sample.held_out, before.sample.held_out
    yield Guess("boosted trees, folds by tuple", released(after.boosted), original(before.boosted))


def context_of(sight: Sight) -> list[SparseMatrix]:
    table, past = sight.table, sight.past
    parts = [deterministic(past.batches)] if np.ptp(past.batches) else []
    if past.held:
        parts.append(
            design_matrix(past.held, np.column_stack([c.codes for c in past.held]), table.labels)
        )
    if sight.places is not None:
        places = sight.places.astype(float)
        parts.append(step_features(places, places, PLACE_STEPS))
    if sight.release_id is True:
        parts += [id_features(ids) for ids in (table.ids, table.person_ids) if ids is not None]
    return parts


def learner(sight: Sight, view: View, context: list[SparseMatrix], *, by_tuple: bool) -> Learner:
    table = sight.table
    design, symbols = view.design(table.labels), view.symbols
    folds = sight.folds_by(symbols) if by_tuple else sight.folds
    if sight.links_rows:
        context = [*context, *of_the_same_person(design[symbols], table.persons)]
    if context:
        design = sparse.csr_array(sparse.hstack([design[symbols], *context], format="csr"))
        symbols = np.arange(table.rows)
    return Learner(Sample(design, symbols, table.labels, folds))


def of_the_same_person(features: SparseMatrix, persons: Ints) -> list[SparseMatrix]:
    """The mean features of the person's rows, and how many rows those are."""
    sizes = np.bincount(persons).astype(float)
    means = sparse.csr_array((deterministic(persons).T @ features).multiply(1 / sizes[:, None]))
    return [means[persons], step_features(sizes[persons], sizes[persons], SIZE_STEPS)]
