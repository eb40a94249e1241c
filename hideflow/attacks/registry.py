"""Every attack, in the order in which the report lists them."""

from typing import Any

from hideflow.attacks.evidence.mapped import Mapped
from hideflow.attacks.evidence.sight import Sight
from hideflow.attacks.evidence.written import Written
from hideflow.attacks.inference import (
    acquaintance,
    codes,
    curves,
    everyone,
    informed,
    insider,
    labelled,
    neighbour,
    original,
    population,
)
from hideflow.attacks.interface import Attacker, Probe
from hideflow.attacks.probes import isolation, recovery, singling

ATTACKERS: list[Attacker[Any]] = [
    Attacker(labelled.attack, needs=Sight),
    Attacker(codes.attack, needs=Written),
    Attacker(curves.attack, needs=Written),
    Attacker(original.attack, needs=Written),
    Attacker(neighbour.attack, needs=Written),
    Attacker(everyone.attack, needs=Mapped),
    Attacker(population.attack, needs=Mapped),
    Attacker(acquaintance.attack, needs=Mapped),
    Attacker(insider.attack, needs=Mapped),
    Attacker(informed.attack, needs=Mapped),
]

PROBES: list[Probe] = [
    recovery.probe,
    singling.probe,
    isolation.probe,
]
