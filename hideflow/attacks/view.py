"""Moved. This name stays only until its importers have switched."""

from hideflow.attacks.evidence.view import View as View
