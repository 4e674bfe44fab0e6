"""Standard errors of means whose terms are not independent."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


def corrected_error(values: NDArray[Any], ratio: float) -> Any:
    """Nadeau and Bengio's error of a mean over J overlapping fits: s √(1/J + n_test/n_train).

    The fits run along the first axis.

    >>> differences = np.array([0.02, 0.01, 0.03, 0, 0.04])
    >>> round(float(differences.mean() / corrected_error(differences, 1 / 4)), 6)
    1.885618
    """
    return values.std(axis=0, ddof=1) * math.sqrt(1 / len(values) + ratio)


def newey_west(contributions: NDArray[Any]) -> tuple[float, float]:
    """The standard error of a sum of T centred terms in time order, and its degrees of freedom.

    Autocovariances get Bartlett's weights up to the lag S = 1.3 √T. So long a window leaves the
    error itself uncertain, which 1.5 T / S degrees of freedom allow for. Dividing by
    1 − b + b²/3, with b = S / T, undoes the bias that comes from centring.

    >>> [round(x, 2) for x in newey_west(np.array([1.0, 1.0, -1.0, -1.0]))]
    [3.02, 2.0]
    """
    periods = len(contributions)
    window = min(math.ceil(1.3 * math.sqrt(periods)), periods)
    # The squared sums of all windows weigh each product of two terms by S minus their distance.
    variance = np.square(np.convolve(contributions, np.ones(window))).sum() / window
    share = window / periods
    return math.sqrt(variance / (1 - share + share**2 / 3)), min(1.5 / share, periods - 1.0)


def population_from_overlap(seen: int, sizes: NDArray[Any]) -> float:
    """The N for which random test sets of these sizes are expected to cover `seen` cases.

    It solves seen = N (1 − Π (1 − size / N)).

    >>> population_from_overlap(75, np.array([50, 50]))
    100
    """
    low, high = float(seen), float(sizes.sum()) ** 2
    while high - low > 1e-3 + 1e-12 * high:
        middle = (low + high) / 2
        covered = middle * (1 - np.prod(1 - sizes / middle))
        low, high = (middle, high) if covered < seen else (low, middle)
    return round(low)
