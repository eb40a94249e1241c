"""Moved. This name stays only until its importers have switched."""

from hideflow.attacks.results import Interval as Interval
from hideflow.attacks.results import Score as Score
