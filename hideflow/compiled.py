"""How inner loops are compiled and spread over cores."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar, cast

import numba
from threadpoolctl import ThreadpoolController

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    compiler = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
    return cast(Function, compiler(function))


def workers() -> int:
    return int(numba.config.NUMBA_NUM_THREADS)


def one_blas_thread() -> AbstractContextManager[object]:
    """Threads only slow these thin products down, and make their rounding depend on the machine."""
    return cast(AbstractContextManager[object], _thread_pools().limit(limits=1, user_api="blas"))


_thread_pools = cache(ThreadpoolController)
