"""Showing progress on stderr."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.status import Status
from rich.text import Text

from hideflow.progress import progress

SECONDS_BETWEEN_DETAILS = 10  # where there is no terminal to redraw


class _Display(logging.Handler):
    def __init__(self, console: Console, status: Status) -> None:
        super().__init__()
        self._console, self._status, self._last_line = console, status, time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        message, lasting = Text(record.getMessage()), record.levelno >= logging.INFO
        if not lasting and self._console.is_terminal:
            self._status.update(message)
        elif lasting or time.monotonic() - self._last_line > SECONDS_BETWEEN_DETAILS:
            self._console.print(message, style="dim", soft_wrap=True)
            self._last_line = time.monotonic()


@contextmanager
def showing_progress() -> Iterator[None]:
    console = Console(stderr=True)
    with console.status("starting") as status:
        display = _Display(console, status)
        progress.addHandler(display)
        progress.setLevel(logging.DEBUG)
        progress.propagate = False
        try:
            yield
        finally:
            progress.removeHandler(display)
