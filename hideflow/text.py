"""Opening a user's file, with errors that never quote its contents, and comparing names."""

import json
import os
import re
import unicodedata
from pathlib import Path

from hideflow.errors import InputError


def require_file(path: Path) -> None:
    if not (os.access(path, os.R_OK) and path.is_file()):
        raise InputError(f"There is no readable file at {path}. Check the path and permissions.")


def read_text(path: Path, encoding: str | None = None, fix: str = "Save it as UTF-8.") -> str:
    """The file's text, with no byte-order mark and with every line ending as a line feed.

    It is UTF-8 unless its first bytes say that it is UTF-16 or UTF-32.
    """
    require_file(path)
    with path.open("rb") as file:
        encoding = encoding or json.detect_encoding(file.read(4))
    try:
        return path.read_text(encoding=encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
    except UnicodeError:
        line = 1
    # Raised out here because the decoder's error holds the file's bytes.
    raise InputError(f"Line {line} of {path.name} is not {encoding} text. {fix}")


def fold(name: str) -> str:
    """A column's name without its case, spacing or Unicode form, nor _ and - between words."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"\s+|(?<=\w)[_-](?=\w)", "", plain)
