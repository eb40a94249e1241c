"""The `[mapping]` section."""

from typing import Literal

from hideflow.policy.section import Section


class MappingOptions(Section):
    histograms: bool = True
    solver: Literal["dual", "cvxpy"] = "dual"
