"""Weighted medians, read off a ranking of the values so that they merge as rankings do."""

from collections.abc import Sequence
from functools import partial
from typing import Self

import numpy as np

from evalframe.summaries.inputs import Rows
from evalframe.summaries.ranked import Amount, Ranked, Ranking, amounts
from evalframe.summaries.segments import Array, update_groups
from evalframe.summaries.steps import Steps

_SLACK = 1e-13  # absorbs the rounding in a running sum of weights


class Middle(Ranked):
    """The upper or the lower of the two middle values, which are often the same.

    Going down the values, the upper is where the weight reaches half, and the lower where it
    passes half.
    """

    start = -np.inf

    def __init__(self, view: Amount, *, upper: bool) -> None:
        share = 0.5 - _SLACK if upper else 0.5 + _SLACK
        super().__init__(("middle", upper), partial(_score_from, share), np.maximum, view)
        self.amount = view
        self.upper = upper

    def terms(self, steps: Steps, *, weighted: bool) -> Array:
        return self.term(steps)

    @classmethod
    def compute_all(cls, wanted: Sequence[Self], rows: Rows) -> list[Array]:
        """Rows without weights need no full sort: the middle is known by position."""
        if rows.weight is not None or not rows.frame.height:
            return super().compute_all(wanted, rows)
        offsets, sizes = rows.offsets, np.diff(rows.offsets)
        placed = {amount: amounts(rows, amount) for amount in {s.amount for s in wanted}}
        for values in placed.values():
            update_groups(values, offsets, _place_middle, parallel=True)
        found = (
            placed[s.amount].take(offsets[:-1] + (sizes - (not s.upper)) // 2, mode="clip")
            for s in wanted
        )
        return [np.stack([middle, sizes, 0 * sizes], axis=-1)[:, None] for middle in found]


def middles(view: Amount) -> tuple[Middle, Middle]:
    """The summaries that `median` takes."""
    return Middle(view, upper=False), Middle(view, upper=True)


def median(lower: Array, upper: Array) -> Array:
    """The mean of each group's two middle values; NaN where no row has weight."""
    low, high = (Ranking(*middle[:, 0].T) for middle in (lower, upper))
    return np.where(low.positives > 0, (low.total + high.total) / 2, np.nan)


def _score_from(share: float, steps: Steps) -> Array:
    """The score of the steps that have weight, once this share of it has been passed."""
    return np.where(
        (steps.tp >= share * steps.positives) & (steps.gained > 0), steps.score, -np.inf
    )


def _place_middle(values: Array) -> None:
    """Move the one or two middle values to the middle of the last axis."""
    middle = values.shape[-1] // 2
    if middle:
        values.partition(middle)
        values[..., middle - 1] = values[..., :middle].max(axis=-1)
