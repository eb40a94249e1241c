"""The steward's record of a run. It holds figures and column names, and no cell."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from hideflow.attacks.results import Audit
from hideflow.gate import Decision
from hideflow.guarantee import Guarantee
from hideflow.ledger.intake import Intake
from hideflow.mechanisms.regime import Regime
from hideflow.policy.budget import Budget
from hideflow.validation import Validation


class Result(BaseModel):
    regime: Regime | None
    guarantee: Guarantee
    audit: Audit
    decisions: list[Decision]


class Record(BaseModel):
    format: Literal[1] = 1
    created: datetime
    name: str
    budget: Budget
    source_sha256: str
    validation: Validation
    intake: Intake = Intake()
    rows: int  # in the release, which may leave some of the source's out
    result: Result | None = None
    obstacle: str | None = None  # why it may not be published
