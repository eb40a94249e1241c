"""Which of the paper's problems fits what the steward knows."""

from typing import Literal

from pydantic import BaseModel

from hideflow.policy.protection import Protection


class Regime(BaseModel):
    name: Literal["joint"]
    reason: str


def choose_regime(protection: Protection, rows: int) -> Regime:
    if protection.knowledge == "joint":
        return Regime(name="joint", reason="The policy asks for it.")
    reason = f"The private columns are in the table, and {rows:,} rows let P(S, X) be estimated."
    return Regime(name="joint", reason=reason)
