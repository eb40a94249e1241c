"""Which workspaces a policy has used, so that a run from another folder does not start afresh.

A workspace knows only its own releases, and two draws of the same records undo each other.
"""

import os
import shlex
from enum import IntEnum
from pathlib import Path

from hideflow.errors import InputError
from hideflow.progress import progress
from hideflow.workspace import Releases, durable
from hideflow.workspace.folder import DEFAULT, chosen, locate

HEADING = "# hideflow has released this policy from these workspaces, and should go on in them."


class _Use(IntEnum):
    NONE = 0
    POSSIBLE = 1  # a draft, or a workspace that cannot be looked into
    PUBLISHED = 2


def remember(policy_file: Path, name: str, root: Path) -> None:
    """Leave a note beside the policy, unless the workspace is there itself."""
    folder = policy_file.resolve().parent
    try:
        if root != (folder / DEFAULT).resolve() and root not in (noted := _noted(folder, name)):
            lines = [HEADING, *map(str, [*noted, root]), ""]
            durable.write(_note(folder, name), os.fsencode("\n".join(lines)), mode=0o644)
    except OSError as error:
        progress.info(
            "No note of this workspace could be left beside the policy (%s). Always run it with "
            "--workspace %s",
            error.strerror,
            shlex.quote(str(root)),
        )


def require_same_workspace(policy_file: Path, name: str, workspace: Path | None) -> None:
    """Refuse the default workspace if another knows more of this policy."""
    if chosen(workspace):
        return
    root, folder = locate(None), policy_file.resolve().parent
    beside = [folder / DEFAULT] * os.path.lexists(folder / DEFAULT)
    above = [parent / DEFAULT for parent in (*folder.parents, *root.parent.parents)]
    uses = {other.resolve(): _use(other, name, _Use.NONE) for other in above}
    for likely in (*beside, *_noted(folder, name)):
        uses[likely.resolve()] = _use(likely, name, _Use.POSSIBLE)
    uses.pop(root, None)
    other = max(uses, key=uses.__getitem__, default=None)
    if other is None or uses[other] <= _use(root, name, _Use.NONE):
        return
    done = "was published from" if uses[other] == _Use.PUBLISHED else "has run in"
    raise InputError(
        f"The policy {name!r} {done} the workspace {other}, and this folder has another. Drawing "
        "the same records again would let recipients combine the two. To go on in that one, add "
        f"--workspace {shlex.quote(str(other))}. If nothing was shared from it, or these are "
        f"other people, add --workspace {DEFAULT}."
    )


def _use(root: Path, name: str, if_unreadable: _Use) -> _Use:
    if not os.access(root, os.R_OK | os.X_OK):
        return if_unreadable
    releases = Releases(root, name)
    if releases.published():
        return _Use.PUBLISHED
    return _Use.POSSIBLE if releases.has_draft() else _Use.NONE


def _note(folder: Path, name: str) -> Path:
    return folder / f".{name}.workspaces"


def _noted(folder: Path, name: str) -> list[Path]:
    if not (note := _note(folder, name)).exists():
        return []
    lines = os.fsdecode(note.read_bytes()).splitlines()
    return [Path(line) for line in lines if line.startswith("/")]
