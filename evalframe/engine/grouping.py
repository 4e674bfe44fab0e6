"""Bringing the rows of each group together."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import NamedTuple

import numpy as np
import polars as pl

from evalframe import limits
from evalframe.engine.integer_keys import order_by_integers
from evalframe.parallel import chunks, thread_map
from evalframe.summaries.inputs import to_array
from evalframe.summaries.segments import Array, offsets_of, rows_of_groups

_PROBE_ROWS = 4_096
_SHORTEST_RUN = 4  # rows in shorter runs, on average, count as shuffled


class Grouped(NamedTuple):
    """A row of `keys` for each group, whose rows are `frame[offsets[g]:offsets[g + 1]]`."""

    keys: pl.DataFrame
    frame: pl.DataFrame
    offsets: Array


def gather_groups(frame: pl.DataFrame, keys: list[str], *, sort: bool) -> Grouped:
    """Group rows by `keys`, in the order of the keys if `sort`. Rows keep their order in a group.

    Rows that already lie together, as in most files, are not copied.

    >>> grouped = gather_groups(pl.DataFrame({"k": [2, 1, 2], "v": [7, 8, 9]}), ["k"], sort=True)
    >>> grouped.keys["k"].to_list(), grouped.frame["v"].to_list(), grouped.offsets.tolist()
    ([1, 2], [8, 7, 9], [0, 1, 3])
    """
    if not keys:
        return Grouped(pl.DataFrame(height=1), frame, np.array([0, frame.height]))
    if (starts := long_runs(frame, keys, _SHORTEST_RUN)) is not None:
        return from_runs(frame, keys, starts, sort=sort)
    if frame.height and (ordered := order_by_integers(frame[keys])):
        order, offsets = ordered
        require_few_groups(len(offsets) - 1)
        return Grouped(
            frame[keys][order[offsets[:-1]]], _gather(_without(frame, keys), order), offsets
        )
    return _from_shuffled(frame, keys, sort=sort)


def long_runs(frame: pl.DataFrame, keys: list[str], length: int) -> Array | None:
    """The rows at which any key changes, if the runs between them have this length on average."""
    if frame.height < length:
        return None
    probe = frame.slice(0, _PROBE_ROWS)
    if frame.height > _PROBE_ROWS and (len(_run_starts(probe, keys)) - 1) * length > _PROBE_ROWS:
        return None
    starts = _run_starts(frame, keys)
    return starts if len(starts) * length <= frame.height else None


def require_few_groups(count: int) -> None:
    """Refuse more groups than the limit."""
    remedy = "Is a continuous column among the keys or in by=? Cut it into bands first."
    limits.require_within(limits.GROUPS, count, "groups", remedy)


def key_order(keys: pl.DataFrame) -> Array:
    """The stable order that sorts these keys."""
    if not keys.width or keys.is_sorted(keys.columns):
        return np.arange(keys.height, dtype=np.uint32)
    return keys.select(pl.arg_sort_by(keys.columns, maintain_order=True)).to_series().to_numpy()


def select_keys(keys: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """These columns of a frame of keys. With none of them it still has its height."""
    return keys[list(names)] if names else pl.DataFrame(height=keys.height)


def take_keys(keys: pl.DataFrame, rows: Array) -> pl.DataFrame:
    """These rows of a frame of keys, which may have no columns."""
    if not keys.width:
        return pl.DataFrame(height=len(rows))
    return keys[rows]


def repeat_keys(keys: pl.DataFrame, times: Array | int) -> pl.DataFrame:
    """Each row of keys, so many times over."""
    if keys.height == 1:
        height = int(np.sum(times))
        if not keys.width:
            return pl.DataFrame(height=height)
        return pl.DataFrame([column.new_from_index(0, height) for column in keys])
    return take_keys(keys, np.repeat(np.arange(keys.height, dtype=np.uint32), times))


def sorted_runs(keys: pl.DataFrame) -> tuple[pl.DataFrame, Array, Array]:
    """The distinct `keys`, sorted; the order that sorts all rows; and each key's offset in it."""
    order = key_order(keys)
    ordered = take_keys(keys, order)
    starts = _run_starts(ordered, keys.columns)
    return take_keys(ordered, starts), order, np.append(starts, keys.height)


def _run_starts(frame: pl.DataFrame, keys: list[str]) -> Array:
    """The rows at which any key changes."""
    if frame.height <= 1 or not keys:
        return np.zeros(min(frame.height, 1), np.int64)

    def starts_after(part: slice) -> Array:
        """A part at a time, since shifting a column of many chunks would copy all of it."""
        rows = frame[keys][part.start : part.stop + 1].rechunk()
        changes = (key.slice(1).ne_missing(key.slice(0, rows.height - 1)) for key in rows)
        return np.asarray(np.flatnonzero(to_array(reduce(or_, changes))) + (part.start + 1))

    return np.concatenate([[0], *thread_map(starts_after, chunks(frame.height - 1))])


def _gather(frame: pl.DataFrame, rows: Array) -> pl.DataFrame:
    """`frame[rows]`, with all cores on each column of floats. Polars gives a column one core."""

    def gather(column: pl.Series) -> pl.Series:
        if column.dtype not in (pl.Float32, pl.Float64) or column.has_nulls():
            return column[rows]
        values = column.to_numpy()
        taken = np.empty(len(rows), values.dtype)
        thread_map(lambda p: values.take(rows[p], out=taken[p], mode="wrap"), chunks(len(rows)))
        return pl.Series(column.name, taken)

    return pl.DataFrame([gather(column) for column in frame])


def _without(frame: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """`frame.drop(keys)`, without the cost of planning a query."""
    return select_keys(frame, [name for name in frame.columns if name not in keys])


def from_runs(frame: pl.DataFrame, keys: list[str], starts: Array, *, sort: bool) -> Grouped:
    """`gather_groups`, given the `long_runs`."""
    run_keys, rest = frame[keys][starts], _without(frame, keys)
    offsets = np.append(starts, frame.height)
    distinct, order, run_offsets = sorted_runs(run_keys)
    require_few_groups(distinct.height)
    if distinct.height == len(starts) and (not sort or (order[1:] > order[:-1]).all()):
        return Grouped(run_keys, rest, offsets)
    rows, moved = rows_of_groups(offsets, order)
    return Grouped(distinct, _gather(rest, rows), moved[run_offsets])


def _from_shuffled(frame: pl.DataFrame, keys: list[str], *, sort: bool) -> Grouped:
    lists = frame.lazy().group_by(keys).agg(pl.all()).collect()
    require_few_groups(lists.height)
    if sort:
        lists = lists.sort(keys)
    columns = lists.drop(keys).get_columns()
    rows = pl.DataFrame([column.explode(empty_as_null=False) for column in columns])
    return Grouped(lists.select(keys), rows, offsets_of(columns[0].list.len().to_numpy()))


def partition(keys: pl.DataFrame, names: list[str]) -> list[Array]:
    """The rows of `keys` that share each value of the columns `names`, in the order of those."""
    _, order, offsets = sorted_runs(select_keys(keys, names))
    return [order[start:stop].astype(np.int64) for start, stop in pairwise(offsets)]
