"""Telling when files have changed, and when they are completely written.

This polls, because change notifications miss network file systems and replaced folders.
"""

import os
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from hideflow.policy.location import SQLITE_SUFFIXES, UNFINISHED_SUFFIXES, is_pattern, parts_of

Listing = dict[Path, tuple[int, ...]]


class Watch:
    """A file, a pattern's files or those under a folder. Any there at the start count as new."""

    def __init__(self, path: Path | None, settle_seconds: float, workspace: Path) -> None:
        self._path, self._settle_seconds, self._workspace = path, settle_seconds, workspace
        self._files: Listing = {}
        self._handled: Listing = {}
        self.changed_at = float("-inf")

    def look(self, now: float) -> None:
        files: Listing = {}
        for file in self._candidates():
            with suppress(OSError):
                found = file.stat()
                marks = (found.st_ino, found.st_size, found.st_mtime_ns)
                if not _is_sqlite(file):
                    files[file] = (*marks, found.st_ctime_ns)
                elif found.st_size and not file.name.endswith("-shm"):  # Reading changes the rest.
                    files[file] = marks
        if files != self._files:
            self._files, self.changed_at = files, now

    def is_settled(self, now: float) -> bool:
        # A program keeps its database open for writing, and a reader sees only whole commits.
        plain = {file for file in self._files if not _is_sqlite(file)}
        return now - self.changed_at >= self._settle_seconds and not _has_writer(plain)

    def has_news(self) -> bool:
        """Whether a file is new or changed since `acknowledge`. A deletion is not news."""
        return not self._files.items() <= self._handled.items()

    def acknowledge(self) -> None:
        self._handled = self._files

    def _candidates(self) -> Iterator[Path]:
        if self._path is None:
            return
        if is_pattern(self._path):
            yield from (Path(os.path.realpath(part)) for part in parts_of(self._path))
            return
        root = Path(os.path.realpath(self._path))
        if not os.path.isdir(root):  # noqa: PTH112 (Path.is_dir raises when access is denied)
            yield root
            if _is_sqlite(root):
                yield Path(f"{root}-wal")  # where commits may go first
        for folder, folders, names in os.walk(root):
            folders[:] = [
                name
                for name in folders
                if _is_final(name) and Path(folder, name) != self._workspace
            ]
            yield from (Path(folder, name) for name in names if _is_final(name))


def _is_final(name: str) -> bool:
    return not name.startswith(".") and not name.lower().endswith(UNFINISHED_SUFFIXES)


def _is_sqlite(file: Path) -> bool:
    """A database, or a file that SQLite keeps beside one."""
    return file.suffix.lower().partition("-")[0] in SQLITE_SUFFIXES


def _has_writer(files: Collection[Path]) -> bool:
    """Catches a writer that has stalled. Only Linux shows them, and only this user's."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            for descriptor in (process / "fd").iterdir():
                with suppress(OSError):
                    if descriptor.readlink() in files and descriptor.lstat().st_mode & stat.S_IWUSR:
                        return True
    return False
