"""What a mechanism claims and an audit finds. None of it may hold a cell value."""

from typing import Literal

from pydantic import BaseModel, JsonValue

# For any distribution; exactly, for the estimated one; by an attacker or on the file.
Basis = Literal["proved", "computed", "measured"]
Verdict = Literal["pass", "fail", "inconclusive"]

LIMITS = (
    "The budget bounds what the released columns together tell, on average, someone who knows "
    "nothing else about a person. Someone who knows some columns can gain more. A release cannot "
    "take back what a person's true values already tell, and it is not anonymization: most "
    "released rows are real rows. The figures rest on an estimate of the distribution, and an "
    "audit can refute a budget but not prove it."
)


class Leakage(BaseModel):
    """About one private column, or about their combination. A share is bits over entropy_bits."""

    secret: str
    entropy_bits: float
    unprotected_bits: float
    floor_bits: float  # what the kept columns leak
    bits: float
    share: float
    share_with_margin: float  # allowing for error in the estimate


class Claim(BaseModel):
    name: str  # a key for programs, such as "correlation"
    value: float
    basis: Basis
    text: str  # a whole sentence for the steward, with the figure in it


class Check(BaseModel):
    """A gate on the file that ships. One that does not pass stops the release."""

    name: str
    verdict: Verdict
    reason: str
    covers: list[Literal["leakage", "correlation"]] = []  # budgets that no attacker could test
    tighten: float | None = None  # what to scale `Aim.allowance` by, if another try can help
    overlooked: bool = False  # it found the leak that the plan missed, so the budget can stand


class Exhibit(BaseModel):
    """A section of the steward's report."""

    title: str
    basis: Basis
    text: list[str] = []
    header: list[str] = []
    rows: list[list[str]] = []


class Guarantee(BaseModel):
    """The single figures are those of the secret with the largest share, where they apply."""

    basis: Basis = "computed"
    leakage: float | None = None
    leakage_bits: float | None = None
    # No mapping of this distortion keeps every secret's share below this.
    lower_bound_bits: float | None = None
    unprotected_bits: float | None = None
    distortion: float | None = None  # expected; the audit measures the file's
    distortion_bound: float | None = None  # no mapping of this leakage distorts less
    secrets: list[Leakage] = []
    claims: list[Claim] = []
    # The recipient sees these three.
    limits: str = LIMITS
    method: list[str] = []  # what was done to the table, and which analyses it biases
    disclosed: dict[str, JsonValue] = {}  # further figures for the manifest
