"""`hideflow log`."""

import json
import textwrap
from argparse import Namespace

from hideflow.cli.output import emit
from hideflow.trail.chain import Trail
from hideflow.trail.entry import Entry
from hideflow.trail.lineage import events
from hideflow.workspace import Workspace

LATEST = 20
BRIEF = {"number", "time", "actor", "kind", "name", "release", "reason"}


def main(options: Namespace) -> int:
    trail = Trail(Workspace(options.workspace, reading=True))
    numbers = trail.numbers()
    count = options.last or (len(numbers) if options.all or options.openlineage else LATEST)
    entries = [trail.entry(number) for number in numbers[-count:]]
    if options.openlineage:
        exported = [event for entry in entries for event in events(entry)]
        emit(options, {"events": exported}, map(json.dumps, exported))
        return 0
    lines = [_line(entry) for entry in entries] or ["The trail is empty."]
    if earlier := len(numbers) - len(entries):
        lines.insert(0, f"({earlier:,} earlier: see --all)")
    brief = [entry.model_dump(mode="json", include=BRIEF) for entry in entries]
    emit(options, {"total": len(numbers), "entries": brief}, lines)
    return 0


def _line(entry: Entry) -> str:
    subject, reason = entry.release or entry.name or "-", textwrap.shorten(entry.reason or "", 70)
    return (
        f"{entry.number:>5}  {entry.time:%Y-%m-%d %H:%M:%SZ}  {entry.kind:<9}  {subject:<16}  "
        f"{entry.actor}  {reason}"
    ).rstrip()
