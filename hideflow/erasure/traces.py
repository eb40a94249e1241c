"""Where a person shows in others' rows and in policies, and ledgers without them."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from hideflow.arrays import Flags
from hideflow.erasure.tombstones import among
from hideflow.ledger.records import Ledger, released_cells
from hideflow.sources.values import as_text
from hideflow.table.bins import spell
from hideflow.table.digests import DIGEST_BYTES, as_binary, as_bytes, with_occurrences

Values = Mapping[str, set[str]]  # by column


def unique_values(splits: Callable[[], Iterable[tuple[pa.Table, pa.Table]]]) -> Values:
    """The cells that the person had in some snapshot, and that nobody else had in any."""
    unique: dict[str, set[str]] = {}
    for theirs, _ in splits():
        for name in theirs.column_names:
            unique.setdefault(name, set()).update(as_text(theirs[name]).drop_null().to_pylist())
    for _, others in splits():
        for name in unique.keys() & others.column_names:
            cells = as_text(others[name])
            unique[name] -= set(cells.filter(among(cells, unique[name])).unique().to_pylist())
    return unique


def own_records(ledgers: list[Ledger], column: str, digest: bytes) -> list[Flags]:
    """A ledger from before the policy named this column is searched through the later ones."""
    named = [column == (ledger.terms.person or ledger.terms.id) for ledger in ledgers]
    direct = [
        among(ledger.records["person"], {digest} if searchable else set())
        for ledger, searchable in zip(ledgers, named, strict=True)
    ]
    traced = _same_records(ledgers, direct, twins=False)
    return [a if searchable else b for searchable, a, b in zip(named, direct, traced, strict=True)]


def echoes(ledgers: list[Ledger], own: list[Flags], unique: Values) -> list[Flags]:
    """Others' records that were ever released with a tuple or a value of this person's alone."""
    carriers = []
    for ledger, theirs in zip(ledgers, own, strict=True):
        carries, cells = _shows_their_tuple(ledger, theirs), released_cells(ledger.records)
        for name in unique.keys() & cells.column_names:
            carries |= among(cells[name], unique[name])
        carriers.append(carries & ~theirs)
    everywhere = _same_records(ledgers, carriers, twins=True)
    return [
        found & ~theirs & ~ledger.withdrawn
        for ledger, theirs, found in zip(ledgers, own, everywhere, strict=True)
    ]


def without(ledger: Ledger, own: Flags, withdrawn: Flags) -> pa.Table:
    """The records as if the person had never been in the table, so that the rest still match."""
    records = ledger.records.filter(~own)
    rows = np.arange(records.num_rows)
    cells = as_binary(with_occurrences(as_bytes(records["cells"])[:, :DIGEST_BYTES]))
    changed = {
        "token": records["token"] if ledger.terms.id else cells,
        "cells": cells,
        "released": records["released"].take(pa.array(rows, mask=withdrawn[~own])),
    }
    return pa.table({name: changed.get(name, records[name]) for name in records.column_names})


def quotes(file: Path, unique: Values) -> bool:
    """Whether a stored policy or hierarchy lists one of these values."""
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    if file.suffix == ".hierarchy":
        values = (re.escape(value) for column in unique.values() for value in column)
        return any(re.search(rf'^[ "]*{value}[ "]*[;,|\t]', text, re.MULTILINE) for value in values)
    return any(
        (spell(listed, "number") if isinstance(listed, float) else str(listed)) in unique[name]
        for name, rule in json.loads(text)["policy"]["columns"].items()
        if name in unique
        for listed in (*(rule["domain"] or []), *rule["special"])
    )


def _shows_their_tuple(ledger: Ledger, theirs: Flags) -> Flags:
    symbols, outputs = ledger.numbers("symbol"), ledger.numbers("output")
    if ledger.terms.method != "funnel":
        return np.isin(outputs, np.setdiff1d(symbols[theirs], symbols[~theirs]))
    # An output is a group of the rows that were drawn together, whose sets list all their values.
    drawn = outputs >= 0
    alone = theirs & drawn & ~np.isin(symbols, symbols[drawn & ~theirs])
    return np.isin(outputs, outputs[alone])


def _same_records(ledgers: list[Ledger], chosen: list[Flags], *, twins: bool) -> list[Flags]:
    """Records with no id are known by their cells, and with `twins` all that have them count."""

    def keys(ledger: Ledger, id: str | None) -> pa.Array:
        if id is not None and id == ledger.terms.id:
            return ledger.records["token"]
        cells = as_bytes(ledger.records["cells"])
        return as_binary(cells[:, :DIGEST_BYTES] if twins else cells)

    sources = [pair for pair in zip(ledgers, chosen, strict=True) if pair[1].any()]
    found = [np.zeros(ledger.records.num_rows, bool) for ledger in ledgers]
    for ledger, flags in zip(ledgers, found, strict=True):
        for source, picked in sources:
            wanted = keys(source, ledger.terms.id).filter(picked)
            flags |= among(keys(ledger, source.terms.id), set(wanted.to_pylist()))
    return found
