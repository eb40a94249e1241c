"""Which of the paper's problems fits what the steward knows."""

from typing import Literal

import pyarrow as pa
from pydantic import BaseModel

from hideflow.errors import InputError
from hideflow.policy.protection import Protection


class Regime(BaseModel):
    name: Literal["joint", "marginal", "none"]
    reason: str


def choose_regime(protection: Protection, cells: pa.Table) -> Regime | None:
    """Only the mapping mechanism has regimes."""
    if protection.mechanism != "mapping":
        return None
    if not protection.private or not set(protection.private) <= set(cells.column_names):
        raise InputError("The table must hold the private columns.")
    if protection.knowledge != "auto":
        return Regime(name=protection.knowledge, reason="The policy asks for it.")
    rows = cells.num_rows
    reason = f"The private columns are in the table, and {rows:,} rows let P(S, X) be estimated."
    return Regime(name="joint", reason=reason)
