"""The run's side of a Dask cluster. Work and results pass as files, and Dask sees their paths."""

import logging
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Future, KilledWorker, Nanny, Security, SpecCluster
from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect_dask.task_runners import DaskTaskRunner

from hideflow.compiled import results, workers
from hideflow.errors import HideflowError
from hideflow.flows.dask_worker import ANSWER_SUFFIX, PrivateScheduler, PrivateWorker, do
from hideflow.progress import progress
from hideflow.tasks.stage import discreet
from hideflow.trail.versions import source_sha256

PATIENCE_SECONDS = 120  # for a cluster that has no worker
CHECK_SECONDS = 10
_LOOPBACK = "127.0.0.1"


@contextmanager
def connected(address: str | None, size: int, folder: Path) -> Iterator[Client]:
    """To the scheduler at this address, or else to a new cluster on this machine."""
    with ExitStack() as stack:
        # These would also reach this process, and leave it a single thread.
        stack.enter_context(dask.config.set({"distributed.nanny.pre-spawn-environ": {}}))
        runner = DaskTaskRunner(address=address) if address else _local(size or workers(), folder)
        try:
            client = stack.enter_context(runner).client
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise HideflowError(
                f"The Dask cluster did not answer ({type(error).__name__}). Check HIDEFLOW_DASK, "
                "and Dask's own settings for TLS."
            ) from None
        _require_worker(client)
        yield client


class Courier:
    """Each item is a Prefect task, whose engine stays in this process while a worker does its work.

    To run the engine on the worker, prefect-dask would send the scheduler Prefect's credential
    and the calling stage, whose policy can quote cells.
    """

    def __init__(self, client: Client, folder: Path) -> None:
        self._client, self._folder, self._numbers = client, folder, count()

    def spread(self, work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        part = Task(discreet(self._do), name="part", cache_policy=NO_CACHE, persist_result=False)
        started = (part.submit(self._pack(work, item)) for item in items)
        return results(started, ahead=2 * max(_threads(self._client), 1))

    def _pack(self, work: Callable[[Any], Any], item: object) -> Path:
        parcel = self._folder / f"{next(self._numbers)}.parcel"
        parcel.write_bytes(pickle.dumps((work, item), pickle.HIGHEST_PROTOCOL))
        return parcel

    def _do(self, parcel: Path) -> object:
        future = self._client.submit(do, str(parcel), source_sha256(), pure=False)
        if fault := self._outcome(future):
            raise HideflowError(f"A Dask worker {fault}")
        future.release()  # type: ignore[no-untyped-call]
        answer = parcel.with_suffix(ANSWER_SUFFIX)
        value, error = pickle.loads(answer.read_bytes())
        parcel.unlink()
        answer.unlink()
        if error is not None:
            raise error
        return value

    def _outcome(self, future: "Future[str | None]") -> str | None:
        while True:
            try:
                return future.result(CHECK_SECONDS)
            except TimeoutError:
                _require_worker(self._client)
            except KilledWorker:
                return "died on each try of one task. Give the workers more memory."
            except Exception as error:
                return f"or the scheduler was lost ({type(error).__name__}). See Dask's logs."


def _threads(client: Client) -> int:
    return int(sum(client.nthreads().values()))  # type: ignore[no-untyped-call]


def _require_worker(client: Client) -> None:
    if not _threads(client):
        progress.info("Waiting for a Dask worker.")
        try:
            client.wait_for_workers(1, PATIENCE_SECONDS)
        except TimeoutError:
            raise HideflowError(
                f"The Dask cluster had no worker for {PATIENCE_SECONDS} s. Start one, or unset "
                "HIDEFLOW_DASK."
            ) from None


def _local(size: int, folder: Path) -> DaskTaskRunner:
    """Every port is on loopback, and asks for a certificate that is made for this run."""
    security = Security.temporary()  # type: ignore[no-untyped-call]
    private = {"host": _LOOPBACK, "protocol": "tls", "security": security}
    worker = {
        "worker_class": PrivateWorker,
        "nthreads": 1,
        "memory_limit": 0,
        "local_directory": str(folder),
        "silence_logs": logging.CRITICAL,
    }
    layout = {
        "scheduler": {
            "cls": PrivateScheduler,
            "options": {**private, "port": 0, "dashboard": False},
        },
        "workers": {n: {"cls": Nanny, "options": private | worker} for n in range(size)},
        "security": security,
        "silence_logs": logging.CRITICAL,
    }
    return DaskTaskRunner(cluster_class=SpecCluster, cluster_kwargs=layout)
