"""The steward's record of a run. It holds figures and column names, and no cell."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, field_validator

from hideflow.attacks.results import Audit
from hideflow.gate import Decision
from hideflow.guarantee import Guarantee
from hideflow.ledger.intake import Intake
from hideflow.mechanisms.regime import Regime
from hideflow.policy.budget import Budget
from hideflow.report.brief import brief
from hideflow.report.summary import summarize
from hideflow.validation import Validation


class Result(BaseModel):
    regime: Regime | None
    guarantee: Guarantee
    audit: Audit
    decisions: list[Decision]

    @field_validator("audit")
    @classmethod
    def _tells_of_no_group(cls, audit: Audit) -> Audit:
        return audit.model_copy(update={"exposed": []})


class Record(BaseModel):
    format: Literal[1] = 1
    created: datetime
    name: str
    budget: Budget
    source_sha256: str
    notes: list[str] = []  # on how the source was read
    validation: Validation
    intake: Intake = Intake()
    rows: int  # in the release, which may leave some of the source's out
    result: Result | None = None
    obstacle: str | None = None  # why it may not be published

    def summary(self) -> list[str]:
        """Every figure, for the trail and for `--json`."""
        if (result := self.result) is None:
            return self._around(None)
        return self._around(summarize(result.guarantee, result.audit, result.decisions))

    def brief(self) -> list[str]:
        """What a terminal shows."""
        if (result := self.result) is None:
            return self._around(None)
        return self._around(brief(result.guarantee, result.audit, result.decisions[-1]))

    def _around(self, figures: list[str] | None) -> list[str]:
        result, lines = self.result, [*self.intake.describe(), *self.notes]
        if result and (regime := result.regime):
            lines.append(f"Regime: {regime.name}. {regime.reason}")
        if figures:
            lines = [*lines, "", *figures] if lines else figures
        told = result.decisions[-1].reason if result else ""
        if untold := (self.obstacle or "").removeprefix(told).strip():
            lines = [*lines, "", untold] if lines else [untold]
        return lines
