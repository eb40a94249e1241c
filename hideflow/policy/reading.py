"""The [read] section: what a file does not say about itself."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, field_validator, model_validator

from hideflow.policy.section import Section

LAST_HEADER_ROW = 1000
Markers = list[Annotated[str, Field(coerce_numbers_to_str=True)]]


class Spelling(Section):
    """How cells are written, in the whole file or in one column."""

    missing: Markers | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first", "year-first", "excel"] | None = None
    first_year: Annotated[int, Field(ge=1000, le=9900)] | None = None  # of two-digit years
    drop_times: bool | None = None


class Layout(Section):
    """Where in the file the cells are."""

    table: str | None = None  # of a database
    query: str | None = None
    sheet: Annotated[int, Field(ge=1, strict=True)] | str | None = None
    header: StrictBool | Annotated[int, Field(ge=1, le=LAST_HEADER_ROW, strict=True)] | None = None
    names: list[str] = []
    footer: Annotated[int, Field(ge=0, le=1000, strict=True)] | None = None
    labels: bool = True
    delimiter: str | None = None
    encoding: str | None = None

    @model_validator(mode="after")
    def _reads_one_thing(self) -> Self:
        if self.table is not None and self.query is not None:
            raise ValueError("set table or query, not both")
        return self

    @field_validator("delimiter")
    @classmethod
    def _is_one_character(cls, delimiter: str | None) -> str | None:
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise ValueError('use one character, such as ";" or "\\t"')
        return delimiter

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError('use a known encoding, such as "utf-16" or "windows-1252"') from None
        return encoding


class ReadOptions(Spelling, Layout):
    columns: dict[str, Spelling] = {}

    def spelling(self, column: str) -> Spelling:
        """The column's own keys replace the file's."""
        own = self.columns.get(column, Spelling())
        return self.model_copy(update={key: value for key, value in own if value is not None})
