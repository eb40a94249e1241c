"""How inner loops are compiled and spread over cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import islice
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from threadpoolctl import ThreadpoolController

Function = TypeVar("Function", bound=Callable[..., object])
Item = TypeVar("Item")
Value = TypeVar("Value")
Spreader = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
_spreader: ContextVar[Spreader] = ContextVar("spreader")


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    compiler = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
    return cast(Function, compiler(function))


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_context: Any, table: Any, row: Any) -> Any:
    """In a kernel, `prefetch(table, row)` starts loading the row's first and last cache lines."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        array = context.make_array(table)(context, builder, arguments[0])
        stride = builder.extract_value(array.strides, 0)
        start = builder.mul(stride, context.cast(builder, arguments[1], row, numba.intp))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in start, builder.add(start, builder.sub(stride, stride.type(1))):
            address = cgutils.pointer_add(builder, array.data, offset, cgutils.voidptr_t)
            builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return numba.void(table, row), generate


def workers() -> int:
    return int(numba.config.NUMBA_NUM_THREADS)


def spread(work: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
    """`map`, in order and a few items at a time, on threads or wherever `spreading` says.

    The work may run twice, or on another machine. So it must be pure, and it, the items and the
    results must pickle. None of them may hold the secret key.
    """
    return _spreader.get(_on_threads)(work, items)


@contextmanager
def spreading(spreader: Spreader) -> Iterator[None]:
    token = _spreader.set(spreader)
    try:
        yield
    finally:
        _spreader.reset(token)


def _on_threads(work: Callable[[Item], Value], items: Iterable[Item]) -> Iterator[Value]:
    with ThreadPoolExecutor(workers()) as pool:
        yield from results((pool.submit(work, item) for item in items), ahead=workers())


def results(futures: Iterator[Any], ahead: int) -> Iterator[Any]:
    """In order. Taking a future from the iterator starts it, so only a few are taken early."""
    running = list(islice(futures, ahead))
    while running:
        running += islice(futures, 1)
        yield running.pop(0).result()


def one_blas_thread() -> AbstractContextManager[object]:
    """Threads only slow these thin products down, and make their rounding depend on the machine."""
    return cast(AbstractContextManager[object], _thread_pools().limit(limits=1, user_api="blas"))


_thread_pools = cache(ThreadpoolController)
