"""`hideflow show`."""

import textwrap
from argparse import Namespace

from hideflow.cli.output import emit
from hideflow.trail.chain import Trail
from hideflow.trail.lineage import graph
from hideflow.workspace import Workspace


def main(options: Namespace) -> int:
    trail = Trail(Workspace(options.workspace, reading=True))
    entry = trail.find(options.id)
    checkpoint = str(trail.checkpoint(entry.number))
    regime = entry.details.get("regime")
    sections = {
        "Summary": entry.details.get("summary") or [entry.reason] * bool(entry.reason),
        "Regime": regime and [f"{regime['name']}. {regime['reason']}"],
        "Lineage": graph(entry),
        "Files": [f"{a.name}: {a.path}" for a in entry.artifacts if a.path],
        "Removed": [f"{a.name}: {a.path}" for a in entry.removed],
        "Versions": entry.versions
        and [", ".join(f"{n} {v:.14}" for n, v in entry.versions.items())],
        "Next key": entry.next_key and [entry.next_key],
        "Checkpoint": [checkpoint],
    }
    lines = [
        f"Entry {entry.number}: {entry.kind} {entry.release or entry.name or ''}".rstrip(),
        f"{entry.time:%Y-%m-%d %H:%M:%SZ}, by {entry.actor}",
    ]
    for title, section in sections.items():
        if section:
            lines += ["", title, *map(_indented, section)]
    emit(options, entry.model_dump(mode="json") | {"checkpoint": checkpoint}, lines)
    return 0


def _indented(line: str) -> str:
    return textwrap.fill(
        f"  {line}", 100, subsequent_indent=" " * 6, break_long_words=False, break_on_hyphens=False
    )
