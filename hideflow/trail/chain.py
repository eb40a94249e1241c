"""A workspace's trail: one sealed file an entry, so that an entry appears whole or not at all.

Appending an entry is what commits its effects. `settle` then carries them out, and does so again
after a crash, before anything else is appended.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import ValidationError

from hideflow.errors import HideflowError, InputError
from hideflow.progress import progress
from hideflow.trail.checkpoint import Checkpoint, manifest_sha256, stamp
from hideflow.trail.entry import FORMAT, Artifact, Entry, Outline, now
from hideflow.workspace import Release, Workspace, durable
from hideflow.workspace.releases import MANIFEST_FILE
from hideflow.workspace.seal import is_signed, public_key, seal, signer
from hideflow.workspace.store import file_sha256

Form = TypeVar("Form", bound=Outline)
_NAME = "{:08d}.json"
_START_BYTES = 1024


class Trail:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.folder = workspace.root / "trail"
        # The entry of the run in progress, for the next run to append if this one is killed.
        self.running = workspace.root / "running.json"
        # Files, named by digest, that replace others once their entry is appended.
        self.incoming = workspace.root / "incoming"

    def numbers(self) -> list[int]:
        names = os.listdir(self.folder) if self.folder.is_dir() else []  # noqa: PTH208 (faster)
        return sorted(int(n[:-5]) for n in names if n.endswith(".json") and n[:-5].isdecimal())

    def file(self, number: int) -> Path:
        return self.folder / _NAME.format(number)

    def read(self, number: int, size: int = -1) -> bytes:
        # Building a Path or a buffer costs more than the reading.
        with open(f"{self.folder}/{_NAME.format(number)}", "rb", 0) as file:  # noqa: PTH123
            return file.read(size)

    def sealed(self) -> Iterator[tuple[int, bytes]]:
        return ((number, self.read(number)) for number in self.numbers())

    def entry(self, number: int) -> Entry:
        if entry := unsealed(self.read(number), Entry):
            return entry
        raise HideflowError(
            f"Entry {number} of the trail is damaged. Restore {self.file(number)} from a backup, "
            "then run `hideflow verify`."
        )

    def head(self) -> Entry | None:
        return self.entry(numbers[-1]) if (numbers := self.numbers()) else None

    def checkpoint(self, number: int) -> Checkpoint:
        return Checkpoint.of(number, self.read(number))

    def mentioning(self, text: str, after: int = 0) -> Iterator[Entry]:
        """The entries that hold this JSON string, newest first."""
        needle = _quoted(text)
        for number in reversed(self.numbers()):
            if number > after and needle in self.read(number):
                yield self.entry(number)

    def having(self, field: Literal["kind", "release"], value: str) -> Iterator[Entry]:
        """Newest first. These fields come early, so the start of an entry mostly tells."""
        needle = b'"%s":%s' % (field.encode(), _quoted(value))
        for number in reversed(self.numbers()):
            start = self.read(number, _START_BYTES)
            if needle in (start if b'"reason":' in start else self.read(number)):
                entry = self.entry(number)
                if getattr(entry, field) == value:
                    yield entry

    def find(self, label: str) -> Entry:
        """The entry of this number, or the one that made this release or draft."""
        if label.isdecimal() and self.file(int(label)).exists():
            return self.entry(int(label))
        for entry in self.having("release", label):
            if entry.kind in ("published", "draft"):
                return entry
        raise InputError(f"The trail has no entry or release {label!r}. See `hideflow log`.")

    def removal(self, artifact: Artifact) -> Entry | None:
        """The entry that deleted this artifact, unless a later one brought it back."""
        for entry in self.mentioning(artifact.path or artifact.sha256):
            for listed, answer in ((entry.artifacts, None), (entry.removed, entry)):
                if any((a.path, a.sha256) == (artifact.path, artifact.sha256) for a in listed):
                    return answer
        return None

    def artifact(self, name: str, file: Path, *parents: str, at: Path | None = None) -> Artifact:
        """Describe a file that the workspace keeps, or will keep `at` another path."""
        path = (at or file).relative_to(self.workspace.root).as_posix()
        return Artifact(name=name, sha256=digest(file), path=path, parents=list(parents))

    def replacement(self, name: str, file: Path, content: bytes) -> Artifact:
        """Describe what the file will hold from the moment that its entry is appended."""
        durable.write(waiting := self.incoming / hashlib.sha256(content).hexdigest(), content)
        return self.artifact(name, waiting, at=file)

    def key_in_force(self) -> str | None:
        if head := self.head():
            return head.next_key or head.key
        return self.workspace.keys.first_signer

    def signing_key(self) -> bytes:
        return self.workspace.keys.signing(self.key_in_force())

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Hold the workspace's lock. Not reentrant."""
        with self.workspace.lock(
            lambda: progress.info("Waiting for another run in this workspace")
        ):
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the lock, with whatever an earlier process left undone now done."""
        with self.waiting():
            self.signing_key()
            if head := self.head():
                self.settle(head)
            if self.running.exists():
                killed = Entry.model_validate_json(self.running.read_bytes())
                if not self.file(killed.number).exists():
                    self.append(killed)
                self.running.unlink()
            yield

    def append(self, entry: Entry) -> Entry:
        """Sign the entry, then publish its release and delete what it removes. Use in `writing`."""
        secret, last = self.signing_key(), max(self.numbers(), default=0)
        entry.number, entry.key, entry.time = last + 1, public_key(secret), now()
        entry.previous = self.checkpoint(last).sha256 if last else None
        durable.write(self.file(last + 1), seal(entry.model_dump_json().encode() + b"\n", secret))
        self.settle(entry)
        return entry

    def settle(self, entry: Entry) -> None:
        for artifact in entry.artifacts:
            if artifact.path and _holds(self.incoming / artifact.sha256, artifact):
                durable.move(self.incoming / artifact.sha256, self.workspace.root / artifact.path)
        kept = {artifact.path for artifact in entry.artifacts}
        for artifact in entry.removed:
            file = self.workspace.root / str(artifact.path)
            if artifact.path and artifact.path not in kept and _holds(file, artifact):
                durable.remove(file)
        if entry.kind == "retention":
            self.workspace.settings.set("retention_days", entry.details["days"])
        if entry.next_key:
            self.workspace.keys.retire(entry.key)
        if release := self.pending(entry):
            self._reveal(entry, release)

    def pending(self, entry: Outline) -> Release | None:
        """The release that this entry commits, while it has yet to appear."""
        if entry.kind != "published" or entry.name is None:
            return None
        release = self.workspace.releases(entry.name).upcoming()
        return release if release.id == entry.release and release.staged.exists() else None

    def location(self, artifact: Artifact, pending: Release | None) -> Path:
        file = self.workspace.root / str(artifact.path)
        return pending.staged / file.name if pending and file.parent == pending.folder else file

    def _reveal(self, entry: Entry, release: Release) -> None:
        homes = (release.folder, release.steward_folder)
        own = [a for a in entry.artifacts if (self.workspace.root / str(a.path)).parent in homes]
        if not all(_holds(self.location(artifact, release), artifact) for artifact in own):
            reason = f"The files of entry {entry.number} were damaged before they could appear."
            given_up = {"name": entry.name, "release": entry.release, "reason": reason}
            self.append(Entry.model_validate({"kind": "abandoned", "removed": own} | given_up))
            return
        manifest = release.staged / MANIFEST_FILE
        content, checkpoint = json.loads(manifest.read_bytes()), self.checkpoint(entry.number)
        durable.write(manifest, stamp(content, checkpoint, self.signing_key(), 2), mode=0o644)
        release.reveal()


def unsealed(sealed: bytes, form: type[Form]) -> Form | None:
    """None if the key that it names did not sign it, or it is no entry."""
    try:
        entry = form.model_validate_json(sealed)
        version = entry.format if is_signed(sealed, entry.key) else None
    except ValidationError:
        entry, version = None, json.loads(sealed).get("format") if signer(sealed) else None
    if isinstance(version, int) and version > FORMAT:
        raise InputError("A newer hideflow wrote this trail. Upgrade hideflow to read it.")
    return entry if version else None


def _quoted(text: str) -> bytes:
    return json.dumps(text, ensure_ascii=False).encode(errors="replace")


def digest(file: Path) -> str:
    return manifest_sha256(file) if file.name == MANIFEST_FILE else file_sha256(file)


def _holds(file: Path, artifact: Artifact) -> bool:
    return file.is_file() and digest(file) == artifact.sha256
