"""Moved. This name stays only until its importers have switched."""

from hideflow.attacks.scoring.paired import advantage as advantage
