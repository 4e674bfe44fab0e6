"""Running NumPy work on all cores. Sorts and element-wise loops release the GIL."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import polars as pl

T = TypeVar("T")
R = TypeVar("R")

# Rows handled at a time: few enough for temporaries to stay in cache, and enough to make the
# cost of calling NumPy negligible.
CHUNK_ROWS = 1 << 17

# glibc hands large freed blocks back to the system, so each chunk's temporaries would be faulted
# in anew, which halves the speed. Freeing one block raises its idea of "large" to that size: see
# M_MMAP_THRESHOLD in mallopt(3). The block's pages are never touched.
np.empty(1 << 24, np.uint8)


# The size of Polars' pool, so that POLARS_MAX_THREADS governs all of evalframe. It is read here
# because Polars answers 1 from inside a streaming query, which is where lazy verbs run.
THREADS = pl.thread_pool_size()


_thread = threading.local()


def free_threads() -> int:
    """How many threads this one may use: one, if it is itself a worker among others."""
    return 1 if getattr(_thread, "is_worker", False) else THREADS


def _pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, initializer=lambda: setattr(_thread, "is_worker", True))


def thread_map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`[function(item) for item in items]`, on all cores."""
    workers = min(free_threads(), len(items))
    if workers <= 1:
        return [function(item) for item in items]
    with _pool(workers) as pool:
        return list(pool.map(function, items))


def thread_stream(function: Callable[[T], R], items: Iterable[T], most: int) -> Iterator[R]:
    """`map(function, items)`, with up to `most` items in hand at a time.

    >>> list(thread_stream(abs, iter([-1, 2, -3]), most=2))
    [1, 2, 3]
    """
    workers = min(free_threads(), most)
    with _pool(workers) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def chunks(length: int, size: int = CHUNK_ROWS) -> list[slice]:
    """Slices that cover `range(length)`; one empty slice if there is nothing to cover.

    >>> chunks(5, 3)
    [slice(0, 3, None), slice(3, 5, None)]
    """
    return [slice(start, min(start + size, length)) for start in range(0, max(length, 1), size)]
