"""Columns computed at every distinct score of a ranking."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from evalframe.summaries.segments import Array, offsets_of, reduce_groups
from evalframe.summaries.steps import PieceSteps, Problem, map_steps


class Cuts(NamedTuple):
    """Thresholds, and the tp, fp, fn and tn at each along the last axis of `cells`."""

    threshold: Array
    cells: Array
    scaled: Mapping[Hashable, Array]  # the cells under other weights


Tabulate: TypeAlias = Callable[[Cuts], Sequence[Array]]


def sweep(
    problem: Problem,
    tabulate: Tabulate,
    schema: pl.Schema,
    *,
    from_infinity: bool = False,
    scaled_weights: Mapping[Hashable, Array] | None = None,
) -> tuple[pl.DataFrame, Array]:
    """The columns that `tabulate` makes of each distinct score, and each group's number of rows.

    Rows without weight make no threshold. `from_infinity` starts each group with a threshold
    that nothing passes. NaN becomes null.
    """
    scaled_weights = scaled_weights or {}
    if problem.weight is not None and not problem.weight.all():
        kept = problem.weight > 0
        offsets = offsets_of(reduce_groups(kept, problem.offsets).astype(np.int64))
        problem = Problem(problem.label[kept], problem.score[kept], problem.weight[kept], offsets)
        scaled_weights = {key: weight[kept] for key, weight in scaled_weights.items()}

    def cells_by_piece(part: PieceSteps) -> tuple[int, Array]:
        return part.piece.rows.start, _cells(part)

    # Asking for the order makes every pass cut the rows into the same pieces.
    scaled = {
        key: dict(map_steps(cells_by_piece, problem._replace(weight=weight), every_score=True)[0])
        for key, weight in scaled_weights.items()
    }
    # Each piece writes where its rows start. The pages that ties leave unused are never touched.
    capacity = len(problem.label) + from_infinity * len(problem.offsets)
    columns = [np.empty(capacity, dtype.to_python()) for dtype in schema.dtypes()]

    def fill(part: PieceSteps) -> tuple[slice, slice, Array]:
        piece, start = part.piece, part.piece.rows.start
        threshold, cells = piece.scores_of(piece.keys.take(part.last_row)), _cells(part)
        sizes = np.diff(part.offsets)
        if from_infinity:
            begins = (problem.offsets[piece.groups] >= start) & (sizes > 0)
            first = part.offsets[:-1][begins]
            tp, fp, fn, tn = cells[first].T
            nothing = np.array([0 * tp, 0 * fp, tp + fn, fp + tn])
            threshold = np.insert(threshold, first, np.inf)
            cells = np.insert(cells.T, first, nothing, axis=1).T
            sizes += begins
            start += piece.groups.start + (not begins[0])
        written = slice(start, start + len(threshold))
        cuts = Cuts(threshold, cells, {key: pieces[start] for key, pieces in scaled.items()})
        with np.errstate(all="ignore"):
            for column, values in zip(columns, tabulate(cuts), strict=True):
                column[written] = values
        return written, piece.groups, sizes

    pieces, _ = map_steps(fill, problem, every_score=True, with_order=bool(scaled))
    sizes = np.zeros(len(problem.offsets) - 1, np.int64)
    for _, groups, piece_sizes in pieces:
        sizes[groups] += piece_sizes
    return _join(columns, [written for written, _, _ in pieces], schema), sizes


def _cells(part: PieceSteps) -> Array:
    steps = part.steps
    cells = np.empty((4, len(steps.tp)))
    cells[0], cells[1] = steps.tp, steps.fp
    np.subtract(steps.positives, steps.tp, out=cells[2])
    np.subtract(steps.negatives, steps.fp, out=cells[3])
    return cells.T


def _join(columns: list[Array], written: list[slice], schema: pl.Schema) -> pl.DataFrame:
    """The written parts of the columns as a frame, which copies them only if they are sparse."""
    height = sum(part.stop - part.start for part in written)
    if not written or written[-1].stop == height:
        written = [slice(0, height)]
    frames = [
        pl.DataFrame([c[part] for c in columns], schema, orient="col", nan_to_null=True)
        for part in written
    ]
    return pl.concat(frames, rechunk=2 * height < len(columns[0]))
