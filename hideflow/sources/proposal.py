"""What a column's cells look like, for writing a first policy."""

from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from hideflow.policy.reading import ReadOptions, Spelling
from hideflow.sources.cells import tidy
from hideflow.sources.labels import encode, is_plain, value_type
from hideflow.sources.sheet import Cells
from hideflow.sources.spelling import KEYS, Kind, Written, shared_decimal
from hideflow.sources.values import as_text

_MARKER = r"(?i)^(?:[?.\-\x{2013}*]+|#?n/?a|n\.a\.|nan|nat|null|none|missing|unknown|\\N|<na>)$"
_CODE = r"^(?:0\d+|\+\d[\d ]{6,})$"  # leading zeros, and telephone numbers
_TRIALS: list[tuple[Kind, dict[str, object]]] = [
    ("number", {}),
    ("date", {}),
    ("date", {"drop_times": True}),
]


@dataclass(frozen=True)
class Proposal:
    kind: Literal["category", "number", "date"]
    read: dict[str, object] = field(default_factory=dict)  # keys for [read.columns.NAME]
    # Where the cells fit several values of a key, such as "dates". Only the steward can choose.
    open_key: str | None = None
    choices: list[str] = field(default_factory=list)
    canonical: pa.Array | None = None  # as the policy would read them; None if a key is open


def propose(table: pa.Table, options: ReadOptions = ReadOptions()) -> dict[str, Proposal]:  # noqa: B008
    """For each column of `read_table`'s result: what it reads as, and under which keys."""
    found = {name: _written(name, table[name], options) for name in table.column_names}
    decimal = shared_decimal([match[0] for match in found.values() if match])
    return {
        name: _proposal(*match, decimal) if match else Proposal("category")
        for name, match in found.items()
    }


def _written(
    name: str, column: pa.ChunkedArray, options: ReadOptions
) -> tuple[Written, dict[str, object]] | None:
    if not is_plain(column) or pa.types.is_boolean(value_type(column)):
        return None
    encoded = encode(column)
    labels = as_text(encoded.dictionary)
    marked = pc.match_substring_regex(labels, _MARKER)
    if not marked.false_count or pc.match_substring_regex(labels, _CODE).true_count:
        return None
    markers = labels.filter(marked).unique().to_pylist()
    spelling: Spelling = options.spelling(name)
    missing = {"missing": [*(spelling.missing or []), *sorted(markers)]} if markers else {}
    cells = Cells(tidy(encoded, markers) if markers else encoded)
    for kind, keys in _TRIALS:
        written = Written(name, cells, kind, spelling.model_copy(update=keys))
        if written.readings:
            return written, {**missing, **keys}
    return None


def _proposal(written: Written, keys: dict[str, object], decimal: str | None) -> Proposal:
    """A choice that this file proves is written down, because the next may not prove it."""
    key = KEYS[written.kind]
    choice = written.shown or (decimal if written.is_ambiguous and key == "decimal" else None)
    if written.is_ambiguous and choice is None:
        return Proposal(written.kind, keys, key, list(written.readings))
    keys = keys | ({key: choice} if choice else {})
    return Proposal(written.kind, keys, canonical=written.canonical(choice))
