"""The delimiter and rows of delimited text, for headers and other small things."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress

from hideflow.errors import InputError

# Of two that both fit, the one less likely to occur inside a name comes first.
_DELIMITERS = "\t;|,"


def find_delimiter(text: str, complaint: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    with suppress(csv.Error):
        return sniffer.sniff(text[:65536].partition("\n")[0], _DELIMITERS).delimiter
    raise InputError(complaint)


def split_rows(text: str, delimiter: str, file_name: str) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):
        yield from ([cell.strip() for cell in row] for row in reader)
        return
    raise InputError(f"{file_name} has a quote that is open at line {reader.line_num}. Close it.")
