"""What a mechanism claims. Every figure is computed, exactly, for the estimated distribution."""

from typing import Literal

from pydantic import BaseModel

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


class Guarantee(BaseModel):
    """The single figures are those of the secret with the largest share."""

    basis: Literal["computed"] = "computed"
    leakage: float
    leakage_bits: float
    lower_bound_bits: float  # no mapping of this distortion keeps every secret's share below this
    unprotected_bits: float
    distortion: float  # expected; the audit measures the file's
    distortion_bound: float  # no mapping of this leakage distorts less
    secrets: list[Leakage]
    limits: str = LIMITS
