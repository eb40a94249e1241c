"""The `[funnel]` section: how much information a release of merged values must keep."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hideflow.policy.budget import Budget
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

    def check(self, budget: Budget, private: list[str], releases: Sequence[str]) -> None:
        """For a policy that uses the funnel. `releases` are the public columns' `release` keys."""
        if not private:
            raise ValueError("name at least one column in private")
        if budget.leakage is None and self.least_bits(1) is None:
            raise ValueError("the funnel needs bits or share under [funnel], or a leakage budget")
        if budget.distortion is not None:
            raise ValueError("the funnel has no distortion budget; set [funnel] share instead")
        if budget.leakage == 0:
            raise ValueError('merging cannot reach leakage = 0; use mechanism = "mapping"')
        if budget.edits:
            raise ValueError("two true sets of one record narrow each other down, so remove edits")
        if "draw" in releases:
            raise ValueError('the funnel releases ranges, so remove release = "draw"')
