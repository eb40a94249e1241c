"""`hideflow show`."""

import textwrap
from argparse import Namespace

from hideflow.cli.output import emit
from hideflow.sharing.drafts import decision_on
from hideflow.trail.chain import Trail
from hideflow.trail.entry import Entry
from hideflow.trail.lineage import graph
from hideflow.workspace import Workspace


def main(options: Namespace) -> int:
    trail = Trail(Workspace(options.workspace, reading=True))
    entry = trail.find(options.id)
    checkpoint = str(trail.checkpoint(entry.number))
    regime = entry.details.get("regime")
    decided = decision_on(trail, entry) if entry.kind == "draft" and entry.release else None
    deliveries = _deliveries(trail, entry)
    sections = {
        "Decision": decided and [f"Entry {decided.number}: {decided.reason}"],
        "Summary": entry.details.get("summary") or [entry.reason] * bool(entry.reason),
        "Deliveries": [f"Entry {e.number}, {e.time:%Y-%m-%d}: {e.reason}" for e in deliveries],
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
    since = {"decision": decided and decided.number, "deliveries": [e.number for e in deliveries]}
    emit(options, entry.model_dump(mode="json") | {"checkpoint": checkpoint} | since, lines)
    return 0


def _deliveries(trail: Trail, entry: Entry) -> list[Entry]:
    naming = trail.having("release", str(entry.release)) if entry.kind == "published" else []
    return [e for e in naming if e.kind == "delivered"][::-1]


def _indented(line: str) -> str:
    return textwrap.fill(
        f"  {line}", 100, subsequent_indent=" " * 6, break_long_words=False, break_on_hyphens=False
    )
