"""What the trail records. An entry holds names, figures and digests, and no cell."""

import getpass
import os
import socket
from datetime import UTC, datetime
from typing import Annotated, Any
from uuid import UUID, uuid4

from pydantic import AwareDatetime, BaseModel, Field

FORMAT = 1
RUN_KINDS = ("published", "draft", "unchanged", "blocked", "failed")


def now() -> datetime:
    return datetime.now(UTC)


def actor() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = str(os.getuid())
    return os.environ.get("HIDEFLOW_ACTOR") or f"{user}@{socket.gethostname()}"


class Artifact(BaseModel):
    name: str
    sha256: str
    # Within the workspace; None for the source and for files that are only cached.
    path: Annotated[str, Field(pattern=r"^\w[^/]*(/[^/.][^/]*)+$")] | None = None
    parents: list[str] = []


class Outline(BaseModel):
    """An entry without its bulk. Appending it fills in `number`, `previous`, `key` and `time`."""

    format: int = FORMAT
    number: int = 0
    previous: str | None = None  # the SHA-256 of the entry before
    key: str = ""  # the public key that signs this entry
    next_key: str | None = None  # the one that signs from the next entry on
    id: UUID = Field(default_factory=uuid4)
    started: AwareDatetime = Field(default_factory=now)
    time: AwareDatetime = Field(default_factory=now)
    actor: str = Field(default_factory=actor)
    kind: str
    name: str | None = None  # of the policy
    release: str | None = None
    reason: str | None = None
    artifacts: list[Artifact] = []
    removed: list[Artifact] = []  # files that this entry deletes


class Entry(Outline):
    versions: dict[str, str] = {}
    details: dict[str, Any] = {}

    def artifact(self, name: str) -> Artifact:
        return {artifact.name: artifact for artifact in self.artifacts}[name]

    def add(self, artifact: Artifact) -> None:
        """Record an artifact, in place of any of the same name."""
        self.artifacts = [*(a for a in self.artifacts if a.name != artifact.name), artifact]
