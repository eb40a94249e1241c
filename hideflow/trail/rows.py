"""Which snapshot holds all the rows that a source of new rows has delivered so far."""

import re

from hideflow.errors import InputError
from hideflow.trail.chain import Trail
from hideflow.trail.entry import Artifact
from hideflow.workspace import Ref
from hideflow.workspace.store import SNAPSHOT_SUFFIX

_PREFIX = "rows of "
_LABEL = re.compile(rb'"%s([^"\\]+)"' % _PREFIX.encode())


def rows_label(name: str) -> str:
    return f"{_PREFIX}{name}"


def accumulated(trail: Trail) -> dict[str, Artifact]:
    """For each policy that takes new rows, the only copy of them."""
    names = {name.decode() for _, sealed in trail.sealed() for name in _LABEL.findall(sealed)}
    latest = {name: _latest(trail, name) for name in names}
    return {name: rows for name, rows in latest.items() if rows and rows.name == rows_label(name)}


def rows_so_far(trail: Trail, name: str) -> Ref | None:
    if (artifact := _latest(trail, name)) is None:
        return None
    rows = Ref(sha256=artifact.sha256, suffix=SNAPSHOT_SUFFIX)
    if not trail.workspace.store.is_intact(rows):
        raise InputError(
            f"The rows that {name!r} had before, in {artifact.path}, are gone or damaged. Restore "
            'that file from a backup, or run once with rows = "all" on the whole table.'
        )
    return rows


def _latest(trail: Trail, name: str) -> Artifact | None:
    """A run on a whole table starts the rows afresh, once it has passed validation."""
    for entry in trail.mentioning(name):
        artifacts = {artifact.name: artifact for artifact in entry.artifacts}
        if "approval" in entry.details:  # it repeats its draft's files, which may be older
            continue
        if rows_label(name) in artifacts:
            return artifacts[rows_label(name)]
        findings = entry.details.get("validation", {}).get("findings")
        valid = entry.kind == "unchanged" or (findings and all(f["success"] for f in findings))
        if valid and entry.name == name and "snapshot" in artifacts:
            return artifacts["snapshot"]
    return None
