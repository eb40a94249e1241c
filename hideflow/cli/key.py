"""`hideflow key`."""

from argparse import Namespace

from hideflow.cli.output import emit
from hideflow.cli.progress import showing_progress
from hideflow.trail.chain import Trail
from hideflow.trail.upkeep import rotate_key
from hideflow.workspace import Workspace


def main(options: Namespace) -> int:
    trail = Trail(Workspace(options.workspace, reading=True))
    if options.rotate:
        with showing_progress(), trail.writing():
            rotate_key(trail)
    key = trail.key_in_force()
    emit(options, {"key": key, "first_key": trail.workspace.keys.first_signer}, [str(key)])
    return 0
