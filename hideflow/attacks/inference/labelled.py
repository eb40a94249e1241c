"""The attacker knows the private values of four in five people, and learns from their rows.

Beside a row's cells, the attacker sees all that can be tied to it: when it first appeared, what
other releases said of it, its place in the file, its released ids, and the other rows
that those link it to.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from hideflow.attacks.evidence.learner import Learner
from hideflow.attacks.evidence.mapped import Mapped
from hideflow.attacks.evidence.sight import Sight
from hideflow.attacks.evidence.view import View
from hideflow.attacks.inference.forest import with_forest
from hideflow.attacks.inference.pairs import with_pairs
from hideflow.attacks.interface import Guess
from hideflow.table.sampling import has_clues


def attack(sight: Sight) -> Iterator[Guess]:
    if isinstance(sight, Mapped) and sight.whole and not has_clues(sight.whole.job):
        return  # a tuple is all that is seen of a row, so `everyone` does this from every row
    table, views = sight.table, (sight.release, sight.original)
    after, before = sight.on_release, sight.on_original
    released, original = after.sample.held_out, before.sample.held_out
    yield Guess("logistic regression", released(after.linear), original(before.linear))
    yield Guess("boosted trees", released(after.boosted), original(before.boosted))
    yield Guess("table of counts", released(after.counted), original(before.counted))
    paired = with_pairs(table, views[0], after), with_pairs(table, views[1], before)
    yield Guess("boosted trees, with every pair of columns", *paired)
    forested = with_forest(views[0], after), with_forest(views[1], before)
    yield Guess("boosted trees, with a second forest", *forested)

    # A mapping makes twins with opposite secrets. Split across folds, they would mislead a model.
    if table.person_ids is not None:
        return  # folds cannot keep both tuples and people whole
    after, before = map(partial(_by_tuple, sight), views, (after, before))
    released, original = after.sample.held_out, before.sample.held_out
    yield Guess("boosted trees, folds by tuple", released(after.boosted), original(before.boosted))


def _by_tuple(sight: Sight, view: View, learner: Learner) -> Learner:
    """Where no two rows look the same, as with noisy numbers, this is the learner as it stands."""
    folds = sight.folds_by(view.symbols)
    return (
        learner if (folds == sight.folds).all() else Learner(replace(learner.sample, folds=folds))
    )
