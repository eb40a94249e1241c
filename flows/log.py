"""The log of a service, and of its runs."""

import logging

from hideflow.progress import progress


def log_to_stderr(line: str) -> None:
    display = logging.StreamHandler()
    display.setFormatter(logging.Formatter(line, "%Y-%m-%d %H:%M:%S"))
    progress.addHandler(display)
    progress.setLevel(logging.INFO)
    progress.propagate = False
