"""`hideflow erase`."""

import sys
from argparse import Namespace
from collections.abc import Iterator

from hideflow.cli.output import emit
from hideflow.cli.progress import showing_progress
from hideflow.erasure.purge import Erasure, erase
from hideflow.errors import InputError
from hideflow.trail.chain import Trail
from hideflow.workspace import Workspace


def main(options: Namespace) -> int:
    trail = Trail(Workspace(options.workspace, reading=True))
    person = (sys.stdin.read() if options.person == "-" else options.person).strip()
    if not person or not person.isprintable():
        raise InputError("Give one person: a value of the policy's person column, or of its id.")
    with showing_progress():
        result = erase(trail, person, options.policy)
    emit(options, result.model_dump(), _describe(result))
    return 0


def _describe(result: Erasure) -> Iterator[str]:
    policies = ", ".join(result.policies)
    if result.found:
        yield f"Erased the person from {policies}: see entry {result.entry}."
    elif result.earlier_entry:
        yield f"The person was already erased from {policies}: see entry {result.earlier_entry}."
    else:
        yield (
            f"The person was not found under {policies}; check the spelling. "
            f"Entry {result.entry} keeps them out of later runs all the same."
        )
    if result.found and result.releases:
        yield f"Deleted {', '.join(result.releases)}. Run the policy for a release without them."
    if result.withdrawn:
        yield f"Other rows withdrawn, as they showed the person's values: {result.withdrawn:,}."
    if result.notify:
        yield "Notify these recipients:"
        yield from (f"  {name}: {', '.join(ids)}" for name, ids in result.notify.items())
    elif result.releases:
        yield "No delivery of them is recorded. Notify anyone who got a copy in another way."
    if result.quoted:
        yield "The policy or a hierarchy lists a value that only they had. Remove it there too."
    if result.still_under:
        yield f"The same value is still held under {', '.join(result.still_under)}."
    if result.unsearched:
        yield f"Not searched, for want of an id or person: {', '.join(result.unsearched)}."
    yield "The source, exported files and backups are outside the workspace: purge them yourself."
