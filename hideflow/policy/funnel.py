"""The `[funnel]` section: how much information a release of merged values must keep."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hideflow.policy.section import Section, Share


class FunnelOptions(Section):
    bits: Annotated[float, Field(ge=0, strict=True)] | None = None  # T, the least I(X;Y)
    share: Share | None = None  # or T as a share of H(X)
    method: Literal["search", "greedy", "greedy-max"] = "search"

    def least_bits(self, entropy: float) -> float | None:
        return self.bits if self.share is None else self.share * entropy

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if self.bits is not None and self.share is not None:
            raise ValueError("give bits or share, and not both")
        if self.method != "search" and self.bits is None and self.share is None:
            raise ValueError(f'method = "{self.method}" needs bits or share')
        return self
