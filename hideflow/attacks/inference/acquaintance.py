"""The attacker has the mapping and a model, can find a person's row, and knows two true columns.

The budget bounds only what is gained beyond columns that the policy names as known, so this result
is reported and not gated. The columns are chosen greedily, as those that add the most.
"""

from collections.abc import Callable, Iterator

import numpy as np

from hideflow.attacks.evidence.mapped import Mapped
from hideflow.attacks.interface import Guess
from hideflow.information import mutual_information
from hideflow.solve.problem import also_showing, deterministic
from hideflow.table.encoded import Encoded
from hideflow.table.tally import distinct_rows

NAME = "knows some columns"
KNOWN_COLUMNS = 2


def attack(sight: Mapped) -> Iterator[Guess]:
    table = sight.table
    joint = sight.p_x[:, None] * sight.population.counted.mean(axis=0)

    def gain(places: list[int]) -> float:
        groups = distinct_rows(table.tuples[:, places])[1]
        with_release = mutual_information(also_showing(sight.mapping, groups)[0].T @ joint)
        return with_release - mutual_information(deterministic(groups).T @ joint)

    if not (known := most_telling(table, gain)):
        return
    groups = distinct_rows(table.tuples[:, known])[1]
    channel, observations = also_showing(sight.mapping, groups)
    seen = np.searchsorted(observations, groups[table.symbols] * len(groups) + sight.outputs)
    yield Guess(
        NAME,
        sight.posteriors(channel, seen),
        sight.from_true_columns,
        known=[table.released[j].name for j in known],
        from_known=sight.posteriors(deterministic(groups), groups[table.symbols]),
        gated=False,
        drawn_only=True,
    )


def most_telling(table: Encoded, gain: Callable[[list[int]], float]) -> list[int]:
    """The places of some public columns, never all, chosen greedily."""
    candidates = range(len(table.keep), len(table.released))
    known: list[int] = []
    for _ in range(min(KNOWN_COLUMNS, len(candidates) - 1)):
        known = max(([*known, place] for place in candidates if place not in known), key=gain)
    return known
