"""Intervals and tests for proportions."""

from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def normal_quantile(level: float) -> float:
    """The z that a two-sided interval at this level needs.

    >>> round(normal_quantile(0.95), 2)
    1.96
    """
    return NormalDist().inv_cdf(0.5 + level / 2)


def wilson(share: ArrayLike, trials: ArrayLike, level: float) -> tuple[NDArray[Any], NDArray[Any]]:
    """Wilson's interval: (p + z²/2n ± z √(p (1 − p) / n + z²/4n²)) / (1 + z²/n).

    >>> np.round(wilson(0.8, 10, 0.95), 4).tolist()
    [0.4902, 0.9433]
    """
    p, z = np.asarray(share, float), normal_quantile(level)
    with np.errstate(all="ignore"):
        pull = z**2 / np.asarray(trials, float)
        centre = (p + pull / 2) / (1 + pull)
        half = np.sqrt(pull * p * (1 - p) + pull**2 / 4) / (1 + pull)
    return np.where(p == 0, 0.0, centre - half), np.where(p == 1, 1.0, centre + half)
