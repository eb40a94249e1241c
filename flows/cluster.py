"""Spreading a run's pure work over a Dask cluster, when HIDEFLOW_DASK asks for one."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from hideflow.compiled import spreading
from hideflow.errors import InputError
from hideflow.workspace import Workspace

_CHOICE = re.compile(r"local(:(?P<workers>[1-9]\d{0,2}))?|(?P<address>(tls|tcp)://[^/@\s]+:\d+)")


@contextmanager
def chosen_cluster(workspace: Workspace) -> Iterator[None]:
    """For use under the workspace's lock, as the work passes through its scratch folder."""
    if not (setting := os.environ.get("HIDEFLOW_DASK")):
        yield
        return
    if not (choice := _CHOICE.fullmatch(setting)):
        raise InputError(
            "HIDEFLOW_DASK must be local, local:WORKERS, or a scheduler's address such as "
            "tls://host:8786. Unset it to run without Dask."
        )
    if find_spec("prefect_dask") is None:
        raise InputError("HIDEFLOW_DASK needs an extra: pip install 'hideflow[dask]'.")
    from hideflow.flows.dask_client import Courier, connected

    with (
        workspace.scratch() as folder,
        connected(choice["address"], int(choice["workers"] or 0), folder) as client,
        spreading(Courier(client, folder).spread),
    ):
        yield
