"""How stages keep tables and arrays in the store."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hideflow.arrays import Arrays
from hideflow.mechanisms.regime import Regime
from hideflow.policy.file import Policy
from hideflow.sources.coded import narrowed, plain
from hideflow.sources.labels import whole
from hideflow.sources.shipped import read_shipped
from hideflow.sources.stored import read_encoded, write_parquet
from hideflow.tasks.held import held
from hideflow.workspace import Ref, Workspace
from hideflow.workspace.store import SNAPSHOT_SUFFIX


def load_table(workspace: Workspace, ref: Ref) -> pa.Table:
    return pq.ParquetFile(workspace.store.path(ref)).read()


def load_encoded(workspace: Workspace, ref: Ref) -> pa.Table:
    """With each column of few values in a byte or two for each row."""

    def read() -> pa.Table:
        table = read_encoded(workspace.store.path(ref))
        return pa.table([whole(narrowed(c)) for c in table.columns], names=table.column_names)

    return held(workspace, "cells", ref, read)


def load_cells(workspace: Workspace, ref: Ref, regime: Regime | None) -> pa.Table:
    """In the form that the regime's mechanism takes."""
    cells = load_encoded(workspace, ref)
    return cells if takes_encoded(regime) else plain(cells)


def load_shipped(workspace: Workspace, ref: Ref, policy: Policy, regime: Regime | None) -> pa.Table:
    """Always from the stored file, and never from the table that it was written from."""
    path, encoded = workspace.store.path(ref), takes_encoded(regime)
    return held(workspace, "file", ref, lambda: read_shipped(path, policy, encoded=encoded))


def takes_encoded(regime: Regime | None) -> bool:
    return regime is not None and regime.method == "joint"


def save_table(workspace: Workspace, table: pa.Table) -> Ref:
    with workspace.scratch() as folder:
        write_parquet(table, file := folder / f"table{SNAPSHOT_SUFFIX}")
        return workspace.store.put_file(file)


def save_arrays(workspace: Workspace, arrays: Mapping[str, Any]) -> Ref:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return workspace.store.put_bytes(buffer.getvalue(), ".npz")


def load_arrays(workspace: Workspace, ref: Ref) -> Arrays:
    with np.load(workspace.store.path(ref)) as arrays:
        return dict(arrays)
