"""Moved. This name stays only until its importers have switched."""

from hideflow.attacks.scoring.certainty import Suspects as Suspects
from hideflow.attacks.scoring.certainty import check as check


class Watch:
    def __init__(self, *_):
        self.over, self.checks, self.exhibits = lambda attack: attack, list, list
