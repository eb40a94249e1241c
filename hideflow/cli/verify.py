"""`hideflow verify`."""

import re
from argparse import Namespace
from dataclasses import asdict

from hideflow.cli.output import emit
from hideflow.cli.progress import showing_progress
from hideflow.errors import BlockedError, InputError
from hideflow.trail.chain import Trail
from hideflow.trail.checkpoint import Checkpoint
from hideflow.trail.verify import verify_file, verify_workspace
from hideflow.workspace import Workspace


def main(options: Namespace) -> int:
    key = options.public_key if options.public_key is None else options.public_key.lower()
    if key is not None and not re.fullmatch(r"[0-9a-f]{64}", key):
        raise InputError("--public-key takes the 64 hex digits that `hideflow key` prints.")
    held = [Checkpoint.read(given) for given in options.checkpoint]
    if options.file:
        verdict = verify_file(options.file, key, held)
    else:
        trail = Trail(Workspace(options.workspace, reading=True))
        with showing_progress(), trail.waiting():
            verdict = verify_workspace(trail, key, held)
    if verdict.problems:
        status, lines = "failed", ["Verification failed.", *(f"  {p}" for p in verdict.problems)]
    else:
        status, lines = "verified", [f"Verified {verdict.checked}."]
        lines += [f"Checkpoint {verdict.checkpoint}"] * bool(verdict.checkpoint)
    emit(options, {"status": status} | asdict(verdict), [*lines, *verdict.notes])
    return BlockedError.exit_code if verdict.problems else 0
