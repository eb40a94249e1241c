"""How a run or an approval ended."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

Status = Literal["published", "draft", "unchanged", "blocked"]


class RunResult(BaseModel):
    """What `run --json` and `approve --json` print."""

    status: Status
    id: str | None = None
    release: Path | None = None
    manifest: Path | None = None
    report: Path
    rows: int
    regime: str | None = None
    leakage: float | None = None
    leakage_bits: float | None = None
    lower_bound_bits: float | None = None
    unprotected_bits: float | None = None
    distortion: float | None = None
    audit: Literal["pass", "fail", "inconclusive"] | None = None
    reason: str | None = None
    summary: list[str]
    brief: list[str] = Field(exclude=True)  # what a terminal shows in its place
    next: list[str] = []  # what to type next
    entry: int | None = None
    cached: list[str] = []


def figures(result: Mapping[str, Any]) -> dict[str, Any]:
    """From a record's result, as the trail's details hold it."""
    return {
        **result["guarantee"],
        "regime": result["regime"] and result["regime"]["name"],
        "distortion": result["audit"]["cost"]["distortion"],
        "audit": result["decisions"][-1]["verdict"],
    }
