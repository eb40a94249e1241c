"""Who may be given a policy's releases. None of this shapes a release."""

from datetime import date
from typing import Annotated

from pydantic import Field, field_validator

from hideflow.policy.section import Section


class Recipient(Section):
    purpose: str
    expires: date  # the last day of deliveries, in UTC
    columns: Annotated[list[str], Field(min_length=1)] | None = None

    @field_validator("purpose")
    @classmethod
    def _says_something(cls, purpose: str) -> str:
        if not purpose.strip():
            raise ValueError("say what the recipient may use the data for")
        return purpose

    @field_validator("expires", mode="before")
    @classmethod
    def _is_not_a_number(cls, expires: object) -> object:
        if isinstance(expires, int | float):
            raise ValueError("use a date, such as 2030-12-31")
        return expires
