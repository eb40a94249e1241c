"""The private folder that holds a steward's key, stored files and releases."""

import json
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from hideflow.errors import InputError
from hideflow.workspace import durable
from hideflow.workspace.releases import Release, Releases
from hideflow.workspace.store import Store

FORMAT = 1
KEY_BYTES = 32


class Workspace:
    """Opens the workspace, and makes it if the folder is absent or empty."""

    def __init__(self, folder: Path | str | None = None) -> None:
        chosen = folder or os.environ.get("HIDEFLOW_WORKSPACE") or ".hideflow"
        self.root = Path(chosen).expanduser().resolve()
        self.store = Store(self.root / "store")
        self.cache = self.root / "cache"
        self.prefect_home = self.root / "prefect"
        self._scratch = self.root / "scratch"
        self._key_file = self.root / "keys" / "noise.json"
        try:
            with durable.locked(self.root):
                self._set_up()
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(
                f"{self.root} cannot be a workspace ({error.strerror}). "
                "Give --workspace a folder that you own."
            ) from None

    def noise_key(self) -> bytes:
        with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
            key = bytes.fromhex(json.loads(self._key_file.read_bytes())["key"])
            if len(key) == KEY_BYTES:
                return key
        raise InputError(
            f"The noise key {self._key_file} is missing or damaged. Restore it from a backup: "
            "a new key would draw the same records again, and recipients could combine the draws."
        )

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
            yield

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder for use under `lock`, so that cells stay out of the shared one."""
        with TemporaryDirectory(dir=durable.make_folder(self._scratch)) as folder:
            yield Path(folder)

    def _set_up(self) -> None:
        marker = self.root / "hideflow-workspace.json"
        if marker.exists():
            _check_format(marker)
        elif any(not file.name.startswith(durable.PARTIAL_PREFIX) for file in self.root.iterdir()):
            raise InputError(
                f"{self.root} holds other files and is not a workspace. "
                "Give --workspace a new or empty folder."
            )
        else:
            durable.write(marker, json.dumps({"format": FORMAT}).encode())
        self.root.chmod(0o700)
        if not (self.root / ".gitignore").exists():
            durable.write(self.root / ".gitignore", b"*\n")
        used = any((self.root / name).exists() for name in ("store", "releases", "steward"))
        if not used and not self._key_file.exists():
            key = {"format": FORMAT, "key": secrets.token_hex(KEY_BYTES)}
            durable.write(self._key_file, json.dumps(key).encode())
        self.noise_key()


def _check_format(marker: Path) -> None:
    try:
        newer = json.loads(marker.read_bytes())["format"] > FORMAT
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{marker} is damaged. Restore it from a backup.") from None
    if newer:
        raise InputError(f"A newer hideflow made {marker.parent}. Upgrade hideflow to open it.")
