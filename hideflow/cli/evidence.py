"""`hideflow evidence`."""

from argparse import Namespace

from hideflow.cli.output import emit
from hideflow.cli.progress import showing_progress
from hideflow.errors import InputError
from hideflow.trail.chain import Trail
from hideflow.trail.verify import write_bundle
from hideflow.workspace import Workspace


def main(options: Namespace) -> int:
    if options.file.exists():
        raise InputError(f"{options.file} exists. Give a new name for the bundle.")
    trail = Trail(Workspace(options.workspace, reading=True))
    with showing_progress(), trail.waiting():
        verdict = write_bundle(trail, options.file)
    content = {"bundle": str(options.file), "checkpoint": verdict.checkpoint, "key": verdict.key}
    check = f"  hideflow verify {options.file.name} --public-key {verdict.key}"
    advice = "Give the auditor the public key by another route. They check the bundle with:"
    emit(
        options, content, [f"Verified {verdict.checked}, and wrote {options.file}.", advice, check]
    )
    return 0
