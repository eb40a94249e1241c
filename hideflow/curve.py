"""The trade-off between what a release tells and what it changes."""

from pydantic import BaseModel

from hideflow.guarantee import Basis


class Point(BaseModel):
    distortion: float
    exposure: float
    label: str = ""


class Series(BaseModel):
    name: str
    basis: Basis
    points: list[Point]


class Curve(BaseModel):
    """The mechanism's own series comes first, and what it is compared with after it."""

    exposure: str  # what that axis shows, in a steward's words
    figure: str  # the release's own exposure: "leakage", or the name of one of its claims
    series: list[Series]
