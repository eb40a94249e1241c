"""The `[mapping]` section."""

from datetime import date
from typing import Literal

from hideflow.policy.section import Section, Share


class CapRule(Section):
    """No released row may make an attacker more certain than this of one private value."""

    column: str
    value: str | bool | int | float | date  # a cell, so it stays out of every message and record
    certainty: Share


class MappingOptions(Section):
    histograms: bool = True
    solver: Literal["auto", "dual", "descent", "cvxpy"] = "auto"
    known: list[str] = []  # released columns whose true values a recipient already has
    caps: list[CapRule] = []
