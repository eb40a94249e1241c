"""The `[patterns]` section: which emerging patterns to hide, and how to search."""

from typing import Annotated, Literal

from pydantic import Field

from hideflow.policy.section import Section, Share

Positive = Annotated[float, Field(gt=0, le=1, strict=True)]
Recoding = Literal["local", "multidimensional", "single"]


class PatternOptions(Section):
    class_column: str | None = None  # the one private column, unless another is named
    support: Positive
    growth: Annotated[float, Field(gt=1, strict=True)]
    frequent: Positive = 0.4
    recoding: Recoding = "local"
    search: Literal["annealing", "greedy"] = "annealing"
    reduction: Literal["weighted", "plain"] = "weighted"
    theta_p: Positive = 0.1
    theta_q: Share = 0.5
    temperature: Annotated[float, Field(gt=0, strict=True)] = 10.0
    cooling: Annotated[float, Field(gt=0, lt=1, strict=True)] = 0.4
    runs: Annotated[int, Field(ge=1, le=100, strict=True)] = 5

    def class_among(self, private: list[str], keep: list[str]) -> str:
        if self.class_column is None and len(private) == 1:
            return private[0]
        if self.class_column is None or self.class_column not in (*private, *keep):
            raise ValueError(
                'set class_column = "COLUMN" in [patterns], and list that column under private, '
                "or under keep to release it"
            )
        return self.class_column
