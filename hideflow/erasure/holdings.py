"""What a workspace holds for each policy, as its trail tells."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from hideflow.erasure.tombstones import ERASED, among
from hideflow.ledger.records import LEDGER_FILE, MAPPING_FILE, Ledger, read_ledger
from hideflow.sources.values import as_text
from hideflow.trail.chain import Trail
from hideflow.trail.entry import Entry
from hideflow.workspace import Release, Workspace
from hideflow.workspace.store import SNAPSHOT_SUFFIX, file_sha256


@dataclass
class Holding:
    workspace: Workspace
    name: str
    settings: dict[str, Any] = field(default_factory=dict)  # of its latest run to read a table
    stored: set[Path] = field(default_factory=set)

    @property
    def role(self) -> Literal["id", "person"]:
        return "person" if self.settings["person"] else "id"

    @property
    def column(self) -> str | None:
        """The one that says whose a row is."""
        column: str | None = self.settings[self.role]
        return column

    @property
    def columns(self) -> list[str]:
        return [name for role in ("private", "public", "keep") for name in self.settings[role]]

    @cached_property
    def ledgers(self) -> dict[Release, Ledger]:
        return {
            r: read_ledger(r.id, r.steward_folder / LEDGER_FILE, r.steward_folder / MAPPING_FILE)
            for r in self.workspace.releases(self.name).published()
        }

    def files(self, suffix: str) -> list[Path]:
        return sorted(file for file in self.stored if file.suffix == suffix and file.is_file())

    def search(self, person: str) -> dict[Path, bool | None]:
        """Whether each snapshot holds the person; None if it is damaged, or cannot tell."""
        found: dict[Path, bool | None] = dict.fromkeys(self.files(SNAPSHOT_SUFFIX))
        for file in found:
            if file_sha256(file) == file.stem and self.column in pq.read_schema(file).names:
                cells = pq.ParquetFile(file).read([self.column])[self.column]
                found[file] = bool(among(as_text(cells), {person}).any())
        return found

    def split(self, snapshot: Path, person: str) -> tuple[pa.Table, pa.Table]:
        """The person's rows, and everyone else's."""
        table = pq.ParquetFile(snapshot).read()
        theirs = among(as_text(table[self.column]), {person})
        return table.filter(theirs), table.filter(~theirs)


class Inventory:
    """Made in one pass that keeps no entry, as a long trail's would fill the memory."""

    def __init__(self, trail: Trail) -> None:
        self._workspace = trail.workspace
        self._file = cache(trail.workspace.root.joinpath)
        self.holdings: dict[str, Holding] = {}
        self.recorded: set[Path] = set()  # every file that an entry names
        self.delivered: dict[str, set[str]] = {}  # each recipient's releases
        for number in trail.numbers():
            self._note(trail.entry(number))

    def _note(self, entry: Entry) -> None:
        files = {self._file(artifact.path) for artifact in entry.artifacts if artifact.path}
        self.recorded |= files
        if entry.name and "policy" in entry.details:
            holding = self.holdings.setdefault(entry.name, Holding(self._workspace, entry.name))
            store = self._workspace.store.folder
            holding.stored |= {file for file in files - holding.stored if file.parent == store}
            if not holding.settings or any(file.suffix == SNAPSHOT_SUFFIX for file in files):
                holding.settings = entry.details["policy"]
        for artifact in entry.artifacts if entry.kind == ERASED else ():
            what, _, name = artifact.name.rpartition(" of ")
            if what != "ledger":
                self.holdings[name].stored.add(self._file(str(artifact.path)))
        if entry.kind == "delivered" and entry.release:
            self.delivered.setdefault(entry.details["recipient"], set()).add(entry.release)
