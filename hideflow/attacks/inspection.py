"""Moved. This name stays only until its importers have switched."""

from hideflow.attacks.evidence.inspection import measure_cost as measure_cost
from hideflow.attacks.evidence.inspection import read_codes as read_codes
