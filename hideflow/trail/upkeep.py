"""Entries that are not runs: pruning old snapshots, and changing the signing key."""

import bisect
import re
from datetime import timedelta
from itertools import product
from pathlib import PurePath

from hideflow.trail.chain import Trail
from hideflow.trail.entry import Artifact, Entry, now
from hideflow.trail.rows import accumulated
from hideflow.workspace.store import SNAPSHOT_SUFFIX

_SNAPSHOT = re.compile(rf'"store/([0-9a-f]{{64}}\{SNAPSHOT_SUFFIX})"'.encode())


def prune(trail: Trail) -> Entry | None:
    """Delete the snapshots that no run has read within the retention period."""
    if (days := trail.workspace.settings.get("retention_days")) is None:
        return None
    stale = {file.name: file for file in trail.workspace.store.folder.glob(f"*{SNAPSHOT_SUFFIX}")}
    numbers, cutoff = trail.numbers(), now() - timedelta(days=days)
    recent = numbers[bisect.bisect(numbers, cutoff, key=lambda n: trail.entry(n).time) :]
    for name in _in_use(trail, recent, set(stale)):
        stale.pop(name, None)
    for rows in accumulated(trail).values() if stale else ():
        stale.pop(f"{rows.sha256}{SNAPSHOT_SUFFIX}", None)
    if not stale:
        return None
    removed = [trail.artifact("snapshot", file) for file in stale.values()]
    for artifact, file in zip(removed, stale.values(), strict=True):
        if artifact.sha256 != file.stem:  # damaged: record what it was, and delete it all the same
            artifact.sha256 = file.stem
            file.unlink()
    reason = f"Snapshots are kept for {days} days after a run last read them."
    return trail.append(Entry(kind="pruned", reason=reason, removed=removed))


def _in_use(trail: Trail, recent: list[int], stored: set[str]) -> set[str]:
    """The snapshots that these entries read, and those that an erasure put in their place."""
    read: set[str] = set()
    erasures = []
    for number in reversed(recent):
        if stored <= read:
            return read
        if b'"kind":"erased"' in (sealed := trail.read(number)):
            erasures.append(trail.entry(number))
        else:
            read.update(name.decode() for name in _SNAPSHOT.findall(sealed))
    # Rewriting a snapshot neither ends its period nor starts it again.
    for erasure in reversed(erasures):
        old, new = _snapshots(erasure.removed), _snapshots(erasure.artifacts)
        pairs = zip(old, new, strict=True) if len(old) == len(new) else product(old, new)
        read.update([heir for replaced, heir in pairs if replaced in read])
    return read


def _snapshots(artifacts: list[Artifact]) -> list[str]:
    names = (PurePath(artifact.path or "").name for artifact in artifacts)
    return [name for name in names if name.endswith(SNAPSHOT_SUFFIX)]


def set_retention(trail: Trail, days: int | None) -> Entry:
    period = "for ever" if days is None else f"for {days} days"
    reason = f"Snapshots are kept {period}."
    return trail.append(Entry(kind="retention", reason=reason, details={"days": days}))


def rotate_key(trail: Trail) -> Entry:
    """The old key signs the entry that names the new one, which then signs one of its own."""
    new = trail.workspace.keys.successor(trail.key_in_force())
    trail.append(Entry(kind="rotated", reason="The old key names the new one.", next_key=new))
    return trail.append(Entry(kind="rotated", reason="The new key is in use."))
