"""A logistic regression of the label on logit(score), by Newton's method on all groups at once."""

from collections.abc import Callable

import numpy as np

from evalframe.parallel import SHARED_ROWS, chunks, thread_map
from evalframe.summaries.base import Iterated, Kernel
from evalframe.summaries.inputs import Rows
from evalframe.summaries.segments import Array, groups_within, offsets_of, per_row, reduce_groups

_MOST_PASSES = 200
_TOLERANCE = 1e-10
_LONGEST_SHIFT = 5  # far out in the tails there is almost no curvature to hold a step back


class Recalibration(Iterated):
    """The slope of the regression or, with the slope held at 1, its intercept.

    It is NaN where no finite fit exists.
    """

    def __init__(self, *, free_slope: bool) -> None:
        self.key = ("recalibration", free_slope)
        self.free_slope = free_slope

    def solve(self, summarise: Callable[[Kernel], Array]) -> Array:
        # The logits that both classes reach. A slope needs them to overlap.
        reach = summarise(Reach())
        top, bottom = reach[:, :2], -reach[:, 2:]
        overlaps: Array = top > (bottom[:, ::-1] if self.free_slope else -np.inf)
        exists = overlaps[:, 0] & overlaps[:, 1]
        # Measuring logits from within the overlap keeps the sums of their squares accurate.
        centre = np.where(exists & self.free_slope, (top.min(axis=1) + bottom.max(axis=1)) / 2, 0)

        fit = np.zeros((len(reach), 2))
        fit[:, 1] = 0 if self.free_slope else 1
        sums = summarise(FitSums(fit, centre))
        step = self._newton_step(sums) * exists[:, None]
        for _ in range(_MOST_PASSES):
            if (np.abs(step) <= _TOLERANCE * (1 + np.abs(fit))).all():
                break
            trial = summarise(FitSums(fit + step, centre))
            taken = trial[:, :1] <= sums[:, :1] * (1 + 1e-12)  # the loss has not risen
            fit, sums = np.where(taken, fit + step, fit), np.where(taken, trial, sums)
            step = np.where(taken, self._newton_step(sums) * exists[:, None], step / 2)
        return np.where(exists, fit[:, int(self.free_slope)], np.nan)

    def _newton_step(self, sums: Array) -> Array:
        """The change of each group's intercept and slope; none where that is not finite."""
        _, residual, curvature, residual_x, curvature_x, curvature_xx = sums.T
        shift, turn = residual / curvature, np.zeros(len(sums))
        if self.free_slope:
            mean = curvature_x / curvature
            turn = (residual_x - mean * residual) / (curvature_xx - mean * curvature_x)
            shift -= turn * mean
        else:
            shift = shift.clip(-_LONGEST_SHIFT, _LONGEST_SHIFT)
        step = np.stack([shift, turn], axis=1)
        return np.where(np.isfinite(step), step, 0.0)


class Reach(Kernel):
    """The highest logit of the positives and of the negatives, then minus the lowest of each."""

    key = "reach"

    def compute(self, rows: Rows, weight: Array | None) -> Array:
        counted = True if weight is None else weight > 0
        highest: list[Array] = []
        lowest: list[Array] = []
        for side in (rows.label & counted, ~rows.label & counted):
            scores = rows.score.take(np.flatnonzero(side))
            sizes = reduce_groups(side, rows.offsets).astype(int)
            for found, sign, extreme in ((highest, 1, np.maximum), (lowest, -1, np.minimum)):
                score = reduce_groups(scores, offsets_of(sizes), extreme).astype(scores.dtype)
                found.append(np.where(sizes > 0, sign * _logit(score), -np.inf))
        return np.stack(highest + lowest, axis=1)

    def merge(self, parts: Array, offsets: Array) -> Array:
        return reduce_groups(parts, offsets, np.maximum)


class FitSums(Kernel):
    """The weighted sums of the loss, r, c, r x, c x and c x² under each group's `fit`.

    x is the logit less the group's `centre`, p = expit(intercept + slope x), the residual r is
    label − p, and the curvature c is p (1 − p).
    """

    key = "fit sums"

    def __init__(self, fit: Array, centre: Array) -> None:
        self.lines = np.column_stack([fit, centre])

    def compute(self, rows: Rows, weight: Array | None) -> Array:
        lines, label, score = rows.own(self.lines), rows.label, rows.score

        def of_part(part: slice) -> tuple[slice, Array]:
            groups, offsets = groups_within(rows.offsets, part)
            intercept, slope, centre = (per_row(each, offsets) for each in lines[groups].T)
            x, sign = _logit(score[part]) - centre, 2.0 * label[part] - 1
            margin = sign * (intercept + slope * x)
            shrunk = np.exp(-np.abs(margin))  # at most 1, so nothing overflows
            loss = np.log1p(shrunk) - np.minimum(margin, 0)
            miss = np.maximum(shrunk, margin < 0) / (1 + shrunk)  # the other class's probability
            residual, curvature = sign * miss, shrunk / (1 + shrunk) ** 2
            if weight is not None:
                loss, residual, curvature = (t * weight[part] for t in (loss, residual, curvature))
            terms = (loss, residual, curvature, residual * x, curvature * x, curvature * x * x)
            return groups, np.stack([reduce_groups(term, offsets) for term in terms], axis=1)

        sums = np.zeros((rows.group_count, 6))
        for groups, part in thread_map(of_part, chunks(len(score), SHARED_ROWS)):
            sums[groups] += part
        return sums


def _logit(score: Array) -> Array:
    """ln(p / (1 − p)), with p kept a machine epsilon from 0 and 1."""
    eps = float(np.finfo(score.dtype).eps)
    probability = score.astype(float).clip(eps, 1 - eps)
    return np.asarray(np.log(probability / (1 - probability)))
