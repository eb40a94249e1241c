"""The limits that a release is held to, and what one attempt aims for."""

from typing import Self

from pydantic import model_validator

from hideflow.policy.section import Section, Share


class Budget(Section):
    leakage: Share | None = None
    distortion: Share | None = None
    correlation: Share | None = None
    edits: Share = 0.0  # the part of `leakage` that is kept for drawing edited records again

    @property
    def is_empty(self) -> bool:
        return self.leakage is None and self.distortion is None and self.correlation is None

    @property
    def for_new_records(self) -> "Aim":
        leakage = None if self.leakage is None else self.leakage - self.edits
        return Aim(leakage=leakage, distortion=self.distortion, correlation=self.correlation)

    @model_validator(mode="after")
    def _reserves_a_part(self) -> Self:
        if self.edits and self.edits >= (self.leakage or 0):
            raise ValueError("edits is a part of leakage, so it must be the smaller")
        return self


class Aim(Budget):
    """The budget, tightened after each attempt that did not pass."""

    # The product of the failed checks' `tighten` factors. The mechanism says what it scales.
    allowance: float = 1.0
