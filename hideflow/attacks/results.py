"""What an audit finds. It holds figures and column names, and no cell."""

from typing import Literal

from pydantic import BaseModel

from hideflow.attacks.groups import Exposed
from hideflow.attacks.reconstruction import Reconstruction
from hideflow.attacks.scores import Score
from hideflow.attacks.singling import Singling
from hideflow.guarantee import Check, Exhibit

RARE_ROWS = 20
Scope = Literal["all", "new"]


class ColumnCost(BaseModel):
    column: str
    changed: float  # the share of cells that went to another category or bin
    histogram_shift: float  # total variation
    bins: int | None
    binning_error: float | None  # mean distance from a value to its bin's, over the column's range


class Cost(BaseModel):
    distortion: float
    cells_changed: float
    rows_changed: float
    columns: list[ColumnCost]


class Finding(BaseModel):
    """One attacker against one secret."""

    attacker: str
    secret: str
    rows: Scope
    known: list[str]
    gated: bool
    released: Score
    unprotected: Score
    from_known: Score | None


class Prior(BaseModel):
    secret: str
    accuracy: float  # of always guessing the commonest value
    binned: bool  # so the guarantee is about its bins alone
    values: int
    rare_values: int  # those with too few rows for any attacker's success to be measured
    rare_rows: int


class Audit(BaseModel):
    basis: Literal["measured"] = "measured"
    priors: list[Prior] = []
    findings: list[Finding] = []
    cost: Cost
    reconstruction: Reconstruction | None = None
    singling: Singling | None = None
    exposed: list[Exposed] = []
    checks: list[Check] = []
    exhibits: list[Exhibit] = []

    def strangers(self, secret: str) -> list[Finding]:
        """The attackers who know nothing else about the person."""
        return [
            found
            for found in self.findings
            if (found.secret, found.rows, found.known) == (secret, "all", [])
        ]
