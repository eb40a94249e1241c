"""When a policy runs unattended, and who hears how it went. None of this shapes a release."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import Field, field_validator, model_validator

from hideflow.policy.section import Section

SETTLE_SECONDS = 30.0
Ending = Literal["published", "draft", "unchanged", "blocked", "failed"]


class Schedule(Section):
    cron: str
    timezone: str = "UTC"

    @field_validator("cron")
    @classmethod
    def _comes_round(cls, cron: str) -> str:
        advice = 'use five fields (minute, hour, day, month, weekday), such as "0 6 * * MON"'
        # Prefect's parser reads a sixth field differently, and lacks "LW" and "5L".
        if len(cron.split()) != 5 or re.search(r"LW|\dL", cron.upper()):
            raise ValueError(advice)
        try:
            next(CronSim(cron, datetime.now()))
        except (CronSimError, StopIteration) as error:
            raise ValueError(
                f"{str(error).lower() or 'it never comes round'}, so {advice}"
            ) from None
        return cron

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, timezone: str) -> str:
        try:
            ZoneInfo(timezone)
        except (LookupError, ValueError, OSError):
            raise ValueError('use an IANA time zone, such as "Europe/Paris" or "UTC"') from None
        return timezone


class Trigger(Section):
    path: Path | None = None
    event: str | None = None
    settle_seconds: Annotated[float, Field(ge=1)] = SETTLE_SECONDS

    @field_validator("event")
    @classmethod
    def _cannot_come_from_a_run(cls, event: str) -> str:
        if not re.fullmatch(r"(?!prefect\.)\w[\w.-]*", event):
            raise ValueError(
                'name one event of your own, such as "census.updated": '
                "with a wildcard or one of Prefect's events, each run could trigger the next"
            )
        return event

    @model_validator(mode="after")
    def _has_a_cause(self) -> Self:
        if self.path is None and self.event is None:
            raise ValueError('set path, event or both, such as path = "incoming"')
        return self


class Notify(Section):
    webhook_env: str
    on: list[Ending] = Field(default=["draft", "blocked", "failed"])

    @field_validator("webhook_env")
    @classmethod
    def _names_a_variable(cls, name: str) -> str:
        if not name.isidentifier():
            raise ValueError(
                "a webhook's URL is a secret, so name the environment variable that holds it, "
                'such as "HIDEFLOW_WEBHOOK"'
            )
        return name
