"""`hideflow reproduce`."""

from argparse import Namespace

from hideflow.cli.output import emit
from hideflow.cli.progress import showing_progress
from hideflow.errors import BlockedError, InputError
from hideflow.flows.runtime import prefect_runtime
from hideflow.garbage import without_collection
from hideflow.trail.chain import Trail, digest
from hideflow.trail.entry import Entry
from hideflow.trail.versions import changes_since
from hideflow.workspace import Workspace


def main(options: Namespace) -> int:
    trail = Trail(Workspace(options.workspace, reading=True))
    entry = trail.find(options.id)
    if entry.kind not in ("published", "draft"):
        raise InputError(f"Entry {entry.number} made no release. See `hideflow log`.")
    label, about = entry.release or f"entry {entry.number}", {"id": entry.release}
    if removal := _removed_input(trail, entry):
        line = f"What {label} was made from was {removal.kind}: see entry {removal.number}."
        emit(options, {"status": removal.kind, "entry": removal.number} | about, [line])
        return 0

    with showing_progress(), prefect_runtime(Workspace(options.workspace)) as runtime:
        with without_collection(for_good=True):
            from hideflow.flows.reproduce import reproduce_flow

        runtime.wait_until_ready()
        rebuilt = reproduce_flow(trail.workspace.root, entry.number).sha256

    recorded = {artifact.name: artifact.sha256 for artifact in entry.artifacts}
    differing = [name for name, sha256 in rebuilt.items() if sha256 != recorded.get(name)]
    changes, same = changes_since(entry.versions), "candidate" not in differing
    lines = [f"Reproduced {label}: the bytes are the same (SHA-256 {rebuilt['candidate']:.12})."]
    if not same:
        lines = [f"The bytes of {label} differ. The first file to differ is the {differing[0]}."]
        lines += ["The software is the same, but the processor may not be."] * (not changes)
    lines += [f"  {change}" for change in changes]
    content = {"status": "reproduced" if same else "different", "entry": entry.number} | about
    found = {"sha256": rebuilt["candidate"], "differing": differing, "version_changes": changes}
    emit(options, content | found, lines)
    return 0 if same else BlockedError.exit_code


def _removed_input(trail: Trail, entry: Entry) -> Entry | None:
    """The entry that deleted a stored input, or erased any file. Any other loss is a failure."""
    for artifact in entry.artifacts:
        file = trail.workspace.root / str(artifact.path)
        if not artifact.path or (file.is_file() and digest(file) == artifact.sha256):
            continue
        removal, stored = trail.removal(artifact), file.parent == trail.workspace.store.folder
        if removal and (stored or removal.kind == "erased"):
            return removal
        if stored:
            raise BlockedError(
                f"The stored {artifact.name}, {file}, is missing or changed. "
                "Restore it from a backup."
            )
    return None
