"""File operations that survive a crash: what they report as done is on the disk, whole."""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

PARTIAL_PREFIX = ".partial-"


def make_folder(folder: Path) -> Path:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync(folder.parent)
    return folder


def write(path: Path, content: Path | bytes | Iterable[bytes], mode: int = 0o600) -> None:
    """Put these bytes, or a copy of this file, at `path` all at once."""
    partial = make_folder(path.parent) / f"{PARTIAL_PREFIX}{uuid4().hex}"
    try:
        if isinstance(content, Path):
            shutil.copyfile(content, partial)
        else:
            with partial.open("wb") as file:
                file.writelines([content] if isinstance(content, bytes) else content)
        partial.chmod(mode)
        move(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def move(source: Path, target: Path) -> None:
    _sync(source)
    make_folder(target.parent)
    source.replace(target)
    for folder in {target.parent, source.parent}:
        _sync(folder)


def remove(path: Path) -> None:
    path.unlink()
    _sync(path.parent)


@contextmanager
def locked(folder: Path, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Hold a folder against other processes. The system lets go if the holder dies."""
    with _opened(make_folder(folder)) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _sync(path: Path) -> None:
    with _opened(path) as descriptor:
        os.fsync(descriptor)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
