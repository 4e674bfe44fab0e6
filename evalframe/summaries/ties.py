"""Counting rows that share a score, which is several times faster than sorting them."""

from itertools import chain, pairwise

import numpy as np

from evalframe.parallel import CHUNK_ROWS, chunks, thread_map
from evalframe.summaries.segments import Array, offsets_of
from evalframe.summaries.steps import Problem

_SAMPLE_ROWS = 4_096
_SLOT_BITS = 13
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, as in Fibonacci hashing


def collapse_ties(problem: Problem) -> Problem:
    """An equivalent problem with fewer rows, if the groups are large and most scores recur.

    The scores of a sample go into a hash table. Rows that find their score there are counted by
    slot and label, and become weights. The others, be they rare or collide, stay as they are.
    """
    label, score, weight, offsets = problem
    if len(score) < CHUNK_ROWS // 4 * len(offsets):
        return problem
    sample = score[:: max(len(score) // _SAMPLE_ROWS, 1)]
    common = np.unique(sample)
    if 4 * len(common) > len(sample):
        return problem
    table = np.full(1 << _SLOT_BITS, np.nan, score.dtype)
    table[_slots(common)] = common

    def collapse(part: slice) -> tuple[Array, Array, Array]:
        cell = _slots(score[part])
        others = np.flatnonzero(table.take(cell) != score[part])
        cell += cell
        cell += label[part]
        cell[others] = 2 * len(table)
        totals = np.bincount(cell, None if weight is None else weight[part], 2 * len(table) + 1)
        filled = np.flatnonzero(totals[:-1])
        own_weight = np.ones(len(others)) if weight is None else weight[part][others]
        return (
            np.concatenate([filled % 2 == 1, label[part][others]]),
            np.concatenate([table[filled // 2], score[part][others]]),
            np.concatenate([totals[filled], own_weight]),
        )

    by_group = [
        [slice(start + part.start, start + part.stop) for part in chunks(stop - start)]
        for start, stop in pairwise(offsets.tolist())
    ]
    labels, scores, weights = zip(*thread_map(collapse, list(chain(*by_group))), strict=True)
    ends = offsets_of(np.array(list(map(len, scores))))[
        offsets_of(np.array(list(map(len, by_group))))
    ]
    return Problem(np.concatenate(labels), np.concatenate(scores), np.concatenate(weights), ends)


def _slots(score: Array) -> Array:
    scrambled = score.view(f"u{score.itemsize}") * _SCRAMBLE
    scrambled >>= np.uint64(64 - _SLOT_BITS)
    return np.asarray(scrambled.view(np.int64))
