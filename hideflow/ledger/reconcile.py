"""Comparing a table with the earlier releases, so that a record is drawn once."""

import math
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from hideflow.arrays import Flags
from hideflow.information import NATS_PER_BIT
from hideflow.ledger.intake import Intake
from hideflow.ledger.matches import Latest, Match
from hideflow.ledger.overlap import weakened
from hideflow.ledger.records import Ledger
from hideflow.ledger.terms import Terms
from hideflow.policy.columns import ColumnRule
from hideflow.policy.protection import Protection
from hideflow.sources.coded import cells_from, values_of
from hideflow.table.column import Column, encode_column
from hideflow.table.digests import DIGEST_BYTES, Places, differ, find
from hideflow.table.encoded import MIN_ROWS
from hideflow.table.noise import Noise
from hideflow.table.past import Past, Sighting

# With fewer than this many nats of budget in a batch, an audit's interval is wider than the budget.
BATCH_NATS = 16
TELLING_ROWS = 20


class Reconciliation:
    """`ledgers` are in the order of publication within each policy."""

    def __init__(
        self,
        cells: pa.Table,
        protection: Protection,
        terms: Terms,
        ledgers: list[Ledger],
        noise: Noise,
    ) -> None:
        self._protection, self._terms, self._rows = protection, terms, cells.num_rows
        self._noise = noise
        self._generation = len(ledgers)
        self._lineages: dict[str, list[Match]] = {}
        self._unmatched: dict[str, Ledger] = {}
        for ledger in ledgers:
            self._unmatched.pop(ledger.terms.lineage, None)
            if (places := self._places(ledger)) is None:
                self._unmatched[ledger.terms.lineage] = ledger
            else:
                self._lineages.setdefault(ledger.terms.lineage, []).append(Match(ledger, places))
        self._own = self._lineages.get(terms.lineage, [])
        self.last = self._own[-1].ledger if self._own else None

        self._latest = Latest(self._own) if self._own else None
        self._known = self._edited = np.zeros(self._rows, bool)
        self._withdrawn = self._find_withdrawn()
        if self._latest is not None:
            self._known = self._latest.known
            differs = self._known & differ(self._latest.drawn_as, noise.by_cells)
            self._edited = differs & ~self._withdrawn
        self._redrawn = self._choose_redraws()

    def obstacle(self) -> str | None:
        """Why the earlier draws cannot be accounted for, if they cannot."""
        for ledger in self._unmatched.values():
            return (
                f"{ledger.release} may hold the same records, but they cannot be matched with this "
                "table's, so what the two tell together cannot be checked. Give both policies the "
                "same id, and run the earlier one again first. If the tables are about different "
                "people, use another workspace."
            )
        for *_, match in self._lineages.values():
            if problem := self._conflict(match):
                return problem
        if self._edited.sum() > self._known.sum() / 2:
            return (
                f"{self._edited.sum():,} of the {self._known.sum():,} records that were released "
                "before now have other values. Check that ids were not reassigned, and that values "
                "and types are as they were."
            )
        return None

    def included(self) -> Flags:
        """The rows to release now: not those that wait for a larger batch, or were withdrawn."""
        waits = ~self._known & (np.sum(~self._known & ~self._withdrawn) < self._least_batch())
        return np.asarray(~waits & ~self._withdrawn)

    def intake(self) -> Intake:
        included = self.included()
        new = int(np.sum(included & ~self._known))
        others = [m for key, ms in self._lineages.items() if key != self._terms.lineage for m in ms]
        pooled = [m.ledger.release for m in others if (m.numbers("output")[included] >= 0).any()]
        if self.last is None:
            return Intake(new=new, withdrawn=self._withdrawn.sum(), pooled_with=pooled)
        stayed = (self._own[-1].places >= 0) & included
        return Intake(
            previous=self.last.release,
            new=new,
            waiting=int(np.sum(~self._known & ~self._withdrawn)) - new,
            least_batch=self._least_batch(),
            carried=int(np.sum(self._known & included & ~self._redrawn)),
            stale=int(np.sum(self._edited & ~self._redrawn)),
            redrawn=self._redrawn.sum(),
            removed=np.sum(~self.last.withdrawn) - stayed.sum(),
            purged=self.last.purged,
            returned=int(np.sum(self._known & included & ~stayed)),
            withdrawn=self._withdrawn.sum(),
            new_form=_form(self.last.terms) != _form(self._terms),
            pooled_with=pooled,
        )

    def past(self) -> Past:
        """For a table of the included rows alone."""
        matches = [match for lineage in self._lineages.values() for match in lineage]
        sightings = [
            Sighting(
                sparse.csr_array(sparse.load_npz(match.ledger.mapping_file)),
                match.numbers("symbol"),
                outputs,
            )
            for match in matches
            if ((outputs := match.numbers("output")) >= 0).any()
        ]
        held = [column for key in self._lineages for column in self._held(key)]
        drawn, batch = ~self._known | self._redrawn, len(self._own) + 1
        shown = {match.ledger.terms.release_id for match in matches if match.places.max() >= 0}
        past = Past(
            new=~self._known,
            drawn=drawn,
            batches=np.full(self._rows, batch, np.int32),
            generation=self._generation,
            sightings=sightings,
            held=held,
            memo=self.last.terms.memo if self.last else {},
            release_id=True if True in shown else "pseudonym" if any(shown) else False,
        )
        if self._latest is None:
            return past
        return replace(
            past,
            batches=np.where(drawn, batch, self._latest.batches),
            carried=self._latest.released(),
            drawn_as=self._latest.drawn_as,
        )

    def _find_withdrawn(self) -> Flags:
        """In any lineage. Rows with no id go with their twins, which would take their place."""
        withdrawn = np.zeros(self._rows, bool)
        for match in (match for lineage in self._lineages.values() for match in lineage):
            withdrawn |= np.append(match.ledger.withdrawn, False)[match.places]
        if self._protection.id is None and withdrawn.any():
            cells = self._noise.by_cells[:, :DIGEST_BYTES]
            return find(cells, cells[withdrawn]) >= 0
        return withdrawn

    def _places(self, ledger: Ledger) -> Places | None:
        protection, earlier = self._protection, ledger.terms
        if earlier.id is not None and earlier.id == protection.id:
            return find(self._noise.tokens, ledger.digests("token"))
        if ledger.columns == sorted([*protection.public, *protection.keep]):
            return find(self._noise.by_cells, ledger.digests("cells"))
        if (earlier.source_sha256, ledger.rows) == (self._terms.source_sha256, self._rows):
            return np.arange(self._rows, dtype=np.int32)
        return None

    def _conflict(self, match: Match) -> str | None:
        ledger, found = match.ledger, match.places >= 0
        lineage = self._lineages[ledger.terms.lineage]
        ever = np.any([earlier.places >= 0 for earlier in lineage], axis=0)
        lost, gained = ledger.rows - found.sum(), np.sum(~ever)
        if lost and gained and (ledger.terms.id is None or ledger.terms.id != self._protection.id):
            return (
                f"Since {ledger.release}, {lost:,} rows have gone and {gained:,} have come. "
                "Without an id, an edited record looks new and would be drawn twice. Add an id "
                "to the earlier file, set id in the policy and run it once; then run the new one."
            )
        if lost and gained and self._reappear(match, ~ever):
            return (
                f"{lost:,} records of {ledger.release} have gone, and rows with the same values "
                "have come under other ids. They would be drawn twice. Spell the ids as before."
            )
        return weakened(ledger, self._terms) if ever.any() else None

    def _reappear(self, match: Match, gained: Flags) -> bool:
        """Whether the rows that left are back, far more fully than chance would bring them."""
        before, now = match.ledger.digests("cells"), self._noise.by_cells[gained]
        everything = np.vstack([before, now])
        everything[:, DIGEST_BYTES:] = 0
        codes = find(everything, everything)
        earlier, arrived = np.split(codes, [len(before)])
        had, left, came = (
            np.bincount(part, minlength=codes.max() + 1)
            for part in (earlier, np.delete(earlier, match.places[match.places >= 0]), arrived)
        )
        unique = (had == 1) & (left == 1)
        if unique.sum() >= TELLING_ROWS:
            return bool((came[unique] > 0).mean() > 0.9)
        return bool(left.sum() >= TELLING_ROWS and (left == came).all())

    def _least_batch(self) -> int:
        if self.last is None or self._terms.method == "none":  # whose bound holds for each record
            return 0
        budget = self._protection.budget.for_new_records.leakage
        nats = (budget or 0) * self.last.terms.entropy_bits * NATS_PER_BIT
        return max(MIN_ROWS, math.ceil(BATCH_NATS / nats)) if nats else MIN_ROWS

    def _choose_redraws(self) -> Flags:
        """At worst a record drawn twice is unprotected, so the reserve buys a count of them."""
        chosen = np.zeros(self._rows, bool)
        if self.last is not None and self._edited.any():
            terms, reserve = self.last.terms, self._protection.budget.edits
            affordable = reserve / max(terms.unprotected_share, 1e-9) * self.last.rows
            order = self._noise.order()
            chosen[order[self._edited[order]][: max(int(affordable) - terms.redrawn, 0)]] = True
        return chosen

    def _held(self, lineage: str) -> list[Column]:
        """Each record's first draw in a lineage, and its last, unless the new file shows it."""
        matches, own = self._lineages[lineage], lineage == self._terms.lineage
        first, last = Latest(matches[::-1]), Latest(matches)
        shown = self._redrawn if own else last.known
        columns = []
        for records, visible in ((first, first.batches != last.batches), (last, shown)):
            if visible.any():
                batches = pa.array(records.batches, mask=~records.known)
                table = records.released().append_column("", batches)
                for name, cells in zip(table.column_names, table.columns, strict=True):
                    values, indices = values_of(cells)
                    seen = cells_from(values, np.where(visible, indices, -1))
                    columns.append(encode_column(name, seen, ColumnRule()))
        return columns


def _form(terms: Terms) -> tuple[object, ...]:
    return terms.file_format, terms.id, terms.person, terms.release_id, terms.demands
