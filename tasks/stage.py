"""What every stage of a flow shares: caching by content, retries, and errors that quote no cell."""

import functools
import hashlib
import json
import os
import time
import traceback
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE, CachePolicy
from prefect.results import ResultRecord  # type: ignore[attr-defined]
from pydantic import BaseModel

from hideflow.errors import HideflowError, InputError
from hideflow.policy.protection import Protection
from hideflow.progress import progress
from hideflow.trail.versions import source_sha256
from hideflow.workspace import Ref, Workspace
from hideflow.workspace.store import file_sha256

Inputs = ParamSpec("Inputs")
Value = TypeVar("Value")
Result = TypeVar("Result", bound=BaseModel)
# The keys that say what to make of a table, and not how to understand it.
AIMS = {"name", "source", "read", "format", "budget", "mapping", "isolation", "utility"}
RETRY_DELAYS = [0.5, 2.0]
_cache_hits: ContextVar[list[str]] = ContextVar("cache_hits")


class StageError(HideflowError):
    """Stands in for an unexpected exception, whose own message may quote a cell."""


class TransientError(StageError):
    """A fault of the disk or the system, which may pass."""


@dataclass(frozen=True)
class Outcome(Generic[Value]):
    value: Value
    cached: bool


@contextmanager
def tracking_cache_hits() -> Iterator[list[str]]:
    """A list that gains the name of each stage served from the cache."""
    hits: list[str] = []
    token = _cache_hits.set(hits)
    try:
        yield hits
    finally:
        _cache_hits.reset(token)


def discreet(function: Callable[Inputs, Value]) -> Callable[Inputs, Value]:
    """Let only hideflow's own messages out of a function, with no cause or context."""

    @functools.wraps(function)
    def guarded(*args: Inputs.args, **kwargs: Inputs.kwargs) -> Value:
        try:
            return function(*args, **kwargs)
        except HideflowError as error:
            safe = error
            safe.__cause__ = safe.__context__ = None
        except Exception as error:
            safe = _stand_in(error)
        raise safe

    return guarded


def stage(
    *, cache: bool = True, ignore: Collection[str] = ()
) -> Callable[
    [Callable[Concatenate[Workspace, Inputs], Result]],
    Callable[Concatenate[Workspace, Inputs], Outcome[Result]],
]:
    """Run a function of a workspace and small inputs as a Prefect task.

    The cache key covers the inputs and hideflow's source. A path stands for its file's bytes.
    `ignore` names the policy's keys, such as its budget, that are not read.
    """

    def decorate(
        function: Callable[Concatenate[Workspace, Inputs], Result],
    ) -> Callable[Concatenate[Workspace, Inputs], Outcome[Result]]:
        def run(
            workspace: Workspace, /, *args: Inputs.args, **kwargs: Inputs.kwargs
        ) -> Outcome[Result]:
            def current_key() -> str | None:
                return _cache_key(function, [args, kwargs], ignore) if cache else None

            key = current_key()

            # Prefect copies and rebuilds parameters, so the function gets the originals, and
            # `upstream` only draws the graph.
            def attempt(upstream: object) -> Result:
                result = function(workspace, *args, **kwargs)
                if current_key() != key:
                    raise InputError("A file changed while it was being read. Run again.")
                return result

            task = Task(
                discreet(attempt),
                name=function.__name__,
                description=function.__doc__,
                cache_policy=NO_CACHE if key is None else _KeyedBy(key=key),
                refresh_cache=key is None or not _is_reusable(workspace, key),
                persist_result=cache,
                result_serializer="json",
                result_storage=workspace.cache,
                cache_result_in_memory=True,
                retries=len(RETRY_DELAYS),
                retry_delay_seconds=RETRY_DELAYS,
                retry_condition_fn=lambda task, task_run, state: isinstance(
                    state.data, TransientError
                ),
            )
            step, started = function.__name__.replace("_", " "), time.monotonic()
            progress.debug(step)
            state = task([*args, *kwargs.values()], return_state=True)
            outcome = Outcome(state.result(), cached=state.name == "Cached")
            if outcome.cached:
                _cache_hits.get([]).append(function.__name__)
            cost = "cached" if outcome.cached else f"{time.monotonic() - started:.1f} s"
            progress.info("%-14s %s", step, cost)
            return outcome

        return discreet(functools.update_wrapper(run, function))

    return decorate


@dataclass
class _KeyedBy(CachePolicy):
    key: str = ""

    def compute_key(self, *args: Any, **kwargs: Any) -> str:
        return self.key


def _stand_in(error: Exception) -> StageError:
    frames = traceback.extract_tb(error.__traceback__)
    trail = " > ".join(f"{Path(f.filename).name}:{f.lineno} {f.name}" for f in frames[1:])
    fault = f"{type(error).__name__} at {trail}"
    if isinstance(error, OSError):
        reason = os.strerror(error.errno) if isinstance(error.errno, int) else "A system fault"
        return TransientError(f"{reason} ({fault}). Check the disk, then run again.")
    return StageError(f"Unexpected {fault}. Its message is withheld, as it may quote a cell.")


def _cache_key(function: Callable[..., object], inputs: object, ignore: Collection[str]) -> str:
    identity = [function.__module__, function.__qualname__, source_sha256(), inputs]
    return content_digest(identity, ignore)


def content_digest(inputs: object, ignore: Collection[str]) -> str:
    def by_content(value: object) -> object:
        if isinstance(value, BaseModel):
            hashed = {name for name, field in type(value).model_fields.items() if not field.exclude}
            hashed -= {*ignore} if isinstance(value, Protection) else set()
            return {name: field for name, field in value if name in hashed}
        if isinstance(value, Path):
            readable = os.access(value, os.R_OK) and value.is_file()
            return [file_sha256(value), value.suffix] if readable else str(value)
        if isinstance(value, date):
            return value.isoformat()
        raise TypeError("a cached stage takes models, paths and JSON values")

    return hashlib.sha256(json.dumps(inputs, default=by_content).encode()).hexdigest()


def _is_reusable(workspace: Workspace, key: str) -> bool:
    """Prefect would serve a result whose files are gone, and fail on a damaged record."""
    try:
        result: object = ResultRecord.deserialize((workspace.cache / key).read_bytes()).result
    except Exception:
        return False
    return isinstance(result, BaseModel) and all(map(workspace.store.is_intact, _refs(result)))


def _refs(value: object) -> Iterator[Ref]:
    if isinstance(value, Ref):
        yield value
    elif isinstance(value, BaseModel | dict):
        yield from _refs(list(dict(value).values()))
    elif isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from _refs(item)
