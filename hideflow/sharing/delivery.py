"""Giving a release to a declared recipient. Call `export` while holding `Trail.writing`."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from hideflow.errors import BlockedError, InputError
from hideflow.policy.file import load_policy
from hideflow.policy.recipients import Recipient
from hideflow.report.sheet import with_sheet
from hideflow.sharing.drafts import decision_on
from hideflow.sharing.origin import ORIGIN_FILE, Origin
from hideflow.sharing.publication import BINS_FILE
from hideflow.trail.chain import Trail, digest
from hideflow.trail.checkpoint import stamp
from hideflow.trail.entry import Artifact, Entry, now
from hideflow.workspace import durable
from hideflow.workspace.releases import MANIFEST_FILE, SHEET_FILE
from hideflow.workspace.store import file_sha256

SUBSET = "The figures are those of the whole release, of which this file holds some columns."


@dataclass(frozen=True)
class Delivery:
    entry: Entry
    file: Path
    manifest: Path
    sheet: Path
    columns: list[str]


def export(
    trail: Trail, label: str, name: str, folder: Path | None, policy_file: Path | None
) -> Delivery:
    published = _published(trail, label)
    data = _intact(trail, published, "release")
    manifest = json.loads(_intact(trail, published, "manifest").read_bytes())
    ranges = json.loads(_intact(trail, published, BINS_FILE).read_bytes())
    recipient = _recipient(trail, published, name, policy_file)
    terms = {"purpose": recipient.purpose, "expires": recipient.expires.isoformat()}
    folder = (folder or Path(f"{published.release}-{name}")).expanduser().resolve()

    with trail.workspace.scratch() as scratch, _appearing(trail, folder) as partial:
        file = scratch / data.name
        manifest = _select(data, manifest, recipient, file) | {"recipient": {"name": name} | terms}
        manifest, sheet = with_sheet(manifest, ranges)
        columns = [column["name"] for column in manifest["columns"]]
        given = [
            Artifact(name=what, sha256=manifest[key]["sha256"], parents=["release"])
            for what, key in (("delivery", "file"), ("delivered sheet", "sheet"))
        ]
        entry = trail.append(
            Entry(
                kind="delivered",
                name=published.name,
                release=published.release,
                reason=f"To {name}, for: {recipient.purpose} (columns: {', '.join(columns)})",
                artifacts=[Artifact(name="release", sha256=digest(data)), *given],
                details={"recipient": name} | terms,
            )
        )
        signed = stamp(manifest, trail.checkpoint(entry.number), trail.signing_key(), 2)
        durable.write(partial / file.name, file, mode=0o644)
        durable.write(partial / SHEET_FILE, sheet, mode=0o644)
        durable.write(partial / MANIFEST_FILE, signed, mode=0o644)
    return Delivery(entry, folder / data.name, folder / MANIFEST_FILE, folder / SHEET_FILE, columns)


def _published(trail: Trail, label: str) -> Entry:
    entry = trail.find(label)
    if entry.kind == "published":
        return entry
    advice = "See `hideflow log`."
    if entry.kind == "draft" and entry.release:
        advice = f"Publish it first, with `hideflow approve {entry.release} --reason TEXT`."
        if decided := decision_on(trail, entry):
            rejected = decided.kind == "rejected"
            advice = "It was rejected." if rejected else f"Export {decided.release}, its release."
    raise BlockedError(f"Entry {entry.number} ({entry.kind}) is not a release. {advice}")


def _intact(trail: Trail, published: Entry, name: str) -> Path:
    artifact = published.artifact(name)
    if removal := trail.removal(artifact):
        raise BlockedError(
            f"{published.release} was {removal.kind}: see entry {removal.number}. "
            "Run the policy again, and export the new release."
        )
    file = trail.workspace.root / str(artifact.path)
    if not (file.is_file() and digest(file) == artifact.sha256):
        raise BlockedError(
            f"{file} is missing, or is not what entry {published.number} recorded. "
            "Restore it from a backup."
        )
    return file


def _recipient(trail: Trail, published: Entry, name: str, policy_file: Path | None) -> Recipient:
    """As the policy declares them today."""
    if policy_file is None and any(a.name == ORIGIN_FILE for a in published.artifacts):
        policy_file = Origin.read(trail.workspace, _intact(trail, published, ORIGIN_FILE)).policy
        if not policy_file.is_file():
            raise InputError(f"The policy is no longer at {policy_file}. Give it with --policy.")
    if policy_file is None:
        raise InputError(f"Give the policy of {published.release} with --policy.")
    policy = load_policy(policy_file)
    if policy.name != published.name:
        raise InputError(
            f"{policy_file} is the policy {policy.name!r}, but {published.release} is of "
            f"{published.name!r}. Give that one with --policy."
        )
    if (recipient := policy.recipients.get(name)) is None:
        section = "-".join(name.split())
        raise BlockedError(
            f"{policy_file} declares no recipient {name!r} (it has: "
            f"{', '.join(policy.recipients) or 'none'}). To allow one, add [recipients.{section}] "
            "with purpose and expires."
        )
    if recipient.expires < now().date():
        raise BlockedError(
            f"The recipient {name!r} expired on {recipient.expires}. If the agreement was "
            f"renewed, change expires in {policy_file}."
        )
    return recipient


def _select(
    data: Path, manifest: dict[str, Any], recipient: Recipient, file: Path
) -> dict[str, Any]:
    """Write the recipient's columns to `file`, and return its manifest."""
    released = {column["name"] for column in manifest["columns"]}
    allowed = set(recipient.columns or released)
    if absent := sorted(allowed - released):
        raise InputError(
            f"{manifest['id']} has no column {absent[0]!r}. Remove it from the recipient's "
            "columns, or export a release that has it."
        )
    if allowed == released:
        shutil.copyfile(data, file)
        return manifest
    if manifest["form"] != "table":
        raise InputError(
            f"{manifest['id']} holds baskets, which are delivered whole. Remove columns from the "
            "recipient."
        )
    from hideflow.sources.release import read_release, write_release  # slow to import

    table = read_release(data)
    write_release(table.select([name for name in table.column_names if name in allowed]), file)
    return manifest | {
        "file": manifest["file"] | {"sha256": file_sha256(file)},
        "columns": [column for column in manifest["columns"] if column["name"] in allowed],
        "subset": SUBSET,
        "method": [line for line in manifest["method"] if not _names(line, released - allowed)],
    }


def _names(line: str, columns: set[str]) -> bool:
    return any(repr(name) in line for name in columns)


@contextmanager
def _appearing(trail: Trail, folder: Path) -> Iterator[Path]:
    """A hidden folder that becomes `folder` by one rename, which can replace only an empty one."""
    if folder.is_relative_to(trail.workspace.root):
        raise InputError(f"{folder} is inside the workspace. Give --to a folder outside it.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists, and is not an empty folder. Give --to a new one.")
    if folder == Path.cwd() or os.path.ismount(folder):
        raise InputError(f"{folder} is in use, so cannot be replaced. Give --to a folder in it.")
    try:
        partial = durable.make_folder(folder.parent / f"{durable.PARTIAL_PREFIX}{uuid4().hex}")
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(
            f"{folder} cannot be made ({error.strerror}). Give --to a folder that you may write to."
        ) from None
    try:
        if folder.exists():
            shutil.copymode(folder, partial)
        yield partial
        durable.move(partial, folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
