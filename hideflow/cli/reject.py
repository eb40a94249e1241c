"""`hideflow reject`."""

from argparse import Namespace

from hideflow.cli.output import emit
from hideflow.cli.progress import showing_progress
from hideflow.sharing.drafts import reject
from hideflow.trail.chain import Trail
from hideflow.trail.rows import accumulated
from hideflow.workspace import Workspace


def main(options: Namespace) -> int:
    trail = Trail(Workspace(options.workspace, reading=True))
    with showing_progress(), trail.writing():
        entry = reject(trail, options.id, options.reason, options.by)
    content = {"status": entry.kind, "id": entry.release, "entry": entry.number}
    lines = [f"Rejected {entry.release}, and deleted its files, but for the report."]
    if entry.name in accumulated(trail):
        lines.append(
            'Its source\'s rows stay for the next run. To drop them, run with rows = "all".'
        )
    emit(options, content, lines)
    return 0
