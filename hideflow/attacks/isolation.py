"""Moved. This name stays only until its importers have switched."""

from hideflow.attacks.probes.isolation import SPELLING as SPELLING
from hideflow.attacks.probes.isolation import Isolation as Isolation
from hideflow.attacks.probes.isolation import check as check
from hideflow.attacks.probes.isolation import isolation_attack as isolation_attack
from hideflow.attacks.probes.isolation import numbered as numbered
