"""Where a run's policy and source are. The steward keeps this, and auditors do not see it."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from hideflow.policy.location import located
from hideflow.workspace import Workspace

ORIGIN_FILE = "origin.json"


class Origin(BaseModel):
    """Paths beside the workspace are kept relative, so that a project can be moved or copied."""

    format: Literal[1] = 1
    policy: Path
    source: Path

    @classmethod
    def of(cls, workspace: Workspace, policy: Path, source: Path) -> Self:
        def portable(file: Path) -> Path:
            project = workspace.root.parent
            return file.relative_to(project) if file.is_relative_to(project) else file

        return cls(policy=portable(policy.absolute()), source=portable(source))

    @classmethod
    def read(cls, workspace: Workspace, file: Path) -> Self:
        kept, project = cls.model_validate_json(file.read_bytes()), workspace.root.parent
        return cls(policy=project / kept.policy, source=located(kept.source, project))
