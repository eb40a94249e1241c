"""`hideflow prune`."""

from argparse import Namespace

from hideflow.cli.output import emit
from hideflow.cli.progress import showing_progress
from hideflow.trail.chain import Trail
from hideflow.trail.upkeep import prune, set_retention
from hideflow.workspace import Workspace


def main(options: Namespace) -> int:
    trail = Trail(Workspace(options.workspace, reading=True))
    with showing_progress(), trail.writing():
        if options.keep_days is not None or options.keep_all:
            set_retention(trail, options.keep_days)
        entry = prune(trail)
    days, count = trail.workspace.settings.get("retention_days"), len(entry.removed) if entry else 0
    lines = [f"Snapshots are kept for {days} days. Pruned now: {count}."]
    if days is None:
        lines = ["Snapshots are kept for ever. Set a period with --keep-days."]
    emit(options, {"keep_days": days, "pruned": count, "entry": entry and entry.number}, lines)
    return 0
