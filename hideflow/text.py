"""Opening a user's file, with errors that never quote its contents, and comparing names."""

import gzip
import io
import json
import os
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from hideflow.errors import InputError

MAX_LINE = 16_000_000  # characters
MAX_WHOLE = 100_000_000  # characters, in a file that is held whole
MAX_UNPACKED = 2_000_000_000  # bytes
_BLOCK = 1 << 18
_GZIP_FAULTS = (gzip.BadGzipFile, EOFError, zlib.error)


def require_file(path: Path) -> None:
    if not (os.access(path, os.R_OK) and path.is_file()):
        raise InputError(f"There is no readable file at {path}. Check the path and permissions.")


def _opened(path: Path) -> IO[bytes]:
    """The file's bytes, or those within it if its name ends in .gz."""
    require_file(path)
    return cast(IO[bytes], gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")


def _damaged(path: Path) -> InputError:
    return InputError(f"{path.name} is not a whole gzip file. Copy or export it again.")


def unpacked_copy(path: Path, folder: Path) -> Path:
    """Of a gzip file, for the formats that cannot be read as a stream."""
    copy = folder / path.stem
    with suppress(*_GZIP_FAULTS), _opened(path) as packed, copy.open("wb") as file:
        while file.write(packed.read(_BLOCK)):
            if file.tell() > MAX_UNPACKED:
                raise InputError(
                    f"{path.name} is past the limit of {MAX_UNPACKED / 1e9:g} GB when unpacked. "
                    "Unpack it first."
                )
        return copy
    raise _damaged(path)


def read_text(path: Path, encoding: str | None = None, fix: str = "Save it as UTF-8.") -> str:
    text = next(runs_of(text_blocks(path, encoding, fix), MAX_WHOLE + 1), "")
    if len(text) > MAX_WHOLE:
        raise InputError(
            f"{path.name} is past the limit of {MAX_WHOLE:,} characters. Check that it is the "
            "file that you meant."
        )
    return text


def text_blocks(path: Path, encoding: str | None, fix: str) -> Iterator[str]:
    """The file's text in runs of whole lines, with no byte-order mark and only line feeds.

    It is UTF-8 unless its first bytes say that it is UTF-16 or UTF-32.
    """
    with suppress(*_GZIP_FAULTS), _opened(path) as raw:
        encoding = encoding or json.detect_encoding(raw.read(4))
        raw.seek(0)
        file = io.TextIOWrapper(raw, encoding)
        try:
            yield _to_line_end("", file, path).removeprefix("\ufeff")
            while block := file.read(_BLOCK):
                yield _to_line_end(block, file, path)
            return
        except UnicodeDecodeError as error:
            good = raw.tell() - len(error.object) + error.start
        except UnicodeError:
            good = 0
        raw.seek(0)
        sizes = (min(_BLOCK, good - start) for start in range(0, good, _BLOCK))
        line = 1 + sum(raw.read(size).count(b"\n") for size in sizes)
        # Raised out here because the decoder's error holds the file's bytes.
        raise InputError(f"Line {line} of {path.name} is not {encoding} text. {fix}")
    raise _damaged(path)


def _to_line_end(block: str, file: IO[str], path: Path) -> str:
    left = MAX_LINE - (len(block) - block.rfind("\n") - 1)
    rest = file.readline(left + 1)
    if len(rest) - rest.endswith("\n") > left:
        raise InputError(
            f"A line of {path.name} is past the limit of {MAX_LINE:,} characters. Export it "
            "again, with a line for each record."
        )
    return block + rest


def runs_of(blocks: Iterable[str], size: int) -> Iterator[str]:
    """The blocks joined into runs of at least this many characters, but for the last."""
    run, held = [], 0
    for block in blocks:
        run.append(block)
        if (held := held + len(block)) >= size:
            yield "".join(run)
            run, held = [], 0
    if held:
        yield "".join(run)


def fold(name: str) -> str:
    """A column's name without its case, spacing or Unicode form, nor _ and - between words."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"\s+|(?<=\w)[_-](?=\w)", "", plain)
