"""Short names for the array types, and a sparse matrix as arrays that can be stored."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bytes: TypeAlias = NDArray[np.uint8]
Flags: TypeAlias = NDArray[np.bool_]
SparseMatrix: TypeAlias = "sparse.csr_array[np.float64, tuple[int, int]]"
Arrays: TypeAlias = dict[str, NDArray[Any]]


def as_arrays(matrix: SparseMatrix) -> Arrays:
    """As `scipy.sparse.save_npz` names them, so that `load_npz` reads the stored file."""
    parts: Arrays = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
    return parts | {"format": np.array(b"csr"), "shape": np.array(matrix.shape)}


def as_sparse(arrays: Arrays) -> SparseMatrix:
    rows, columns = arrays["shape"]
    return sparse.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), (rows, columns))
