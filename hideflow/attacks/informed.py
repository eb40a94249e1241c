"""The attacker knows each person's true values of the columns that the policy names as known.

What the release adds to those is held to the budget.
"""

from collections.abc import Iterator

import numpy as np

from hideflow.attacks.evidence import Evidence, Guess
from hideflow.attacks.labelled import context_of, learner
from hideflow.attacks.population import from_all_draws
from hideflow.attacks.view import View
from hideflow.solve.problem import deterministic
from hideflow.table.exposure import known_groups, known_places
from hideflow.table.past import Sighting


def attack(evidence: Evidence) -> Iterator[Guess]:
    table, options = evidence.table, evidence.job.protection.mapping
    groups = known_groups(table, options)
    if groups is None:
        return
    places, channel, own = (
        known_places(table, options),
        deterministic(groups),
        groups[table.symbols],
    )
    columns = [table.released[place] for place in places]
    names, beforehand = [column.name for column in columns], evidence.posteriors(channel, own)

    inverted = from_all_draws(evidence, Sighting(channel, table.symbols, own))
    attacker = "knows the named columns and the mapping"
    yield Guess(attacker, inverted, evidence.from_true_columns, names, beforehand)

    codes = np.column_stack([evidence.shown, *(column.codes for column in columns)])
    view = View([*table.released, *columns], codes)
    trained = learner(evidence, view, context_of(evidence), by_tuple=False)
    learned = trained.sample.held_out(trained.counted)
    attacker = "knows the named columns, with boosted trees"
    yield Guess(attacker, learned, evidence.from_true_columns, names, beforehand)
