"""Intervals for one AUC that respect its bounds."""

import math

from evalframe.stats.proportions import normal_quantile


def logit_interval(auc: float, error: float, level: float) -> tuple[float, float]:
    """expit(logit(AUC) ± z × error / (AUC (1 − AUC))), for an AUC inside (0, 1).

    >>> [round(bound, 3) for bound in logit_interval(0.9, 0.05, 0.95)]
    [0.752, 0.964]
    """
    odds = auc / (1 - auc)
    factor = math.exp(min(normal_quantile(level) * error / (auc * (1 - auc)), 700))
    return odds / (odds + factor), odds / (odds + 1 / factor)


def newcombe_interval(
    auc: float, positives: float, negatives: float, level: float
) -> tuple[float, float]:
    """Newcombe's score interval: the θ with (AUC − θ)² ≤ z² V(θ). It has width at an AUC of 1 too.

    V(θ) = θ (1 − θ) (1 + (N − 1) ((1 − θ) / (2 − θ) + θ / (1 + θ))) / (m n), N = (m + n) / 2.

    >>> [round(bound, 2) for bound in newcombe_interval(1.0, 3, 3, 0.95)]
    [0.5, 1.0]
    """
    z, others = normal_quantile(level), (positives + negatives) / 2 - 1

    def plausible(theta: float) -> bool:
        shape = 1 + others * ((1 - theta) / (2 - theta) + theta / (1 + theta))
        return (auc - theta) ** 2 <= z**2 * theta * (1 - theta) * shape / (positives * negatives)

    def bound(outside: float) -> float:
        inside = auc
        for _ in range(50):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if plausible(middle) else (inside, middle)
        return inside

    return bound(0.0), bound(1.0)
