"""How stages keep tables and arrays in the store."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from scipy import sparse

from hideflow.arrays import SparseMatrix
from hideflow.policy.protection import Protection
from hideflow.table.encoded import Encoded, encode
from hideflow.workspace import Ref, Workspace


def load_table(workspace: Workspace, ref: Ref) -> pa.Table:
    return pq.ParquetFile(workspace.store.path(ref)).read()


def load_encoded(workspace: Workspace, snapshot: Ref, protection: Protection) -> Encoded:
    return encode(load_table(workspace, snapshot), protection)


def save_arrays(workspace: Workspace, arrays: Mapping[str, Any]) -> Ref:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return workspace.store.put_bytes(buffer.getvalue(), ".npz")


def load_arrays(workspace: Workspace, ref: Ref) -> dict[str, NDArray[Any]]:
    with np.load(workspace.store.path(ref)) as arrays:
        return dict(arrays)


def save_mapping(workspace: Workspace, mapping: SparseMatrix) -> Ref:
    buffer = io.BytesIO()
    sparse.save_npz(buffer, mapping, compressed=False)
    return workspace.store.put_bytes(buffer.getvalue(), ".npz")


def load_mapping(workspace: Workspace, ref: Ref) -> SparseMatrix:
    return sparse.csr_array(sparse.load_npz(workspace.store.path(ref)))
