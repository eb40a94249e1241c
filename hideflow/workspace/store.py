"""Immutable files, named by their content."""

import hashlib
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from hideflow.workspace import durable

SNAPSHOT_SUFFIX = ".snapshot"  # Parquet, named apart so that pruning can find it


class Ref(BaseModel):
    """What stages hand to each other in place of data."""

    model_config = ConfigDict(frozen=True)

    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    suffix: Annotated[str, Field(pattern=r"^(\.\w+)?$")] = ""


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put_file(self, file: Path) -> Ref:
        """Store a copy of the file, under the same suffix."""
        return self._put(Ref(sha256=file_sha256(file), suffix=file.suffix), file)

    def move_in(self, file: Path) -> Ref:
        """As `put_file`, with no copy, for a scratch file of the same workspace."""
        ref = Ref(sha256=file_sha256(file), suffix=file.suffix)
        if not self.is_intact(ref):
            file.chmod(0o400)
            durable.move(file, self.path(ref))
        return ref

    def put_bytes(self, content: bytes, suffix: str = "") -> Ref:
        return self._put(Ref(sha256=hashlib.sha256(content).hexdigest(), suffix=suffix), content)

    def path(self, ref: Ref) -> Path:
        return self.folder / f"{ref.sha256}{ref.suffix}"

    def is_intact(self, ref: Ref) -> bool:
        return self.path(ref).is_file() and file_sha256(self.path(ref)) == ref.sha256

    def _put(self, ref: Ref, content: Path | bytes) -> Ref:
        if not self.is_intact(ref):
            durable.write(self.path(ref), content, mode=0o400)
        return ref


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
