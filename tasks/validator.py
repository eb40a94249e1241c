"""Validation in a process of its own, so that Great Expectations loads while Prefect does."""

import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module, util
from pathlib import Path
from typing import TYPE_CHECKING

from hideflow.garbage import without_collection

if TYPE_CHECKING:
    from hideflow.policy.protection import Protection
    from hideflow.validation import Validation

_process: ContextVar[subprocess.Popen[bytes]] = ContextVar("validator")


@contextmanager
def validating_apart() -> Iterator[subprocess.Popen[bytes]]:
    """The process answers once. It also ends when its input closes, however the run ends."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # a traceback may quote a cell
    ) as process:
        token = _process.set(process)
        try:
            yield process
        finally:
            _process.reset(token)
            process.kill()


def validate_snapshot(file: Path, protection: "Protection") -> "Validation":
    """Whatever goes wrong in the other process happens again here, and is raised as usual."""
    from hideflow.sources.stored import read_encoded
    from hideflow.validation import Validation, validate

    if (process := _process.get(None)) and process.poll() is None:
        answer, _ = process.communicate(pickle.dumps((file, protection)))
        if process.returncode == 0:
            return Validation.model_validate_json(answer)
    return validate(read_encoded(file), protection)


def load_lightly() -> None:
    """Great Expectations, for a process of hideflow's own.

    Half of its import goes to SQLAlchemy and scipy.stats, which checking a frame never uses.
    """
    from hideflow.expectations import load_library

    if "scipy.stats" not in sys.modules:
        spec = util.find_spec("scipy.stats")
        assert spec and spec.loader
        spec.loader = util.LazyLoader(spec.loader)
        stats = util.module_from_spec(spec)
        sys.modules["scipy.stats"] = vars(sys.modules["scipy"])["stats"] = stats
        spec.loader.exec_module(stats)
    sys.modules.setdefault("sqlalchemy", None)  # type: ignore[arg-type]
    load_library()
    if sys.modules["sqlalchemy"] is None:
        del sys.modules["sqlalchemy"]


if __name__ == "__main__":
    with without_collection(for_good=True):
        import_module("hideflow.validation")
        load_lightly()
    print(validate_snapshot(*pickle.load(sys.stdin.buffer)).model_dump_json())
