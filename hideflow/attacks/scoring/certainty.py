"""Each attacker picks the people whom it most suspects of a capped value. How many have it?

One row's chance cannot be measured, but a group's rate can, and under a cap no group that is
picked by its released rows has a higher one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from hideflow.arrays import Floats
from hideflow.attacks.evidence.sight import Sight
from hideflow.attacks.interface import Guess
from hideflow.guarantee import Check, Exhibit
from hideflow.table.encoded import Encoded
from hideflow.table.exposure import Capped, capped_values

SMALLEST_GROUP = 10
TAIL = 0.025


@dataclass(frozen=True)
class Suspects:
    attacker: str
    hits: Floats  # how many of the n most suspected people have the value, for each n from 1

    def limits(self, size: int, tail: float = TAIL) -> tuple[float, float]:
        """Clopper and Pearson's interval for the rate in that group."""
        hits = self.hits[size - 1]
        low = betaincinv(hits, size - hits + 1, tail) if hits else 0
        high = betaincinv(hits + 1, size - hits, 1 - tail) if hits < size else 1
        return float(low), float(high)

    def described(self, size: int, tail: float = TAIL) -> str:
        low, high = self.limits(size, tail)
        return (
            f"{self.hits[size - 1] / size:.1%} of the {size:,} people whom an attacker "
            f"({self.attacker}) most suspects have the value (measured, 95% interval {low:.1%} "
            f"to {high:.1%})"
        )


class Watch:
    """Notes whom each attacker without other knowledge suspects, while the audit runs."""

    def __init__(self, sight: Sight) -> None:
        caps = capped_values(sight.table, sight.job.protection.mapping)
        self._sight = sight
        self._found: dict[Capped, list[Suspects]] = {cap: [] for cap in caps}

    def noted(self, guess: Guess) -> Guess:
        sight = self._sight
        if not guess.known and (sight.past.drawn.all() or not guess.drawn_only):
            for cap, found in self._found.items():
                found.append(suspects(sight.table, cap, guess, sight.lots))
        return guess

    def checks(self) -> list[Check]:
        return [check(cap, found) for cap, found in self._found.items()]

    def exhibits(self) -> list[Exhibit]:
        rows = []
        for cap, found in self._found.items():
            for suspected in found:
                size, (low, high) = cap.group, suspected.limits(cap.group)
                rate = f"{suspected.hits[size - 1] / size:.1%} ({low:.1%} to {high:.1%})"
                rows.append(
                    [cap.name, f"{cap.certainty:.1%}", suspected.attacker, f"{size:,}", rate]
                )
        header = ["Cap", "Limit", "Attacker", "People most suspected", "Who have the value"]
        text = ["Each attacker ranks people by their released rows. Intervals are 95%."]
        exhibit = Exhibit(title="Caps", basis="measured", text=text, header=header, rows=rows)
        return [exhibit] if rows else []


def suspects(table: Encoded, cap: Capped, guess: Guess, lots: Floats) -> Suspects:
    """A person counts once, by their most suspected row. Lots break ties, as row order may tell."""
    secret = table.all_secrets[cap.secret]
    truth = secret.of_label[table.labels]
    order = np.lexsort((lots, -secret.chances(guess.on_release)[:, cap.value]))
    order = order[truth[order] >= 0]
    order = order[np.sort(np.unique(table.persons[order], return_index=True)[1])]
    hits = np.cumsum(truth[order] == cap.value, dtype=float)
    return Suspects(guess.attacker, hits if np.isfinite(guess.on_release).all() else hits * np.nan)


def check(cap: Capped, found: list[Suspects]) -> Check:
    """It fails on a group of any size, and passes on one that is large enough to tell."""
    subject, limit = f"For {cap.name},", f"the cap of {cap.certainty:.1%}"
    if not found or not all(np.isfinite(suspected.hits[-1]) for suspected in found):
        return Check(name="cap", verdict="fail", reason=f"{subject} an attacker gave no result.")
    sizes = {cap.group, *(SMALLEST_GROUP << n for n in range(40))}
    groups = [(one, size) for one in found for size in sorted(sizes) if size <= cap.people]
    tail = TAIL / len(groups)  # every group is one more chance of a false alarm
    surest, size = max(groups, key=lambda group: group[0].limits(group[1], tail)[0])
    if surest.limits(size, tail)[0] > cap.certainty:
        reason = f"{subject} {surest.described(size, tail)}, which is over {limit}."
        return Check(name="cap", verdict="fail", reason=reason, tighten=0.6)
    worst = max(found, key=lambda suspected: suspected.hits[cap.group - 1])
    measured = f"{subject} {worst.described(cap.group)}"
    if worst.limits(cap.group)[1] > cap.certainty:
        reason = f"{measured}, which may be over {limit}."
        return Check(name="cap", verdict="inconclusive", reason=reason, tighten=0.7)
    return Check(name="cap", verdict="pass", reason=f"{measured}, within {limit}.")
