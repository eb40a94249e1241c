"""`hideflow export`."""

from argparse import Namespace

from hideflow.cli.closing import nearby
from hideflow.cli.output import emit
from hideflow.cli.progress import showing_progress
from hideflow.sharing.delivery import export
from hideflow.trail.chain import Trail
from hideflow.workspace import Workspace


def main(options: Namespace) -> int:
    trail = Trail(Workspace(options.workspace, reading=True))
    with showing_progress(), trail.writing():
        given = export(trail, options.id, options.recipient, options.to, options.policy)
    entry = given.entry
    content = {"status": entry.kind, "id": entry.release, "entry": entry.number, "key": entry.key}
    files = {"release": str(given.file), "manifest": str(given.manifest), "columns": given.columns}
    files["sheet"] = str(given.sheet)
    lines = [
        f"Wrote {entry.release} for {options.recipient} in {nearby(given.file.parent)}, "
        f"and recorded the delivery as entry {entry.number}.",
        f"Columns: {', '.join(given.columns)}",
        f"{given.sheet.name} tells them what was done, and which analyses it biases.",
        "Send that folder, and the public key by another route. They check it with:",
        f"  hideflow verify {given.file.name} --public-key {entry.key}",
    ]
    emit(options, content | entry.details | files, lines)
    return 0
