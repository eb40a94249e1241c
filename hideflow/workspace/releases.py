"""Numbered releases, which appear whole or not at all.

The recipient's folder is built inside the steward's, and one rename moves it out. So a release
counts as published once it has left there, even if someone later moves or deletes it.
"""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from hideflow.errors import HideflowError
from hideflow.workspace import durable

Files = Mapping[str, Path | bytes]
MANIFEST_FILE = "manifest.json"
SHEET_FILE = "datasheet.html"
_UNPUBLISHED = ".unpublished"


@dataclass(frozen=True)
class Release:
    id: str
    number: int
    folder: Path
    steward_folder: Path

    @property
    def manifest(self) -> Path:
        return self.folder / MANIFEST_FILE

    @property
    def sheet(self) -> Path:
        return self.folder / SHEET_FILE

    @property
    def staged(self) -> Path:
        """Where the recipient's folder waits for its entry in the trail."""
        return self.steward_folder / _UNPUBLISHED

    def reveal(self) -> None:
        durable.move(self.staged, self.folder)

    def data(self, suffix: str) -> Path:
        return self.folder / f"{self.id}{suffix}"


class Releases:
    """The releases of one policy. Hold the workspace's lock from `upcoming` to `reveal`."""

    def __init__(self, root: Path, name: str) -> None:
        self._name = name
        self._recipient = root / "releases" / name
        self._steward = root / "steward" / name

    def published(self) -> list[Release]:
        """Oldest first."""
        folders = [*self._recipient.glob("*"), *self._steward.glob("*")]
        numbers = {
            int(folder.name)
            for folder in folders
            if folder.name.isdecimal() and not (folder / _UNPUBLISHED).exists()
        }
        return [self._release(number) for number in sorted(numbers)]

    def has_draft(self) -> bool:
        """One that was not rejected."""
        return any(self._steward.glob("draft-*/draft.*"))

    def upcoming(self) -> Release:
        """The id and paths that the next release will have."""
        return self._release(max((release.number for release in self.published()), default=0) + 1)

    def stage(
        self,
        release: Release,
        data: Path,
        manifest: bytes,
        steward_files: Files,
        sheet: bytes | None = None,
    ) -> None:
        """Put every file on the disk, where no recipient looks."""
        if release != self.upcoming():
            raise HideflowError(f"{release.id} is not the next release. Run the policy again.")
        building = self._steward / ".building"
        # Only a run that died leaves these. Renaming first keeps a half-removed one unnumbered.
        shutil.rmtree(building, ignore_errors=True)
        if release.steward_folder.exists():
            durable.move(release.steward_folder, building)
            shutil.rmtree(building)
        _write_all(building, steward_files)
        recipient_files: Files = {
            release.data(data.suffix).name: data,
            release.manifest.name: manifest,
            **({SHEET_FILE: sheet} if sheet else {}),
        }
        _write_all(building / _UNPUBLISHED, recipient_files, mode=0o644)
        durable.move(building, release.steward_folder)

    def keep(self, status: str, steward_files: Files) -> Path:
        """Keep the files of a run that published nothing, and return their folder."""
        folder = self._steward / f"{status}-{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}"
        _write_all(folder, steward_files)
        return folder

    def _release(self, number: int) -> Release:
        label = f"{number:04d}"
        return Release(
            f"{self._name}-{label}", number, self._recipient / label, self._steward / label
        )


def _write_all(folder: Path, files: Files, mode: int = 0o600) -> None:
    for name, content in files.items():
        durable.write(folder / name, content, mode)
