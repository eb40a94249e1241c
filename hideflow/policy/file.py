"""A policy file: the protection, plus where the table comes from and how it leaves."""

import re
import shlex
import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from hideflow.errors import InputError
from hideflow.policy.location import Location, located
from hideflow.policy.parsing import parse
from hideflow.policy.protection import BASKET_COLUMN, Protection
from hideflow.policy.reading import ReadOptions
from hideflow.policy.recipients import Recipient
from hideflow.policy.serving import Notify, Schedule, Trigger
from hideflow.policy.syntax import advice
from hideflow.text import read_text

TABLE_ENDINGS = {".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".jsonl", ".sav", ".dta"}


class Policy(Protection):
    name: str
    source: Location
    rows: Literal["all", "new"] = "all"  # what the source holds
    format: Literal["csv", "parquet", "dat"] = "csv"
    read: ReadOptions = ReadOptions()
    # Excluded, so that they enter no cache key and no release's identity.
    schedule: Schedule | None = Field(default=None, exclude=True)
    trigger: Trigger | None = Field(default=None, exclude=True)
    notify: Notify | None = Field(default=None, exclude=True)
    approval: bool = Field(default=False, exclude=True, strict=True)
    recipients: dict[str, Recipient] = Field(default_factory=dict, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _keeps_baskets_in_lines(cls, settings: Any) -> Any:
        if isinstance(settings, dict) and settings.get("mechanism") == "rules":
            baskets = settings.get("public", [BASKET_COLUMN]) == [BASKET_COLUMN]
            if baskets and not settings.get("id") and not settings.get("keep"):
                return {"format": "dat"} | settings
        return settings

    @model_validator(mode="after")
    def _has_lines_for_baskets_alone(self) -> Self:
        if self.format == "dat" and (self.id or not self.has_baskets):
            raise ValueError('format = "dat" is for baskets with no id')
        return self

    @field_validator("name")
    @classmethod
    def _is_a_folder_name(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w-]{0,59}", name):
            raise ValueError("it names a folder, so use up to 60 letters, digits, _ and inner -")
        return name

    @field_validator("rows")
    @classmethod
    def _has_an_id(cls, rows: str, info: ValidationInfo) -> str:
        if rows == "new" and not info.data.get("id"):
            raise ValueError('"new" needs id = "COLUMN", to tell a new record from an edited one')
        return rows

    @field_validator("recipients")
    @classmethod
    def _are_folder_names(cls, recipients: dict[str, Recipient]) -> dict[str, Recipient]:
        return {cls._is_a_folder_name(name): terms for name, terms in recipients.items()}

    @model_validator(mode="after")
    def _offers_only_released_columns(self) -> Self:
        released = [*(self.identifiers if self.release_id else []), *self.public, *self.keep]
        for name, recipient in self.recipients.items():
            if others := [column for column in recipient.columns or [] if column not in released]:
                raise ValueError(
                    f"[recipients.{name}] lists {others[0]!r}, which is not released; "
                    f"choose among {', '.join(released)}"
                )
        return self


def load_policy(path: Path | str) -> Policy:
    """Read a TOML policy. The paths in it are taken from the policy's own folder."""
    path = Path(path)
    if TABLE_ENDINGS & {ending.lower() for ending in path.suffixes} and path.suffix != ".toml":
        raise InputError(
            f"{path} is a table, and this takes a policy. To write one for it, run: "
            f"hideflow init {shlex.quote(str(path))} --private COLUMN"
        )
    text = read_text(path)
    try:
        settings = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        fault = f"{path} is not a valid TOML policy: {error}. {advice(text, error)}"
        raise InputError(fault.rstrip()) from None
    policy = parse(Policy, settings)

    def locate(file: Path | None) -> Path | None:
        return file and located(file, path.parent)

    columns = {
        name: rule.model_copy(update={"hierarchy": locate(rule.hierarchy)})
        for name, rule in policy.columns.items()
    }
    paths: dict[str, object] = {"source": locate(policy.source), "columns": columns}
    if sample := policy.reference:
        paths["reference"] = sample.model_copy(update={"source": locate(sample.source)})
    if policy.trigger:
        paths["trigger"] = policy.trigger.model_copy(update={"path": locate(policy.trigger.path)})
    return policy.model_copy(update=paths)
