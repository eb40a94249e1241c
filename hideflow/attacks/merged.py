"""Moved. This name stays only until its importers have switched."""

from hideflow.attacks.audit import attack
from hideflow.attacks.evidence.merged import SetView as SetView
from hideflow.attacks.evidence.merged import read
from hideflow.attacks.evidence.merged import read_view as read_view


def audit(job, view, mapping):
    return attack(read(job, view, mapping))
