"""What a suite or a study is written with. Only the standard library, as peers import it too."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

HIDEFLOW = Path(sys.executable).with_name("hideflow")


class MissingError(Exception):
    """A peer or a data set is not here, so the work is skipped."""


@dataclass(frozen=True)
class Bench:
    data: Path
    scratch: Path
    peers: tuple[Path, ...] = ()
    only: str = ""
    cpu: bool = False

    def need(self, name):
        """The path of a data set that the caller reads itself. Without it, the rest is skipped."""
        path = self.data / name
        if not path.exists():
            raise MissingError(f"no {path.relative_to(self.data)} in --data")
        return path

    def wants(self, name):
        return self.only.lower() in name.lower()


class Call:
    """`function(timed, *arguments)`, which sets up, calls `timed(work)`, and may return figures.

    The function may be named as "module:function". It runs in the first interpreter that has the
    module `needs`: this one, or else a peer's.
    """

    def __init__(self, function, *arguments, needs=None, seconds=120, gigabytes=8):
        if callable(function):
            function = f"{function.__module__}:{function.__name__}"
        self.function, self.arguments, self.needs = function, arguments, needs
        self.seconds, self.gigabytes = seconds, gigabytes


class Command(Call):
    """A program, timed from start to exit. `figures(stdout, stderr)` may read its output."""

    def __init__(self, *words, cwd=None, status=0, repeat=1, figures=None, **limits):
        super().__init__("benchmarks.harness.worker:command", cwd, status, repeat, *words, **limits)
        self.figures: Callable[[str, str], dict] | None = figures


@dataclass(frozen=True)
class Comparison:
    """Those of one name give the growth. `goal` is the least ratio of their time to ours."""

    name: str
    size: int
    unit: str
    ours: Call
    against: dict[str, Call] = field(default_factory=dict)
    goal: float | None = 2
