"""Finding the header among the first rows of delimited text or of a worksheet.

A row that may be a record is never quoted, and never skipped unless the policy says so.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile

from hideflow.errors import InputError
from hideflow.policy.roles import HEADER_ADVICE, count_named, is_header
from hideflow.sources.sheet import Source

SEARCHED_ROWS = 50
SAMPLED_ROWS = 200
Row = list[str]
RowsFrom = Callable[[int], Iterator[Row]]  # the rows from this one on, counting from 0

_VALUE = re.compile(r"[+-]?[\d.,/: -]*\d|\S+@\S+\.\w+")


class NoHeaderError(InputError):
    """The first row reads as a record. `header = false` would read it as one."""


@dataclass(frozen=True)
class Header:
    start: int  # the table's first row, counting from 0
    present: bool  # that row holds the names, and is no record
    notes: list[str] = field(default_factory=list)


def find_header(source: Source, rows_from: RowsFrom) -> Header:
    options = source.options
    row = 0 if options.header is None else int(options.header)
    if row and not options.names:
        return Header(row - 1, present=True)
    is_searched = options.header is None and not options.names
    if is_searched and count_named(next(rows_from(0), []), source.named) == len(source.named) > 0:
        return Header(0, present=True)
    tops = [next(rows_from(start), []) for start in range(row, row + SEARCHED_ROWS)]
    first = next((start for start, cells in enumerate(tops) if any(cells)), None)
    if first is None:
        raise InputError(f"{source.path.name} is empty. Point source at a table with data.")
    nameless = options.names and not any(is_header(cells, options.names) for cells in tops)
    if options.header is not None or nameless:
        return Header(row + first, present=False)

    if named := source.named or options.names:
        start = max(range(len(tops)), key=lambda start: count_named(tops[start], named))
        if not source.is_header(tops[start]):
            lacking = next(name for name in named if not count_named(tops[start], [name]))
            raise InputError(
                f"{source.path.name} has no header that holds the policy's columns, such as "
                f"{lacking!r}. {HEADER_ADVICE}"
            )
    else:
        start = next((row for row in range(first, len(tops)) if _heads(rows_from(row))), first)
        if _is_a_record(rows_from(start)):
            raise NoHeaderError(
                f"Row {start + 1} of {source.path.name} looks like a record, not a header. Set "
                f"[read] header = false, or list the columns in [read] names; or, if it is the "
                f"header, set [read] header = {start + 1}."
            )
    above = [_filled(cells) for cells in tops[:start] if any(cells)]
    if any(2 * count > max(_filled(tops[start]), 2) for count in above):
        raise InputError(
            f"The header of {source.path.name} seems to be row {start + 1}, but rows above it may "
            "be records. Move them below it; or, to skip them, give its row in [read] header."
        )
    return Header(start, True, [f"Rows skipped above the header: {len(above)}."] if above else [])


def _filled(cells: Row) -> int:
    return sum(map(bool, cells))


def _heads(rows: Iterator[Row]) -> bool:
    """Whether the first row names every column in use below it, apart from a leading index."""
    names, below = next(rows, []), list(islice(filter(any, rows), 3))
    named = {position for position, name in enumerate(names) if name}
    in_use = {position for cells in below for position, cell in enumerate(cells) if cell}
    return len(named) > 1 and in_use - {0} <= named and all(len(c) > max(named) for c in below[:1])


def _is_a_record(rows: Iterator[Row]) -> bool:
    """Names are not numbers, dates or e-mail addresses, and do not recur in their own column."""
    names = next(rows)
    below = [cells for cells in takewhile(any, islice(rows, SAMPLED_ROWS)) if cells != names]
    return any(map(_VALUE.fullmatch, names)) or any(
        name and name == cell for cells in below for name, cell in zip(names, cells, strict=False)
    )
