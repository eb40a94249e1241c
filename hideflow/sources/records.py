"""The records of delimited text, parsed by Arrow in batches. Nothing is guessed."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from hideflow.errors import InputError
from hideflow.sources.labels import encode, relabel, whole
from hideflow.text import MAX_LINE, runs_of

_BATCH_CHARACTERS, _COLUMN_CHARACTERS = 1 << 24, 1 << 13
_STAND_IN = "\x1f"  # for a delimiter beyond ASCII, which Arrow does not take
_TOO_FEW = "has too few cells. Complete or remove it; [read] footer skips notes below the table."
_TOO_MANY = "has too many cells. Quote any cell that holds the delimiter."
_BAD_QUOTE = 'has a stray or unclosed quote. Quote the whole cell, and write " inside it as "".'

Refusal = Callable[[int, str], InputError]  # from a row's number and what is wrong with it


def read_records(
    blocks: Iterable[str], delimiter: str, width: int, refusal: Refusal
) -> Iterator[list[pa.Array]]:
    """`blocks` are runs of whole lines. An empty cell is empty text, and no cell is null."""
    if not delimiter.isascii():
        swap = str.maketrans(delimiter + _STAND_IN, _STAND_IN + delimiter)
        swapped = (block.translate(swap) for block in blocks)
        for columns in read_records(swapped, _STAND_IN, width, refusal):
            yield [
                pa.array([cell.translate(swap) for cell in c.to_pylist()], "string")
                for c in columns
            ]
        return
    unfinished, done = "", 0
    for run in runs_of(blocks, max(_BATCH_CHARACTERS, _COLUMN_CHARACTERS * width)):
        text, unfinished = unfinished + run + "\n" * (not run.endswith("\n")), ""
        has_quotes = '"' in text
        if has_quotes:
            text, unfinished = _well_quoted(text, delimiter)
        columns, rows = _parsed(text, delimiter, width, done, refusal)
        is_aligned = has_quotes and f"{delimiter}  " in text
        yield list(map(_unquoted, columns)) if is_aligned else columns
        done += rows
        if len(unfinished) > MAX_LINE:
            break
    if unfinished:
        raise refusal(done + 1, _BAD_QUOTE)


def _well_quoted(text: str, delimiter: str) -> tuple[str, str]:
    """The records up to the first whose quotes do not close a whole cell, and the rest.

    Arrow would read on through a stray quote, and join two records in silence. It also takes
    `, "a"` for a cell with no quotes, so that space is removed.
    """
    between, space = rf"\x{ord(delimiter):02x}", "" if delimiter == " " else " "
    quoted, other = r'"[^"]*(?:""[^"]*)*"', rf"[^{between}\n]"
    bare = rf'[^"{space}{between}\n]{other}*'
    cell = rf"{quoted}|{bare}|"
    if space:
        cell = rf' ?{quoted} *|{bare}| [^"{between}\n]{other}*| |'
    records = rf"\A(?:(?:(?:{cell}){between})*(?:{cell})\n)*"
    rest: str = pc.replace_substring_regex(text, records, "").as_py()
    text = text[: len(text) - len(rest)]
    if space and (f'{delimiter} "' in text or '\n "' in text or text.startswith(' "')):
        text = pc.replace_substring_regex(text, rf" ?({quoted})|({other}+)", r"\1\2").as_py()
    return text, rest


def _parsed(
    text: str, delimiter: str, width: int, done: int, refusal: Refusal
) -> tuple[list[pa.Array], int]:
    """The columns, and how many rows they were read from."""
    odd: list[tuple[int, str]] = []

    def skip_if_blank(row: csv.InvalidRow) -> str:
        odd.append((done + row.number, _TOO_FEW if row.actual_columns < width else _TOO_MANY))
        return "error" if row.text.replace(delimiter, "").strip() else "skip"

    data = f"\n{text}".encode()  # or Arrow would refuse an empty run, and drop a leading BOM
    # Its errors quote cells.
    with suppress(pa.ArrowInvalid):
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(
                use_threads=False, block_size=len(data), column_names=list(map(str, range(width)))
            ),
            csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=skip_if_blank
            ),
            csv.ConvertOptions(default_column_type=pa.string(), check_utf8=False),
        )
        return [whole(column) for column in table.columns], table.num_rows + len(odd)
    raise refusal(*odd[-1])


def _unquoted(column: pa.Array) -> pa.Array:
    """Cells that were aligned by two spaces or more before their quotes."""
    encoded = encode(column)
    labels = pc.replace_substring_regex(encoded.dictionary, r'^  +"([^"]*)" *$', r"\1")
    return relabel(encoded, labels)
