"""The attacker has the mapping and a model, can find a person's row, and knows two true columns.

The budget bounds only what is gained beyond columns that the policy names as known, so this result
is reported and not gated. The columns are chosen greedily, as those that add the most.
"""

from collections.abc import Iterator

import numpy as np

from hideflow.attacks.evidence.mapped import Mapped
from hideflow.attacks.interface import Guess
from hideflow.information import mutual_information
from hideflow.solve.problem import also_showing, deterministic
from hideflow.table.encoded import distinct_rows

KNOWN_COLUMNS = 2


def attack(sight: Mapped) -> Iterator[Guess]:
    table = sight.table
    joint = sight.p_x[:, None] * sight.population.counted.mean(axis=0)
    candidates = set(range(len(table.keep), len(table.released)))
    known: list[int] = []

    def gain(column: int) -> float:
        groups = distinct_rows(table.tuples[:, [*known, column]])[1]
        with_release = mutual_information(also_showing(sight.mapping, groups)[0].T @ joint)
        return with_release - mutual_information(deterministic(groups).T @ joint)

    for _ in range(min(KNOWN_COLUMNS, len(candidates) - 1)):
        known.append(max(sorted(candidates - set(known)), key=gain))
    if not known:
        return
    groups = distinct_rows(table.tuples[:, known])[1]
    channel, observations = also_showing(sight.mapping, groups)
    seen = np.searchsorted(observations, groups[table.symbols] * len(groups) + sight.outputs)
    yield Guess(
        "knows some columns",
        sight.posteriors(channel, seen),
        sight.from_true_columns,
        known=[table.released[j].name for j in known],
        from_known=sight.posteriors(deterministic(groups), groups[table.symbols]),
        gated=False,
        drawn_only=True,
    )
