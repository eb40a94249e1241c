"""What an audit finds. It holds figures and column names, and no cell."""

from typing import Literal

from pydantic import BaseModel

from hideflow.guarantee import Check, Exhibit

RARE_ROWS = 20
LEAST_PEOPLE = 20  # in a group that is described, and with a value that is named
ODDS_FACTOR = 3
Scope = Literal["all", "new"]


class Interval(BaseModel):
    value: float
    low: float
    high: float


class Score(BaseModel):
    """`bits` is the log loss saved, against the prior or against what was already known."""

    bits: Interval
    share: Interval
    auc: Interval  # each value against the rest, weighted by how common it is
    accuracy: Interval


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


class Group(BaseModel):
    """The people who truly have one category or bin."""

    column: str
    code: int
    people: int
    # The mean chance that is given to their true secret: with no data, the original, the release.
    guessing: float
    before: float
    after: float
    share: Interval  # of the secret, learned from the release


class Exposed(BaseModel):
    """The groups that stay most exposed. They tell of the secrets, so no run's record has them."""

    secret: str
    attacker: str
    groups: list[Group]
    # The share of rows for which the odds on the true secret rise by ODDS_FACTOR or more.
    raised_before: float
    raised: float


class Recovery(BaseModel):
    """One attacker's result. The bounds are proved, for a spectral filter on complete data."""

    attacker: str
    error: Interval
    k: int | None = None
    lower_bound: float | None = None  # binds only estimates of rank k
    upper_bound: float | None = None


class Reconstruction(BaseModel):
    basis: Literal["measured"] = "measured"
    attackers: list[Recovery]
    noise_known: bool
    noise_level: float  # its standard deviation in standard units, as given or as estimated
    columns: dict[str, float]  # the strongest attacker's error in each column that varies

    @property
    def strongest(self) -> Recovery:
        return min(self.attackers, key=lambda found: found.error.value)

    @property
    def error(self) -> Interval:
        """The least of each limit over all attackers, which is what a gate must read."""
        errors = [found.error for found in self.attackers]
        low, high = min(e.low for e in errors), min(e.high for e in errors)
        return Interval(value=self.strongest.error.value, low=low, high=high)


class Groups(BaseModel):
    """Rows that agree in every released column, with missing counted as a value."""

    smallest: int
    typical: int  # the size of the median row's group
    isolated: float  # the share of people with a row that no other person's equals


class Singling(BaseModel):
    released: Groups
    original: Groups
    linked: Interval  # how often the nearest released row is the person's own; ties are split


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
