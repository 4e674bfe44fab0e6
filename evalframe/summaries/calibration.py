"""Summaries of how well probabilities agree with outcomes."""

import numpy as np

from evalframe.summaries.base import Kernel
from evalframe.summaries.counts import tally
from evalframe.summaries.inputs import Rows
from evalframe.summaries.segments import Array, per_row, reduce_groups

_NEWTON_STEPS = 100
_NEWTON_TOLERANCE = 1e-10


def uniform_bin(probability: Array, bins: int) -> Array:
    """The bin of each probability, with edges in its own precision. Bins include their top edge.

    >>> uniform_bin(np.array([0.0, 0.3, 0.31, 0.7, 1.0]), 10).tolist()
    [0, 2, 3, 6, 9]
    """
    edges = (np.arange(bins + 1) / bins).astype(probability.dtype)
    nearest_edge = np.rint(probability.clip(0, 1) * bins).astype(int)
    return np.asarray((nearest_edge - (probability <= edges[nearest_edge])).clip(0, bins - 1))


class CalibrationGaps(Kernel):
    """The weighted sum of outcome minus probability in each uniform bin: groups by bins.

    For several classes, the probability is the highest one, and the outcome is whether it won.
    """

    def __init__(self, bins: int) -> None:
        self.key = ("calibration gaps", bins)
        self.bins = bins

    def compute(self, rows: Rows, weight: Array | None) -> Array:
        if rows.inputs.task == "binary":
            outcome, probability = rows.label, rows.score
        else:
            outcome, probability = rows.label == rows.predicted, rows.highest_score
        gap = outcome - probability.astype(float)
        gap = gap if weight is None else gap * weight
        return tally(rows, uniform_bin(probability, self.bins), self.bins, gap)


class Recalibration(Kernel):
    """The intercept and slope of a logistic regression of the label on logit(score).

    With `free_slope=False` the slope stays 1. Both are NaN where no finite fit exists.
    """

    mergeable = False

    def __init__(self, *, free_slope: bool) -> None:
        self.key = ("recalibration", free_slope)
        self.free_slope = free_slope

    def compute(self, rows: Rows, weight: Array | None) -> Array:
        offsets, label = rows.offsets, rows.label
        eps = np.finfo(rows.score.dtype).eps
        probability = rows.score.astype(float).clip(eps, 1 - float(eps))
        logit = np.log(probability / (1 - probability))
        weight = np.ones(len(label)) if weight is None else weight

        def total(values: Array) -> Array:
            return reduce_groups(values, offsets)

        def fit_at(fit: Array) -> tuple[Array, Array]:
            """The fitted probabilities, and each group's loss."""
            linear = per_row(fit[0], offsets) + per_row(fit[1], offsets) * logit
            shrunk = np.exp(-np.abs(linear))
            loss = np.log1p(shrunk) + np.maximum(linear, 0) - label * linear
            return np.where(linear > 0, 1.0, shrunk) / (1 + shrunk), total(weight * loss)

        exists = self._fit_exists(label, logit, weight, offsets)
        fit = np.zeros((2, rows.group_count))
        fit[1] = 0.0 if self.free_slope else 1.0
        fitted, loss = fit_at(fit)
        for _ in range(_NEWTON_STEPS):
            residual, curvature = weight * (label - fitted), weight * fitted * (1 - fitted)
            step = np.array([total(residual) / total(curvature), np.zeros(rows.group_count)])
            if self.free_slope:
                centre = total(curvature * logit) / total(curvature)
                centred = logit - per_row(centre, offsets)
                step[1] = total(residual * centred) / total(curvature * centred**2)
                step[0] -= step[1] * centre
            else:
                step = step.clip(-5, 5)  # far out in the tails there is almost no curvature
            step = np.where(exists & np.isfinite(step), step, 0.0)
            if (np.abs(step) <= _NEWTON_TOLERANCE * (1 + np.abs(fit))).all():
                break
            while (overshot := (trial := fit_at(fit + step))[1] > loss * (1 + 1e-12)).any():
                step[:, overshot] /= 2
            fit, (fitted, loss) = fit + step, trial
        return np.where(exists, fit, np.nan).T

    def _fit_exists(self, label: Array, logit: Array, weight: Array, offsets: Array) -> Array:
        """Both classes occur and, for a slope, their scores overlap."""

        def highest(side: Array, values: Array) -> Array:
            return reduce_groups(
                np.where(side & (weight > 0), values, -np.inf), offsets, np.maximum
            )

        top_positive, top_negative = highest(label, logit), highest(~label, logit)
        exists: Array = (np.minimum(top_positive, top_negative) > -np.inf) & (np.diff(offsets) > 0)
        if self.free_slope:
            exists &= top_positive > -highest(~label, -logit)
            exists &= top_negative > -highest(label, -logit)
        return exists
