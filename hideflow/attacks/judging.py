"""Moved. This name stays only until its importers have switched."""

from hideflow.attacks.scoring.judging import judge as judge
