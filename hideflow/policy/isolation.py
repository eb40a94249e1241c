"""The `[isolation]` section: limits on singling a person out."""

from typing import Annotated

from pydantic import Field

from hideflow.policy.section import Section, Share


class Isolation(Section):
    group: Annotated[int, Field(ge=1, strict=True)] = 1  # the least rows that share a tuple
    isolated: Share | None = None  # the most people whose released tuple nobody else has
    linked: Share | None = None  # the most rows whose nearest released row is their own
