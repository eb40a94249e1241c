"""What the stages of one run have loaded, so that the next need not load it again.

It goes with the run's `Workspace` object. A stage that finds nothing here loads all by itself.
"""

from collections.abc import Callable
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

import pyarrow as pa

from hideflow.workspace import Workspace

Value = TypeVar("Value")
_held: WeakKeyDictionary[Workspace, dict[str, tuple[object, object]]] = WeakKeyDictionary()


def held(workspace: Workspace, kind: str, key: object, make: Callable[[], Value]) -> Value:
    """One value of each kind. `key` is all that it depends on."""
    values = _held.setdefault(workspace, {})
    if kind not in values or values[kind][0] != key:
        forget(workspace, kind)
        values[kind] = key, make()
    pa.default_memory_pool().release_unused()
    return cast(Value, values[kind][1])


def forget(workspace: Workspace, *kinds: str) -> None:
    for kind in kinds:
        _held.get(workspace, {}).pop(kind, None)
    pa.default_memory_pool().release_unused()
