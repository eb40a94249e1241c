"""Moved. This name stays only until its importers have switched."""

from hideflow.attacks.scoring.exposed import most_exposed as most_exposed
