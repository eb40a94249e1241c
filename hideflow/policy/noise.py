"""The `[noise]` section."""

from typing import Annotated, Literal

from pydantic import Field

from hideflow.policy.section import Section


class NoiseOptions(Section):
    # The least error that any attacker is left with: 0 is an exact copy, 1 a guess of the mean.
    reconstruction: Annotated[float, Field(gt=0, lt=1, strict=True)] | None = None
    shape: Literal["optimal", "independent"] = "optimal"
