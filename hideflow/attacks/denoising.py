"""Moved. This name stays only until its importers have switched."""

from hideflow.attacks.evidence.numbers import denoise as denoise
from hideflow.attacks.probes.recovery import exhibit as exhibit
