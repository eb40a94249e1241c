"""The trade-off between what a release tells and what it changes."""

from pydantic import BaseModel

from hideflow.guarantee import Basis


class Point(BaseModel):
    distortion: float
    exposure: float
    label: str = ""
    budget: float | None = None  # what to write in the policy to get it, with room for the margin
    bound: float | None = None  # no mapping of this exposure distorts less


class Series(BaseModel):
    name: str
    basis: Basis
    points: list[Point]


class Curve(BaseModel):
    """The mechanism's own series comes first, and what it is compared with after it."""

    exposure: str  # what that axis shows, in a steward's words
    figure: str  # the release's own exposure: "leakage", or the name of one of its claims
    series: list[Series]
    budget: str = "leakage"  # the key under [budget] that the points' `budget` is for
    notes: list[str] = []  # how to read it, in whole sentences
