"""Running NumPy work on all cores. Sorts and element-wise loops release the GIL."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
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


def thread_map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`[function(item) for item in items]`, on all cores."""
    workers = min(THREADS, len(items))
    if workers <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(function, items))


def chunks(length: int, size: int = CHUNK_ROWS) -> list[slice]:
    """Slices that cover `range(length)`; one empty slice if there is nothing to cover.

    >>> chunks(5, 3)
    [slice(0, 3, None), slice(3, 5, None)]
    """
    return [slice(start, min(start + size, length)) for start in range(0, max(length, 1), size)]
