"""Moved. This name stays only until its importers have switched."""

from hideflow.attacks.inference.labelled import context_of as context_of
from hideflow.attacks.inference.labelled import of_the_same_person as of_the_same_person
