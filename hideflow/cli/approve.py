"""`hideflow approve`."""

from argparse import Namespace

from hideflow.cli.closing import close
from hideflow.cli.progress import showing_progress
from hideflow.sharing.drafts import approve
from hideflow.trail.chain import Trail
from hideflow.workspace import Workspace


def main(options: Namespace) -> int:
    trail = Trail(Workspace(options.workspace, reading=True))
    with showing_progress(), trail.writing():
        result = approve(trail, options.id, options.reason, options.by, options.waive)
    return close(result, options.workspace, as_json=options.json)
