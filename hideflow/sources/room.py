"""How large a source may be. It is refused as soon as it is seen to be larger, and not read on."""

from collections import Counter
from collections.abc import Sequence

import pyarrow.compute as pc

from hideflow.errors import InputError
from hideflow.sources.labels import Column, encode, is_encoded, is_text
from hideflow.text import fold

MAX_ROWS = 12_000_000
MAX_CELLS = 120_000_000
MAX_COLUMNS = 20_000
MAX_COLUMN_BYTES = 2_000_000_000  # one Arrow array of text holds little more


class Room:
    """What one source has taken so far, through all its parts. Dropped columns take none."""

    def __init__(self, source_name: str, dropped: Sequence[str] = ()) -> None:
        self._name, self._dropped = source_name, [fold(name) for name in dropped]
        self._rows = 0
        self._bytes: Counter[str] = Counter()

    def expect(self, names: Sequence[str], rows: int = 0) -> None:
        """Refuse, if there is no room for so many more rows."""
        if len(names) > MAX_COLUMNS:
            raise InputError(
                f"{self._name} is past the limit of {MAX_COLUMNS:,} columns. Export fewer."
            )
        rows += self._rows
        if rows > MAX_ROWS:
            raise InputError(f"{self._name} is past the limit of {MAX_ROWS:,} rows. Use a sample.")
        if rows * (columns := self._counted(names)) > MAX_CELLS:
            raise InputError(
                f"{self._name} is past the limit of {MAX_CELLS:,} cells, which is "
                f"{MAX_CELLS // columns:,} rows of its {columns:,} columns. Use a sample, or "
                "fewer columns."
            )

    def rows_left(self, names: Sequence[str]) -> int:
        return min(MAX_ROWS, MAX_CELLS // self._counted(names)) - self._rows

    def take(self, names: Sequence[str], columns: Sequence[Column]) -> None:
        rows = len(columns[0]) if columns else 0
        self.expect(names, rows)
        self._rows += rows
        for place, (name, column) in enumerate(zip(names, columns, strict=True), start=1):
            self._bytes[key := name or str(place)] += _text_bytes(column)
            if self._bytes[key] > MAX_COLUMN_BYTES and fold(name) not in self._dropped:
                raise InputError(
                    f"Column {place} of {self._name} is past the limit of "
                    f"{MAX_COLUMN_BYTES / 1e9:g} GB of text. Shorten it, or list it under drop."
                )

    def _counted(self, names: Sequence[str]) -> int:
        """A header's empty margin is no column."""
        return max((sum(map(bool, names)) or len(names)) - len(self._dropped), 1)


def _text_bytes(column: Column) -> int:
    if not is_text(column):
        return 0
    if not is_encoded(column):
        return int(column.nbytes) - 4 * len(column)  # without its offsets
    encoded = encode(column)
    sizes = pc.binary_length(encoded.dictionary).take(encoded.indices)
    return int(pc.sum(sizes, min_count=0).as_py())
