"""Opening a user's file, with errors that never quote its contents."""

import os
from pathlib import Path

from hideflow.errors import InputError


def require_file(path: Path) -> None:
    if not (os.access(path, os.R_OK) and path.is_file()):
        raise InputError(f"There is no readable file at {path}. Check the path and permissions.")


def read_text(path: Path, encoding: str = "utf-8", fix: str = "Save it as UTF-8.") -> str:
    """The file's text, with no byte-order mark and with every line ending as a line feed."""
    require_file(path)
    try:
        return path.read_text(encoding=encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
    except UnicodeError:
        line = 1
    # Raised out here because the decoder's error holds the file's bytes.
    raise InputError(f"Line {line} of {path.name} is not {encoding} text. {fix}")
