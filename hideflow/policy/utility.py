"""The `[utility]` section: what an analyst must still be able to predict."""

from typing import Self

from pydantic import model_validator

from hideflow.policy.section import Section, Share


class Utility(Section):
    target: str | None = None  # a released column, to predict from the other released ones
    score: Share | None = None  # the least AUC for a category, or R² for a number or a date

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        if self.score is not None and self.target is None:
            raise ValueError('score needs target = "COLUMN", the column to predict')
        return self

    def check_target(self, released: list[str]) -> None:
        if self.target is not None and (self.target not in released or len(released) < 2):
            raise ValueError(
                f"[utility] target is {self.target!r}, but a recipient can only model a public "
                "or kept column, from at least one other"
            )
