"""The `[read]` section: how the source is written."""

from typing import Annotated

from pydantic import Field, field_validator

from hideflow.policy.section import Section


class ReadOptions(Section):
    delimiter: str | None = None
    encoding: str = "utf-8"
    missing: list[Annotated[str, Field(coerce_numbers_to_str=True)]] = Field(default_factory=list)

    @field_validator("delimiter")
    @classmethod
    def _is_one_character(cls, delimiter: str | None) -> str | None:
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise ValueError('use one character, such as ";" or "\\t"')
        return delimiter

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except LookupError:
            raise ValueError('use a known encoding, such as "utf-16" or "windows-1252"') from None
        return encoding
