"""The attacker knows each person's true values of the columns that the policy names as known.

What the release adds to those is held to the budget.
"""

from collections.abc import Iterator

import numpy as np

from hideflow.attacks.evidence.mapped import Mapped
from hideflow.attacks.evidence.view import View
from hideflow.attacks.inference.population import from_all_draws
from hideflow.attacks.interface import Guess
from hideflow.solve.problem import deterministic
from hideflow.table.exposure import known_groups, known_places
from hideflow.table.past import Sighting


def attack(sight: Mapped) -> Iterator[Guess]:
    table, options = sight.table, sight.job.protection.mapping
    groups = known_groups(table, options)
    if groups is None:
        return
    places, channel, own = (
        known_places(table, options),
        deterministic(groups),
        groups[table.symbols],
    )
    columns = [table.released[place] for place in places]
    names, beforehand = [column.name for column in columns], sight.posteriors(channel, own)

    inverted = from_all_draws(sight, Sighting(channel, table.symbols, own))
    attacker = "knows the named columns and the mapping"
    yield Guess(attacker, inverted, sight.from_true_columns, names, beforehand)

    codes = np.column_stack([sight.release.codes, *(column.codes for column in columns)])
    view = View([*table.released, *columns], codes)
    trained = sight.learner(view)
    learned = trained.sample.held_out(trained.counted)
    attacker = "knows the named columns, with boosted trees"
    yield Guess(attacker, learned, sight.from_true_columns, names, beforehand)
