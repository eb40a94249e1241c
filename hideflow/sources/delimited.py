"""Delimited text: CSV, TSV and their like."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, islice

from hideflow.errors import InputError
from hideflow.policy.reading import LAST_HEADER_ROW
from hideflow.sources.header import SAMPLED_ROWS, SEARCHED_ROWS, Row, find_header
from hideflow.sources.records import read_records
from hideflow.sources.room import MAX_COLUMNS
from hideflow.sources.sheet import Cells, Sheet, Source, stack

# Of two that both fit, the one less likely to occur inside a name comes first.
_DELIMITERS = "\t;|,"
_TOP_CHARACTERS = 1 << 25  # the most that is searched for a header


def find_delimiter(line: str) -> str:
    """A line that holds none is one cell under any delimiter."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    with suppress(csv.Error):
        return sniffer.sniff(line[:4096], _DELIMITERS).delimiter
    return ","


def split_rows(text: str, delimiter: str, file_name: str) -> Iterator[Row]:
    with suppress(csv.Error):
        yield from _rows(text.split("\n"), delimiter)
        return
    raise InputError(f"{file_name} has a quote that is never closed, or a huge cell. Correct it.")


def _rows(lines: Iterable[str], delimiter: str, most: int | None = None) -> Iterator[Row]:
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    return ([cell.strip() for cell in row[:most]] for row in reader)


def _glance(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """A look for the header may begin inside a quoted cell, so faults are left to the full read."""
    with suppress(csv.Error):
        yield from _rows(lines, delimiter, MAX_COLUMNS + 1)


def read_delimited(source: Source) -> Sheet:
    name, options = source.path.name, source.options
    blocks = _above_footer(_plain_blocks(source), options.footer or 0)
    most, top, count, size = LAST_HEADER_ROW + SEARCHED_ROWS + SAMPLED_ROWS, [], 0, 0
    for block in blocks:
        top.append(block)
        count, size = count + block.count("\n"), size + len(block)
        if count > most or size > _TOP_CHARACTERS:
            break
    lines = "".join(top).split("\n", most)

    @cache
    def delimiter_at(start: int) -> str:
        return options.delimiter or find_delimiter("".join(lines[start : start + 1]))

    def rows_from(start: int, remaining: Iterator[str] | None = None) -> Iterator[Row]:
        return _glance(remaining or lines[start:most], delimiter_at(start))

    source.room.expect(next(rows_from(0), []))
    header = find_header(source, rows_from)
    body = iter(lines[header.start :])
    names = next(rows_from(header.start, body), []) if header.present else []
    records = list(body)
    delimiter = delimiter_at(header.start)
    first = next(filter(any, _glance(islice(records, SAMPLED_ROWS), delimiter)), names)
    width = _width(names, first) if header.present else len(first)
    if not width:
        return Sheet([], [])

    def refusal(row: int, fault: str) -> InputError:
        return InputError(f"In {name}, row {row}{' below the header' * header.present} {fault}")

    names = (names + [""] * width)[:width]
    source.room.expect(names)
    batches = read_records(chain(["\n".join(records)], blocks), delimiter, width, refusal)
    columns = stack(source.admit(names, list(map(Cells, batch))) for batch in batches)
    return Sheet(names, columns, header.notes, laid_out=True)


def _plain_blocks(source: Source) -> Iterator[str]:
    for number, block in enumerate(source.blocks()):
        if "\0" in block:
            above = sum(earlier.count("\n") for earlier in islice(source.blocks(), number))
            line = above + block.count("\n", 0, block.index("\0")) + 1
            raise InputError(
                f"Line {line} of {source.path.name} holds a NUL byte, so it is not plain text. "
                "Export it again, give the file the ending of its format, or set [read] encoding."
            )
        yield block


def _width(names: Row, first: Row) -> int:
    """The header or the records may end in a delimiter without the other."""
    if any(names[len(first) :]) or any(first[len(names) :]):
        return len(names)
    return len(first)


def _above_footer(blocks: Iterator[str], rows: int) -> Iterator[str]:
    held = ""
    for block in blocks:
        held += block
        sure = _without_footer(held, rows + 1) if rows else held
        held = held[len(sure) :]
        yield sure
    yield _without_footer(held, rows)


def _without_footer(text: str, rows: int) -> str:
    for _ in range(rows):
        text = text[: text.rstrip(f' \n"{_DELIMITERS}').rfind("\n") + 1]
    return text
