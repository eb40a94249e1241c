"""The file that marks a folder as a workspace, and holds what it must remember."""

import json
from pathlib import Path
from typing import Any

from hideflow.errors import InputError
from hideflow.workspace import durable

FORMAT = 1


class Settings:
    def __init__(self, root: Path) -> None:
        self.file = root / "hideflow-workspace.json"

    def get(self, name: str) -> Any:
        return self._read().get(name)

    def set(self, name: str, value: object) -> None:
        content = self._read() if self.file.exists() else {}
        durable.write(self.file, json.dumps(content | {name: value}).encode())

    def _read(self) -> dict[str, Any]:
        try:
            content: dict[str, Any] = json.loads(self.file.read_bytes())
            newer = content["format"] > FORMAT
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{self.file} is damaged. Restore it from a backup.") from None
        if newer:
            raise InputError(
                f"A newer hideflow made {self.file.parent}. Upgrade hideflow to open it."
            )
        return content
