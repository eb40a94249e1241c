"""Moved. This name stays only until its importers have switched."""

from hideflow.attacks.probes.singling import checks as checks
from hideflow.attacks.probes.singling import exhibit as exhibit
from hideflow.attacks.probes.singling import single_out as single_out
