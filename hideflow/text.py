"""Opening a user's file, with errors that never quote its contents, and comparing names."""

import io
import json
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from hideflow.errors import InputError

_BLOCK = 1 << 18


def require_file(path: Path) -> None:
    if not (os.access(path, os.R_OK) and path.is_file()):
        raise InputError(f"There is no readable file at {path}. Check the path and permissions.")


def read_text(path: Path, encoding: str | None = None, fix: str = "Save it as UTF-8.") -> str:
    return "".join(text_blocks(path, encoding, fix))


def text_blocks(path: Path, encoding: str | None, fix: str) -> Iterator[str]:
    """The file's text in runs of whole lines, with no byte-order mark and only line feeds.

    It is UTF-8 unless its first bytes say that it is UTF-16 or UTF-32.
    """
    require_file(path)
    with path.open("rb") as raw:
        encoding = encoding or json.detect_encoding(raw.read(4))
        raw.seek(0)
        file = io.TextIOWrapper(raw, encoding)
        try:
            yield file.readline().removeprefix("\ufeff")
            while block := file.read(_BLOCK):
                yield block + file.readline()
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


def fold(name: str) -> str:
    """A column's name without its case, spacing or Unicode form, nor _ and - between words."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"\s+|(?<=\w)[_-](?=\w)", "", plain)
