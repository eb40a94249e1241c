"""Carrying out an erasure. Nothing that the trail vouches for changes until its entry is signed."""

import shutil
from pathlib import Path

import pyarrow as pa
from pydantic import BaseModel

from hideflow.erasure import traces
from hideflow.erasure.holdings import Holding, Inventory
from hideflow.erasure.tombstones import ERASED, Tombstone, digest_of, tombstones
from hideflow.errors import InputError
from hideflow.ledger.records import LEDGER_FILE, ledger_bytes
from hideflow.report.amend import without_values
from hideflow.sharing.publication import REPORT_FILE
from hideflow.sources.stored import write_parquet
from hideflow.trail.chain import Trail
from hideflow.trail.entry import Entry
from hideflow.trail.rows import accumulated, rows_label, rows_so_far
from hideflow.workspace import durable
from hideflow.workspace.store import SNAPSHOT_SUFFIX

# Records, manifests and pages. A page names only common values, and `_redact` sees to those.
CELL_FREE = (".json", ".html")


class Erasure(BaseModel):
    """What `erase --json` prints."""

    status: str = ERASED
    entry: int = 0
    found: bool
    policies: list[str]
    releases: list[str] = []  # those that held the person or a withdrawn row
    withdrawn: int = 0
    notify: dict[str, list[str]] = {}  # each recipient's releases among those
    quoted: bool = False  # a policy or hierarchy listed a value that only the person had
    still_under: list[str]  # policies that were not chosen, and hold the same id
    unsearched: list[str]  # policies with neither id nor person
    earlier_entry: int | None = None  # an earlier erasure of the same person


def erase(trail: Trail, person: str, names: list[str]) -> Erasure:
    """Erase from the named policies, or else from the one that holds the person."""
    with trail.writing():
        return _Purge(trail, person).run(names)


class _Purge:
    def __init__(self, trail: Trail, person: str) -> None:
        self._trail, self._workspace, self._person = trail, trail.workspace, person
        self._digest = digest_of(person, trail.workspace.noise_key())
        self._inventory = Inventory(trail)
        self._holdings = self._inventory.holdings
        self._entry = Entry(kind=ERASED)
        self._earlier = [pair for pair in tombstones(trail) if pair[1].digest == self._digest]

    def run(self, names: list[str]) -> Erasure:
        holders = [name for name, holding in self._holdings.items() if self._is_in(holding)]
        chosen = self._choose(names, holders)
        result = Erasure(
            found=any(name in holders for name in chosen),
            policies=chosen,
            still_under=[name for name in holders if name not in chosen],
            unsearched=[name for name, holding in self._holdings.items() if not holding.column],
        )
        self._wipe_unrecorded()
        for name in chosen:
            self._purge(self._holdings[name], result)
        for earlier, tombstone in self._earlier:
            if tombstone.policy in chosen:  # so that a repeat, as after a crash, lists them again
                result.earlier_entry = earlier.number
                result.releases = sorted({*result.releases, *earlier.details["releases"]})
        result.notify = self._recipients(result.releases)

        others = [name for name in self._holdings if name not in chosen]
        spared = others if names else result.unsearched
        self._spare_rows_of(others)
        self._entry.name = chosen[0] if len(chosen) == 1 else None
        self._entry.reason = "A person asked to be erased."
        self._entry.details = result.model_dump(exclude={"status", "entry"}) | {
            "tombstones": [self._tombstone(self._holdings[name], spared) for name in chosen]
        }
        result.entry = self._trail.append(self._entry).number
        return result

    def _is_in(self, holding: Holding) -> bool:
        if not holding.column:
            return False
        ledgers, digest = list(holding.ledgers.values()), bytes.fromhex(self._digest)
        released = any(own.any() for own in traces.own_records(ledgers, holding.column, digest))
        return released or any(holding.search(self._person).values())

    def _choose(self, names: list[str], holders: list[str]) -> list[str]:
        if not self._holdings:
            raise InputError("No policy has run in this workspace. Run one, or give --workspace.")
        if not set(names) <= self._holdings.keys():
            known = ", ".join(self._holdings)
            raise InputError(f"--policy takes the name of a policy that has run here: {known}.")
        if not names and len(holders) > 1:
            raise InputError(
                f"That value is found under several policies: {', '.join(holders)}. They may be "
                "different people, so give --policy NAME for each one that is about this person."
            )
        searchable = [name for name, holding in self._holdings.items() if holding.column]
        repeated = [tombstone.policy for _, tombstone in self._earlier]
        chosen = names or holders or repeated or searchable or list(self._holdings)
        for name in chosen:
            if name not in searchable:
                raise InputError(
                    f"Policy {name!r} has neither id nor person, so nothing says whose a row is. "
                    "Set one of them, run the policy on the table that it last released, and "
                    "erase again."
                )
        return sorted(set(chosen))

    def _wipe_unrecorded(self) -> None:
        """Caches, stages' files and what killed runs left. None is needed again."""
        root, recorded = self._workspace.root, self._inventory.recorded
        for folder in (self._workspace.cache, self._trail.incoming):
            if folder.exists():
                shutil.rmtree(folder)
        for file in self._workspace.store.folder.glob("*"):
            if file not in recorded:
                durable.remove(file)
            elif file.suffix not in (SNAPSHOT_SUFFIX, ".policy", ".hierarchy"):
                self._remove(file)
        for file in list(root.glob("steward/**/*")):
            hidden = any(part.startswith(".") for part in file.relative_to(root).parts)
            stray = file.name == REPORT_FILE and file not in recorded
            if file.is_file() and (stray or (hidden and file.suffix not in CELL_FREE)):
                durable.remove(file)

    def _purge(self, holding: Holding, result: Erasure) -> None:
        found = holding.search(self._person)
        readable = [file for file, holds in found.items() if holds is not None]
        unique = traces.unique_values(lambda: (holding.split(f, self._person) for f in readable))
        self._purge_releases(holding, unique, result)
        gathers = holding.name in accumulated(self._trail)
        rows = rows_so_far(self._trail, holding.name) if gathers else None
        for number, (file, holds) in enumerate(found.items(), start=1):
            if holds:  # The next erasure needs the other rows, to tell which values are unique.
                current = rows is not None and file.stem == rows.sha256
                label = rows_label(holding.name) if current else f"table {number} of {holding.name}"
                self._keep(label, holding.split(file, self._person)[1])
            if holds or (holds is None and result.found):
                self._remove(file)
        for file in (*holding.files(".policy"), *holding.files(".hierarchy")):
            if traces.quotes(file, unique):
                result.quoted = True
                self._remove(file)
        self._redact(holding, unique)
        published = {release.steward_folder for release in holding.ledgers}
        for file in (self._workspace.root / "steward" / holding.name).rglob("*"):
            if file.parent not in published:  # a draft, which any erasure makes stale
                self._remove(file)

    def _redact(self, holding: Holding, unique: traces.Values) -> None:
        """A value that many shared when a page was made may by now be this person's alone."""
        for file in sorted(self._workspace.root.glob(f"steward/{holding.name}/*/{REPORT_FILE}")):
            if (redacted := without_values(page := file.read_bytes(), unique)) != page:
                label = f"report {file.parent.name} of {holding.name}"
                self._entry.removed.append(self._trail.artifact("report", file))
                self._entry.add(self._trail.replacement(label, file, redacted))

    def _purge_releases(self, holding: Holding, unique: traces.Values, result: Erasure) -> None:
        ledgers = list(holding.ledgers.values())
        own = traces.own_records(ledgers, str(holding.column), bytes.fromhex(self._digest))
        echoes, withdrawn = traces.echoes(ledgers, own, unique), set()
        for release, ledger, theirs, echo in zip(
            holding.ledgers, ledgers, own, echoes, strict=True
        ):
            if not (theirs | echo).any():
                continue
            result.releases.append(release.id)
            withdrawn.update(ledger.records["token"].filter(echo).to_pylist())
            content = ledger_bytes(traces.without(ledger, theirs, echo), ledger.terms, purged=True)
            file = release.steward_folder / LEDGER_FILE
            self._entry.add(self._trail.replacement(f"ledger of {release.id}", file, content))
            for old in (file, *release.folder.glob("*")):
                self._remove(old)
        result.withdrawn += len(withdrawn)

    def _keep(self, label: str, table: pa.Table) -> None:
        store = self._workspace.store
        with self._workspace.scratch() as folder:
            write_parquet(table, file := folder / f"rows{SNAPSHOT_SUFFIX}")
            self._entry.add(self._trail.artifact(label, store.path(store.put_file(file))))

    def _spare_rows_of(self, names: list[str]) -> None:
        """Two policies can share one stored file, and the other may have no second copy."""
        needed = {rows.path for name, rows in accumulated(self._trail).items() if name in names}
        self._entry.removed = [a for a in self._entry.removed if a.path not in needed]

    def _remove(self, file: Path) -> None:
        if file.is_file() and file.suffix not in CELL_FREE:
            artifact = self._trail.artifact(file.suffix.removeprefix("."), file)
            if artifact not in self._entry.removed:
                self._entry.removed.append(artifact)

    def _recipients(self, releases: list[str]) -> dict[str, list[str]]:
        got = {name: ids & set(releases) for name, ids in self._inventory.delivered.items()}
        return {recipient: sorted(ids) for recipient, ids in sorted(got.items()) if ids}

    def _tombstone(self, holding: Holding, spared: list[str]) -> dict[str, object]:
        return Tombstone(
            digest=self._digest,
            policy=holding.name,
            role=holding.role,
            column=str(holding.column),
            columns=holding.columns,
            spared=spared,
        ).model_dump()
