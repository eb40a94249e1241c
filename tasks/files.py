"""How stages keep tables and arrays in the store."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hideflow.arrays import Arrays
from hideflow.sources.release import write_parquet
from hideflow.workspace import Ref, Workspace
from hideflow.workspace.store import SNAPSHOT_SUFFIX


def load_table(workspace: Workspace, ref: Ref) -> pa.Table:
    return pq.ParquetFile(workspace.store.path(ref)).read()


def save_table(workspace: Workspace, table: pa.Table) -> Ref:
    with workspace.scratch() as folder:
        write_parquet(table, folder / "table")
        return workspace.store.put_bytes((folder / "table").read_bytes(), SNAPSHOT_SUFFIX)


def save_arrays(workspace: Workspace, arrays: Mapping[str, Any]) -> Ref:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return workspace.store.put_bytes(buffer.getvalue(), ".npz")


def load_arrays(workspace: Workspace, ref: Ref) -> Arrays:
    with np.load(workspace.store.path(ref)) as arrays:
        return dict(arrays)
