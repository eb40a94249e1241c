"""The attacker has a model of the original rows, and takes the released cells at face value.

Twins with opposite secrets can mislead a model of the release, but not this one.
"""

from collections.abc import Iterator

from scipy import sparse

from hideflow.attacks.evidence.learner import Learner
from hideflow.attacks.evidence.view import View
from hideflow.attacks.evidence.written import Written
from hideflow.attacks.interface import Guess
from hideflow.estimate.sample import Sample


def attack(sight: Written) -> Iterator[Guess]:
    table, located = sight.table, sight.located
    original = View(table.released, table.tuples[table.symbols])
    design = sparse.vstack([v.design(table.labels) for v in (original, located)], format="csr")
    chances = Learner(Sample(design, table.symbols, table.labels, sight.folds)).boosted
    on_release = chances[sight.folds, len(table.tuples) + located.symbols]
    yield Guess("model of the original", on_release, chances[sight.folds, table.symbols])
