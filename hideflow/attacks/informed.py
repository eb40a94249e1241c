"""Moved. This name stays only until its importers have switched."""

from hideflow.attacks.inference.informed import attack as attack
