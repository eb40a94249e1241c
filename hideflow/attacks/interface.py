"""The two kinds of attack: an attacker guesses the secrets, and a probe examines the file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import pyarrow as pa

from hideflow.arrays import Floats
from hideflow.attacks.evidence.sight import Sight
from hideflow.attacks.results import Audit
from hideflow.table.job import Job

Needed = TypeVar("Needed", bound=Sight)


@dataclass(frozen=True)
class Guess:
    """An attacker's chances of each label for each source row, formed without that row's label."""

    attacker: str
    on_release: Floats
    on_original: Floats
    known: list[str] = field(default_factory=list)
    from_known: Floats | None = None  # what the known columns tell without any release
    gated: bool = True
    drawn_only: bool = False  # it says nothing of rows that keep an earlier release's cells


@dataclass(frozen=True)
class Attacker(Generic[Needed]):
    """It takes part in every audit whose sight is of the kind that it `needs`."""

    attack: Callable[[Needed], Iterator[Guess]]
    needs: type[Needed]

    def guesses(self, sight: Sight) -> Iterator[Guess]:
        if isinstance(sight, self.needs):
            yield from self.attack(sight)


# Given the file in the source's order, it adds its figures, checks and exhibits to the audit.
Probe = Callable[[Job, pa.Table, Audit], None]
