"""The groups that stay most exposed. They tell of the secrets, so no run's record keeps them."""

from pydantic import BaseModel

from hideflow.attacks.scores import Interval

LEAST_PEOPLE = 20  # in a group that is described, and with a value that is named
ODDS_FACTOR = 3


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
    secret: str
    attacker: str
    groups: list[Group]
    # The share of rows for which the odds on the true secret rise by ODDS_FACTOR or more.
    raised_before: float
    raised: float
