"""Checking a chain of entries, and the workspace, bundle or release that goes with it."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hideflow.errors import BlockedError, InputError
from hideflow.garbage import without_collection
from hideflow.trail.chain import Trail, digest, unsealed
from hideflow.trail.checkpoint import Checkpoint, heading, stamp
from hideflow.trail.entry import FORMAT, Artifact, Outline
from hideflow.workspace import durable
from hideflow.workspace.releases import MANIFEST_FILE
from hideflow.workspace.seal import signer
from hideflow.workspace.store import file_sha256


@dataclass
class Verdict:
    checked: str = ""
    checkpoint: str | None = None
    key: str | None = None
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class _Chain:
    """What a sequence of sealed entries shows by itself."""

    @without_collection()
    def __init__(self, sealed_entries: Iterable[tuple[int, bytes]]) -> None:
        self.verdict = Verdict()
        self.entries: list[Outline] = []
        self.checkpoints: dict[int, Checkpoint] = {}
        self.last = 0
        for number, sealed in sealed_entries:
            if number != self.last + 1:
                gap = f"Entries {self.last + 1} to {number - 1} are"
                self.fail(
                    f"{f'Entry {number - 1} is' if number == self.last + 2 else gap} missing."
                )
            self._add(number, sealed)
            self.last, self.checkpoints[number] = number, Checkpoint.of(number, sealed)
        self.verdict.checkpoint = str(self.checkpoints[self.last]) if self.last else None
        self.signers = {entry.key for entry in self.entries}

    def fail(self, problem: str) -> None:
        self.verdict.problems.append(problem)

    def hold_to(self, key: str | None, checkpoints: Iterable[Checkpoint], holder: str) -> None:
        """A key vouches for the entries before its own by their digests, and names its heir."""
        if key and self.entries and key not in self.signers:
            unused = " It is named, but has yet to sign: use the key before it."
            self.fail(f"No entry was signed by the key {key}.{unused * (key == self.verdict.key)}")
        for held in checkpoints:
            if held.number > self.last:
                self.fail(
                    f"The trail was cut off: it ends at entry {self.last}, but {holder} is of "
                    f"entry {held.number}."
                )
            elif self.checkpoints.get(held.number, held) != held:
                self.fail(f"Entry {held.number} does not match {holder}: the trail was rewritten.")

    def _add(self, number: int, sealed: bytes) -> None:
        if (entry := unsealed(sealed, Outline)) is None:
            edited = "was edited: its signature does not match"
            self.fail(
                f"Entry {number} {'is signed, but is not an entry' if signer(sealed) else edited}."
            )
            return
        if entry.number != number:
            self.fail(f"Entry {entry.number} was moved: it is in the place of entry {number}.")
            return
        if self.entries and self.entries[-1].number == number - 1:
            if entry.previous != self.checkpoints[number - 1].sha256:
                self.fail(f"Entry {number - 1} was replaced: entry {number} follows another.")
            if entry.key != self.verdict.key:
                self.fail(f"Entry {number} was signed by a key that the trail had not named.")
        self.entries.append(entry)
        self.verdict.key = entry.next_key or entry.key


def verify_workspace(trail: Trail, key: str | None, held: Sequence[Checkpoint]) -> Verdict:
    chain = _Chain(trail.sealed())
    chain.hold_to(key or trail.workspace.keys.first_signer, held, "the checkpoint")
    files = _check_artifacts(trail, chain)
    entered = {entry.release for entry in chain.entries if entry.kind == "published"}
    for release in trail.workspace.published():
        if release.id not in entered:
            chain.fail(f"Release {release.id} has no entry in the trail.")
    chain.verdict.checked = f"{_entries(chain.last)} and {files:,} files"
    return chain.verdict


def _entries(count: int) -> str:
    return "1 entry" if count == 1 else f"{count:,} entries"


def _check_artifacts(trail: Trail, chain: _Chain) -> int:
    kept: dict[tuple[str, str], tuple[Outline, Artifact]] = {}
    removals: dict[tuple[str, str], Outline] = {}
    for entry in chain.entries:
        removals |= {(a.path, a.sha256): entry for a in entry.removed if a.path}
        for artifact in entry.artifacts:
            if artifact.path:
                kept.setdefault((artifact.path, artifact.sha256), (entry, artifact))
                if removals.pop((artifact.path, artifact.sha256), None):
                    kept[artifact.path, artifact.sha256] = entry, artifact
    pending = trail.pending(chain.entries[-1]) if chain.entries else None
    if pending:
        chain.verdict.notes.append(f"{pending.id} was cut short. The next run will complete it.")
    for identity, (entry, artifact) in kept.items():
        file = trail.location(artifact, pending)
        subject = f"{artifact.path} ({artifact.name}, entry {entry.number})"
        if removal := removals.get(identity):
            chain.verdict.notes.append(f"{subject} was {removal.kind}: see entry {removal.number}.")
        elif entry is chain.entries[-1] and (trail.incoming / artifact.sha256).exists():
            chain.fail(f"{subject} is not yet in place. Run the interrupted command again.")
        elif not file.is_file():
            chain.fail(f"{subject} is missing.")
        elif digest(file) != artifact.sha256:
            chain.fail(f"{subject} was changed.")
        elif file.name == MANIFEST_FILE and not (pending and file.parent == pending.staged):
            sealed, expected = file.read_bytes(), str(chain.checkpoints[entry.number])
            if signer(sealed) != entry.key or json.loads(sealed)["checkpoint"] != expected:
                chain.fail(f"{subject} does not carry its entry's signature and checkpoint.")
    return len(kept.keys() - removals.keys())


def write_bundle(trail: Trail, file: Path) -> Verdict:
    """The entries, a line each, after a line that signs their checkpoint."""
    verdict = verify_workspace(trail, None, [])
    if verdict.problems:
        raise BlockedError(f"{verdict.problems[0]} No bundle was written. Run `hideflow verify`.")
    if verdict.checkpoint is None:
        raise InputError("The trail is empty. Run a policy first.")
    content = {"format": FORMAT, "bundle": "hideflow evidence"}
    first = stamp(content, Checkpoint.read(verdict.checkpoint), trail.signing_key())
    durable.write(file, itertools.chain([first], map(trail.read, trail.numbers())), mode=0o644)
    return verdict


def verify_file(file: Path, key: str | None, held: Sequence[Checkpoint]) -> Verdict:
    """Check an evidence bundle, or a release against its manifest. Neither needs a workspace."""
    file = file / MANIFEST_FILE if file.is_dir() else file
    if file.suffix in (".csv", ".parquet"):
        return _verify_release(file.with_name(MANIFEST_FILE), key, held, file)
    check = _verify_bundle if "bundle" in heading(file) else _verify_release
    return check(file, key, held)


def _verify_bundle(file: Path, key: str | None, held: Sequence[Checkpoint]) -> Verdict:
    if key is None:
        raise InputError("Anyone can sign a bundle. Give the steward's key with --public-key.")
    first, *lines = file.read_bytes().splitlines(keepends=True)
    chain = _Chain(_numbered(lines))
    if (vouching := signer(first)) is None or vouching != chain.verdict.key:
        chain.fail("The bundle's first line was not signed by the trail's latest key.")
    else:
        chain.signers.add(vouching)
        own = Checkpoint.read(str(file))
        chain.hold_to(None, [own], "the bundle's own checkpoint")
        if own.number < chain.last:
            chain.fail(f"The entries after entry {own.number} were added to the bundle.")
    chain.hold_to(key, held, "the checkpoint")
    chain.verdict.checked = _entries(chain.last)
    if not held:
        chain.verdict.notes.append(
            "The steward holds the signing key, and could have rewritten the whole trail. "
            "Give an earlier bundle or a manifest as --checkpoint to rule that out."
        )
    return chain.verdict


def _numbered(lines: list[bytes]) -> Iterator[tuple[int, bytes]]:
    """Skip ahead over a removed entry, so that it is named and the later ones are not."""
    number = 0
    claims = [int(m[1]) if (m := re.search(rb'"number":(\d+)', line)) else 0 for line in lines]
    present = set(claims)
    for claim, line in zip(claims, lines, strict=True):
        skips = claim > number + 1 and number + 1 not in present and signer(line)
        number = claim if skips else number + 1
        yield number, line


def _verify_release(
    manifest: Path, key: str | None, held: Sequence[Checkpoint], data: Path | None = None
) -> Verdict:
    if held:
        raise InputError("--checkpoint applies to a trail or a bundle, and not to a release.")
    content, signed_by = heading(manifest), signer(manifest.read_bytes())
    if signed_by is None:
        return Verdict(problems=[f"{manifest} was edited: its signature does not match."])
    if "file" not in content:
        raise InputError(f"{manifest} is not a release's manifest.")
    verdict = Verdict(f"the release {content['id']}", content["checkpoint"], signed_by)
    data = data or manifest.with_name(Path(content["file"]["name"]).name)
    if not data.is_file():
        verdict.problems.append(f"{data} is missing.")
    elif file_sha256(data) != content["file"]["sha256"]:
        verdict.problems.append(f"{data} is not the file that the manifest describes.")
    if "sheet" in content:  # people move the data file without it
        sheet = manifest.with_name(Path(content["sheet"]["name"]).name)
        if not sheet.is_file():
            verdict.notes.append(f"The data sheet, {sheet.name}, is not beside the manifest.")
        elif file_sha256(sheet) != content["sheet"]["sha256"]:
            verdict.problems.append(f"{sheet} is not the data sheet that the manifest describes.")
    if key is None:
        verdict.notes.append("To check who signed it too, give the steward's --public-key.")
    elif key != signed_by:
        verdict.problems.append(f"{manifest} was not signed by the key {key}.")
    return verdict
