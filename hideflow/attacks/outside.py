"""Moved. This name stays only until its importers have switched."""

from itertools import chain

from hideflow.attacks import audit as running
from hideflow.attacks.evidence import written


def guesses(job, shown):
    return running.guesses(written.read(job, shown))


def audit(job, shown, more=()):
    sight = written.read(job, shown)
    return running.attack(sight, chain(running.guesses(sight), *(a(sight) for a in more)))
