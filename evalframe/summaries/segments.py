"""Array operations on groups that lie one after another.

Group `g` is `values[offsets[g]:offsets[g + 1]]`, so there is one more offset than groups.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from evalframe.parallel import CHUNK_ROWS

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]

# From this size on, a call for each group costs less than gathering groups into a matrix.
_OWN_CALL_ROWS = 500


def offsets_of(sizes: Array) -> Array:
    """The offsets of groups of these sizes.

    >>> offsets_of(np.array([2, 0, 3])).tolist()
    [0, 2, 2, 5]
    """
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def reduce_groups(values: Array, offsets: Array, reducer: np.ufunc = np.add) -> Array:
    """Each group's sum (or other reduction) along the first axis; 0 for an empty group.

    >>> reduce_groups(np.array([1, 2, 3]), np.array([0, 2, 2, 3])).tolist()
    [3.0, 0.0, 3.0]
    """
    filled = offsets[1:] > offsets[:-1]
    result = np.zeros((len(filled), *values.shape[1:]))
    if filled.any():
        result[filled] = reducer.reduceat(values, offsets[:-1][filled], dtype=np.float64)
    return result


def per_row(values: Array, offsets: Array) -> Array:
    """Each group's value for each of its rows; a lone group's value is left to broadcast."""
    return values if len(values) == 1 else np.repeat(values, np.diff(offsets))


def group_index(offsets: Array, dtype: type = np.int64) -> Array:
    """The number of the group that each row is in."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=dtype), np.diff(offsets))


def rows_of_groups(offsets: Array, groups: Array) -> tuple[Array, Array]:
    """The rows of these groups in this order, and their offsets once gathered.

    >>> [a.tolist() for a in rows_of_groups(np.array([0, 2, 3]), np.array([1, 0]))]
    [[2, 0, 1], [0, 1, 3]]
    """
    sizes = np.diff(offsets)[groups]
    gathered = offsets_of(sizes)
    return np.repeat(offsets[groups] - gathered[:-1], sizes) + np.arange(gathered[-1]), gathered


def update_groups(values: Array, offsets: Array, update: Callable[[Array], object]) -> None:
    """Apply `update`, which works in place along the last axis, to each group.

    Small groups of one size go through it together, as the rows of a matrix.

    >>> values = np.array([2, 1, 9, 4, 3])
    >>> update_groups(values, np.array([0, 2, 3, 5]), np.ndarray.sort)
    >>> values.tolist()
    [1, 2, 9, 3, 4]
    """
    sizes = np.diff(offsets)
    if len(sizes) <= 16 or sizes.mean() >= _OWN_CALL_ROWS:
        for start, stop in pairwise(offsets.tolist()):
            update(values[start:stop])
        return
    by_size = np.argsort(sizes)
    for alike in np.split(by_size, np.flatnonzero(np.diff(sizes[by_size])) + 1):
        if (size := sizes[alike[0]]) > 1:
            windows = sliding_window_view(values, size, writeable=True)
            matrix = windows[offsets[alike]]
            update(matrix)
            windows[offsets[alike]] = matrix


def group_blocks(offsets: Array) -> list[Array]:
    """The offsets, split into runs of whole groups with about `CHUNK_ROWS` rows each."""
    marks = np.arange(CHUNK_ROWS, offsets[-1], CHUNK_ROWS)
    cuts = np.unique([0, *np.searchsorted(offsets, marks), len(offsets) - 1])
    return [offsets[first : last + 1] for first, last in pairwise(cuts)]
