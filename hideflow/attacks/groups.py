"""Moved. This name stays only until its importers have switched."""

from hideflow.attacks.results import LEAST_PEOPLE as LEAST_PEOPLE
from hideflow.attacks.results import ODDS_FACTOR as ODDS_FACTOR
from hideflow.attacks.results import Exposed as Exposed
