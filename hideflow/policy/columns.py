"""The `[columns.NAME]` sections."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from hideflow.policy.section import Section, Share

DEFAULT_BINS = 10
EPOCH = date(1970, 1, 1)


def _increasing(edges: Sequence[Any]) -> bool:
    return list(edges) == sorted(set(edges))


class Checks(Section):
    """What validation demands of a column, beyond its type and domain."""

    min: float | date | None = None
    max: float | date | None = None
    max_missing: Share | None = None
    pattern: str | None = None
    unique: bool = False


class ColumnRule(Section):
    type: Literal["category", "number", "date"] | None = None
    bins: Annotated[int, Field(ge=1, le=1000)] | list[float] | list[date] | None = None
    special: list[float] | list[date] = []
    release: Literal["representative", "label", "draw"] = "representative"
    distance: Literal["hamming", "absolute", "squared", "hierarchy"] | None = None
    weight: Annotated[float, Field(gt=0)] = 1.0
    domain: list[str | int] | None = None
    hierarchy: Path | None = None
    checks: Checks = Checks()

    @property
    def kind(self) -> Literal["category", "number", "date"]:
        """The declared type, or else the one that the other keys imply."""
        if self.type is not None:
            return self.type
        marks = [self.checks.min, self.checks.max, *self.special, *self.edges]
        if any(isinstance(mark, date) for mark in marks):
            return "date"
        ordered = self.bins is not None or self.special or self.distance in ("absolute", "squared")
        return "number" if ordered else "category"

    @property
    def edges(self) -> list[float] | list[date]:
        return self.bins if isinstance(self.bins, list) else []

    def with_edges(self, cuts: Iterable[float]) -> Self:
        """With its bins fixed at these numbers, or days since the epoch."""
        kind = "date" if self.kind == "date" else "number"  # under noise, it may have no type
        marks = [EPOCH + timedelta(days=cut) if kind == "date" else cut for cut in cuts]
        return self.model_copy(update={"type": kind, "bins": marks or 1})

    @property
    def may_grow(self) -> bool:
        """Edges that the policy lists are its own choice, and an open-ended label stays true."""
        return not self.edges and self.release != "label"

    @property
    def metric(self) -> Literal["hamming", "absolute", "squared", "hierarchy"]:
        if self.distance is not None:
            return self.distance
        if self.hierarchy is not None:
            return "hierarchy"
        return "hamming" if self.kind == "category" else "absolute"

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.kind == "category":
            if self.bins is not None or self.special or self.release != "representative":
                raise ValueError('bins, special and release need type = "number" or "date"')
            if self.metric in ("absolute", "squared"):
                raise ValueError(f'distance = "{self.metric}" needs type = "number" or "date"')
        elif self.metric == "hierarchy":
            raise ValueError('a hierarchy needs type = "category"')
        if (self.metric == "hierarchy") != (self.hierarchy is not None):
            raise ValueError('distance = "hierarchy" and hierarchy = "FILE" go together')
        if self.bins == [] or not _increasing(self.edges):
            raise ValueError("list the bin edges in increasing order, each once")
        marks = [*self.special, *self.edges, self.checks.min, self.checks.max]
        if any(m is not None and isinstance(m, date) != (self.kind == "date") for m in marks):
            raise ValueError("a date column takes dates such as 2024-01-31, and others numbers")
        return self
