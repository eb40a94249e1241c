"""The steward's record of a run. It holds figures and column names, and no cell."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from hideflow.attacks.audit import Audit
from hideflow.gate import Decision
from hideflow.mechanisms.guarantee import Guarantee
from hideflow.mechanisms.regime import Regime
from hideflow.policy.protection import Budget
from hideflow.validation import Validation


class Origin(BaseModel):
    """What a run was made from, in enough detail to tell whether another shares its records."""

    name: str
    inputs_sha256: str  # of the cells read and of every setting that shapes the release
    id: str | None
    private: list[str]
    released: list[str]
    budget: Budget


class Result(BaseModel):
    regime: Regime
    guarantee: Guarantee
    audit: Audit
    decisions: list[Decision]


class Record(BaseModel):
    format: Literal[1] = 1
    created: datetime
    source_sha256: str
    origin: Origin
    validation: Validation
    result: Result | None = None
    obstacle: str | None = None  # why it may not be published
