"""What runs in a Dask worker. It imports no Prefect, and tells Dask nothing of the data."""

import pickle
import secrets
from pathlib import Path
from typing import Any

from distributed import Scheduler, Worker

from hideflow.compiled import one_blas_thread
from hideflow.trail.versions import source_sha256

ANSWER_SUFFIX = ".answer"


def do(parcel: str, source: str) -> str | None:
    """Do the work in this file, and leave its result or its exception beside it.

    Dask logs a task's exception, and that may quote a cell. So this raises none, and returns
    only what is wrong with the worker itself.
    """
    file = Path(parcel)
    if source != source_sha256():
        return "has another version of hideflow. Install the same one everywhere."
    try:
        work, item = pickle.loads(file.read_bytes())
        one_blas_thread()  # never lifted, as other tasks may be running
        answer: tuple[object, Exception | None]
        try:
            answer = work(item), None
        except Exception as error:
            answer = None, error
        # A worker that was given up for dead may still be writing the same answer.
        partial = file.with_suffix(f".{secrets.token_hex(8)}")
        partial.write_bytes(pickle.dumps(answer, pickle.HIGHEST_PROTOCOL))
        partial.replace(file.with_suffix(ANSWER_SUFFIX))
    except OSError:
        return (
            "cannot read and write the workspace. Mount it at the same path everywhere, run the "
            "workers as its owner, and check that it has room."
        )
    except Exception as error:
        return f"could not load or save its work ({type(error).__name__}). Check its packages."
    return None


class _WithoutHttp:
    """Even with no dashboard, Dask serves its logs and metrics to anyone who asks."""

    def start_http_server(self, *args: Any, **kwargs: Any) -> None:
        pass


class PrivateScheduler(_WithoutHttp, Scheduler):
    pass


class PrivateWorker(_WithoutHttp, Worker):
    pass
