"""Moved. This name stays only until its importers have switched."""

from hideflow.attacks.inference.population import attack as attack
from hideflow.attacks.inference.population import pooled as pooled
