"""What `source` names: a file, a pattern of parts, a SQLite file, or PostgreSQL as `env:NAME`."""

import glob
import os
import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from hideflow.errors import InputError
from hideflow.text import require_file

SQLITE_SUFFIXES = (".sqlite", ".sqlite3", ".db")
UNFINISHED_SUFFIXES = (".tmp", ".part", ".partial", ".filepart", ".crdownload", "~")
_VARIABLE = re.compile(r"env:([A-Za-z_]\w*)")
_ADDRESS = re.compile(
    r"^env:|^\s*[a-z][\w+:]+:/|(^|[\s;?&])(password|pwd|dbname)\s*=", re.IGNORECASE
)
_ADDRESS_ADVICE = (
    "a database's address can hold a password, so put it in an environment variable, and name "
    'that, as in "env:HR_DATABASE"'
)


def variable_of(source: Path) -> str | None:
    """The environment variable that holds a server's URL."""
    named = _VARIABLE.fullmatch(str(source))
    return named[1] if named else None


def _is_an_address(source: Path) -> bool:
    return not variable_of(source) and bool(_ADDRESS.search(str(source)))


def _without_address(source: Path) -> Path:
    if _is_an_address(source):
        raise ValueError(_ADDRESS_ADVICE)
    return source


Location = Annotated[Path, AfterValidator(_without_address)]


def refuse_address(source: Path) -> None:
    """For a source from the command line, before any message can quote it."""
    if _is_an_address(source):
        raise InputError(f"Name the source another way: {_ADDRESS_ADVICE}.")


def located(source: Path, folder: Path) -> Path:
    return source if variable_of(source) else (folder / source.expanduser()).absolute()


def is_database(source: Path) -> bool:
    refuse_address(source)
    return bool(variable_of(source)) or source.suffix.lower() in SQLITE_SUFFIXES


def server_url(variable: str) -> str:
    url = os.environ.get(variable, "")
    if not url.startswith(("postgresql://", "postgres://")):
        raise InputError(
            f"The environment variable {variable} {'holds no' if url else 'is not set to a'} "
            "PostgreSQL URL. Give it the form postgresql://USER:PASSWORD@HOST/DATABASE."
        )
    return url


def fixed_part(source: Path) -> Path:
    """The longest start of the path that exists. Whatever its name holds, it is no pattern."""
    return next(path for path in (source, *source.parents) if os.path.lexists(path))


def is_pattern(source: Path) -> bool:
    """Brackets alone make none, or t1.csv would stand in for a missing t[1].csv."""
    return bool({"*", "?"} & {*str(source.relative_to(fixed_part(source)))})


def parts_of(source: Path) -> list[Path]:
    """The finished files that it matches, each once, in the order of their paths."""
    if not is_pattern(source):
        return [source]
    folder = fixed_part(source)
    pattern = source.relative_to(folder)
    names = glob.glob(str(pattern), root_dir=folder, recursive=True)  # noqa: PTH207 (skips hidden)
    files: dict[str, Path] = {}
    for name in sorted(map(Path, names)):
        # Spark and its like keep their own files under names such as _SUCCESS and _temporary.
        is_aside = any(part.startswith("_") and part not in pattern.parts for part in name.parts)
        is_aside = is_aside and not pattern.name.startswith("_")
        if not (is_aside or name.name.lower().endswith(UNFINISHED_SUFFIXES)):
            files.setdefault(os.path.realpath(folder / name), folder / name)
    return [file for real, file in files.items() if not os.path.isdir(real)]  # noqa: PTH112


def require_parts(source: Path) -> list[Path]:
    refuse_address(source)
    if not (parts := parts_of(source)):
        raise InputError(f"No file matches {source}. Check the pattern and permissions.")
    for part in parts:
        require_file(part)
    return parts


def require_source(source: Path) -> None:
    """As far as can be told without reading it."""
    if variable := variable_of(source):
        server_url(variable)
    else:
        require_parts(source)
