"""The private folder that holds a steward's key, stored files and releases."""

import copy
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from hideflow.errors import InputError
from hideflow.workspace import durable
from hideflow.workspace.keys import Keys
from hideflow.workspace.releases import Release, Releases
from hideflow.workspace.settings import FORMAT, Settings
from hideflow.workspace.store import Store

DEFAULT = ".hideflow"


def chosen(folder: Path | str | None) -> Path | str | None:
    """The workspace that the user named, if any."""
    return folder or os.environ.get("HIDEFLOW_WORKSPACE")


def locate(folder: Path | str | None) -> Path:
    return Path(chosen(folder) or DEFAULT).expanduser().resolve()


def exists(folder: Path | str | None) -> bool:
    return Settings(locate(folder)).file.is_file()


class Workspace:
    """Opens the workspace, and makes it if the folder is absent or empty.

    With `reading` it must exist already, and no key is needed.
    """

    def __init__(self, folder: Path | str | None = None, *, reading: bool = False) -> None:
        self.root = locate(folder)
        self.store = Store(self.root / "store")
        self.cache = self.root / "cache"
        self.prefect_home = self.root / "prefect"
        self.settings = Settings(self.root)
        self.keys = Keys(self.root / "keys", self.settings)
        self._scratch = self.root / "scratch"
        if reading:
            if not exists(self.root):
                raise InputError(
                    f"There is no workspace at {self.root}. Run a policy, or give --workspace."
                )
            self.settings.get("format")
            return
        try:
            with durable.locked(self.root):
                self._set_up()
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(
                f"{self.root} cannot be a workspace ({error.strerror}). "
                "Give --workspace a folder that you own."
            ) from None

    def noise_key(self) -> bytes:
        return self.keys.noise()

    def releases(self, name: str) -> Releases:
        return Releases(self.root, name)

    def published(self) -> list[Release]:
        """Every policy's releases."""
        folders = [*self.root.glob("releases/*/"), *self.root.glob("steward/*/")]
        names = sorted({folder.name for folder in folders})
        return [release for name in names for release in self.releases(name).published()]

    @contextmanager
    def lock(self, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
        """Wait until no other run is at work, then clear what a killed run left. Not reentrant."""
        with durable.locked(self._scratch, on_wait):
            for leftover in self._scratch.iterdir():
                shutil.rmtree(leftover, ignore_errors=True)
            for partial in self.store.folder.glob(f"{durable.PARTIAL_PREFIX}*"):
                partial.unlink()  # Half a snapshot would outlive pruning.
            yield

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder for use under `lock`, so that cells stay out of the shared one."""
        with TemporaryDirectory(dir=durable.make_folder(self._scratch)) as folder:
            yield Path(folder)

    @contextmanager
    def with_empty_store(self) -> Iterator[Self]:
        """The same keys and releases, with a temporary store and cache. For use under `lock`."""
        with self.scratch() as folder:
            view = copy.copy(self)
            view.store, view.cache = Store(folder / "store"), folder / "cache"
            yield view

    def _set_up(self) -> None:
        if self.settings.file.exists():
            self.settings.get("format")
        elif any(not file.name.startswith(durable.PARTIAL_PREFIX) for file in self.root.iterdir()):
            raise InputError(
                f"{self.root} holds other files and is not a workspace. "
                "Give --workspace a new or empty folder."
            )
        else:
            self.settings.set("format", FORMAT)
        self.root.chmod(0o700)
        if not (self.root / ".gitignore").exists():
            durable.write(self.root / ".gitignore", b"*\n")
        self.keys.set_up(used=any((self.root / n).exists() for n in ("store", "steward", "trail")))
