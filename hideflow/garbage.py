"""Pausing Python's garbage collector, which takes a third of the time of a large import."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collection(*, for_good: bool = False) -> Iterator[None]:
    """For work that makes millions of objects and next to no garbage, as imports do.

    With `for_good`, all that is alive at the end is never looked at again, not even at exit.
    That is for a process of hideflow's own.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if for_good:
            gc.freeze()
        if was_enabled:
            gc.enable()
