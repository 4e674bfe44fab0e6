"""Metrics over tp, fp, fn and tn.

In the examples, `cases` has tp = 3, fp = 2, fn = 1 and tn = 2 at the threshold 0.5.
"""

import math

import numpy as np
import polars as pl

from evalframe.frame.rules import weight_rules
from evalframe.metrics import recipes
from evalframe.metrics.declaration import CLASSIFICATION, Metric
from evalframe.metrics.options import AMOUNT_OR_COLUMN, AVERAGE, POSITIVE, one_of
from evalframe.metrics.recipes import Recipe
from evalframe.summaries.counts import Cells, ClassCells, Counts, OddsCells
from evalframe.summaries.inputs import Inputs
from evalframe.summaries.segments import Array
from evalframe.summaries.sums import ArraySum

_ONE_CLASS = "only one class occurs"
_NO_POSITIVES = "no label is positive"
_NO_NEGATIVES = "no label is negative"
_NONE_FLAGGED = "no row is predicted positive"
_NO_POSITIVES_AT_ALL = "no label and no prediction is positive"
_ZERO_DIVISION = "scikit-learn gives 0 where it is undefined, and counts that 0 in averages."


def _share_right(c: Counts) -> Array:
    return np.asarray(c.tp.sum(-1) / c.positives.sum(-1))


@Metric.from_counts(
    direction="higher",
    range=(0, 1),
    multiclass=_share_right,
    trials=lambda c: c.total,
    sklearn="accuracy_score",
    yardstick="accuracy",
)
def accuracy(c: Counts) -> Array:
    """The share of right decisions: (tp + tn) / n.

    >>> cases.select(accuracy()).item()
    0.625
    """
    return (c.tp + c.tn) / c.total


@Metric.from_counts(
    direction="lower",
    range=(0, 1),
    multiclass=lambda c: c.fn.sum(-1) / c.positives.sum(-1),
    trials=lambda c: c.total,
    sklearn="zero_one_loss",
)
def error_rate(c: Counts) -> Array:
    """The share of wrong decisions: (fp + fn) / n.

    >>> cases.select(error_rate()).item()
    0.375
    """
    return (c.fp + c.fn) / c.total


@Metric.from_recipe(
    direction="higher",
    range=(0, 1),
    undefined=_ONE_CLASS,
    tasks=CLASSIFICATION,
    hard=True,
    allowed={"average": AVERAGE},
    sklearn="balanced_accuracy_score",
    yardstick="bal_accuracy",
    differs="For several classes yardstick averages the binary value, as `average=macro` does.",
)
def balanced_accuracy(inputs: Inputs, *, average: str | None = None) -> Recipe:
    """The mean recall of the classes: (recall + specificity) / 2 for two.

    >>> cases.select(balanced_accuracy()).item()
    0.625
    """
    if inputs.task == "multiclass" and average is None and not inputs.per_class:
        return recall.recipe(inputs)
    return recipes.from_counts(lambda c: (youden.function(c) + 1) / 2, inputs, {"average": average})


@Metric.from_counts(
    direction="higher",
    range=(0, 1),
    undefined=_NONE_FLAGGED,
    trials=lambda c: c.flagged,
    sklearn="precision_score",
    yardstick="precision",
    differs=_ZERO_DIVISION,
)
def precision(c: Counts) -> Array:
    """The share of predicted positives that are positive: tp / (tp + fp).

    >>> cases.select(precision()).item()
    0.6
    """
    return c.tp / c.flagged


@Metric.from_counts(
    direction="higher",
    range=(0, 1),
    undefined=_NO_POSITIVES,
    trials=lambda c: c.positives,
    sklearn="recall_score",
    yardstick="sens",
    differs=_ZERO_DIVISION,
)
def recall(c: Counts) -> Array:
    """Sensitivity, the share of positives that are found: tp / (tp + fn).

    >>> cases.select(recall()).item()
    0.75
    """
    return c.tp / c.positives


@Metric.from_counts(
    direction="higher",
    range=(0, 1),
    undefined=_NO_NEGATIVES,
    trials=lambda c: c.negatives,
    yardstick="spec",
)
def specificity(c: Counts) -> Array:
    """The share of negatives that are cleared: tn / (tn + fp).

    >>> cases.select(specificity()).item()
    0.5
    """
    return c.tn / c.negatives


@Metric.from_counts(
    direction="lower", range=(0, 1), undefined=_NO_NEGATIVES, trials=lambda c: c.negatives
)
def fpr(c: Counts) -> Array:
    """The false-positive rate: fp / (fp + tn).

    >>> cases.select(fpr()).item()
    0.5
    """
    return c.fp / c.negatives


@Metric.from_counts(
    direction="lower", range=(0, 1), undefined=_NO_POSITIVES, trials=lambda c: c.positives
)
def fnr(c: Counts) -> Array:
    """The false-negative rate: fn / (tp + fn).

    >>> cases.select(fnr()).item()
    0.25
    """
    return c.fn / c.positives


@Metric.from_counts(
    direction="higher",
    range=(0, 1),
    undefined="no row is predicted negative",
    trials=lambda c: c.tn + c.fn,
    yardstick="npv",
)
def npv(c: Counts) -> Array:
    """The share of predicted negatives that are negative: tn / (tn + fn).

    >>> cases.select(npv()).item()
    0.666...
    """
    return c.tn / (c.tn + c.fn)


@Metric.from_counts(
    direction="higher",
    range=(0, 1),
    undefined=_NO_POSITIVES_AT_ALL,
    sklearn="f1_score",
    yardstick="f_meas",
    differs="yardstick has no value when precision has none; ours is 0 if there are positives.",
)
def f1(c: Counts) -> Array:
    """The harmonic mean of precision and recall: 2 tp / (2 tp + fp + fn).

    >>> cases.select(f1()).item()
    0.666...
    """
    return 2 * c.tp / (c.positives + c.flagged)


@Metric.from_counts(
    direction="higher",
    range=(0, 1),
    undefined=_NO_POSITIVES_AT_ALL,
    allowed={"beta": POSITIVE},
    sklearn="fbeta_score",
    yardstick="f_meas(beta=)",
)
def fbeta(c: Counts, *, beta: float = 1) -> Array:
    """F with recall `beta` times as important: (1 + β²) tp / ((1 + β²) tp + β² fn + fp).

    >>> cases.select(fbeta(beta=2)).item()
    0.714...
    """
    return (1 + beta**2) * c.tp / (beta**2 * c.positives + c.flagged)


def _chance_disagreement(a: Array, b: Array) -> Array:
    """n² times the chance that classes drawn from two sets of class totals differ."""
    return np.asarray((a * (b.sum(-1, keepdims=True) - b)).sum(-1))


def _multiclass_mcc(c: Counts) -> Array:
    covariance = (c.tp * c.tn - c.fp * c.fn).sum(-1)
    variances = [_chance_disagreement(totals, totals) for totals in (c.positives, c.flagged)]
    return np.asarray(covariance / np.sqrt(variances[0] * variances[1]))


@Metric.from_counts(
    direction="higher",
    range=(-1, 1),
    undefined="the labels or the predictions are all of one class",
    multiclass=_multiclass_mcc,
    sklearn="matthews_corrcoef",
    yardstick="mcc",
    differs="scikit-learn gives 0 where it is undefined.",
)
def mcc(c: Counts) -> Array:
    """Matthews' correlation: (tp tn − fp fn) / √((tp + fp)(tp + fn)(tn + fp)(tn + fn)).

    >>> cases.select(mcc()).item()
    0.258...
    """
    margins = c.flagged * c.positives * c.negatives * (c.tn + c.fn)
    return np.asarray((c.tp * c.tn - c.fp * c.fn) / np.sqrt(margins))


def _binary_kappa(c: Counts) -> Array:
    return 2 * (c.tp * c.tn - c.fp * c.fn) / (c.flagged * c.negatives + c.positives * (c.tn + c.fn))


def _multiclass_kappa(c: Counts) -> Array:
    observed = c.fn.sum(-1) * c.positives.sum(-1)
    return np.asarray(1 - observed / _chance_disagreement(c.positives, c.flagged))


def _ordinal_kappa(power: int) -> Recipe:
    """Kappa with |i − j| ** power as the cost of confusing classes, from the margins alone."""

    def formula(distance: Array, cells: Array) -> Array:
        c = Counts.of(cells)
        a, b = (totals / totals.sum(-1, keepdims=True) for totals in (c.positives, c.flagged))
        if power == 1:
            below_a, below_b = a.cumsum(-1), b.cumsum(-1)
            chance = (
                below_a * (below_b[:, -1:] - below_b) + below_b * (below_a[:, -1:] - below_a)
            ).sum(-1)
        else:
            position = np.arange(a.shape[-1])
            mean_a, mean_b = (a * position).sum(-1), (b * position).sum(-1)
            spread = a * (position - mean_a[:, None]) ** 2 + b * (position - mean_b[:, None]) ** 2
            chance = spread.sum(-1) + (mean_a - mean_b) ** 2
        return np.asarray(1 - distance / c.positives.sum(-1) / chance)

    distance = ArraySum(
        ("class distance", power),
        lambda rows: np.abs(rows.label.astype(float) - rows.predicted) ** power,
    )
    return Recipe((distance, ClassCells()), formula)


@Metric.from_recipe(
    direction="higher",
    range=(-1, 1),
    undefined="the labels and the predictions are all of the same class",
    tasks=CLASSIFICATION,
    hard=True,
    allowed={"weights": one_of("linear", "quadratic"), "average": AVERAGE},
    sklearn="cohen_kappa_score",
    yardstick="kap",
    differs="With `weights`, distance counts every declared class; scikit-learn skips absent ones.",
)
def kappa(inputs: Inputs, *, weights: str | None = None, average: str | None = None) -> Recipe:
    """Cohen's kappa: 1 − observed disagreement / chance disagreement.

    With `weights`, a disagreement costs the distance between the classes, or its square.

    >>> cases.select(kappa()).item()
    0.25
    """
    if weights and inputs.task == "multiclass" and average is None:
        return _ordinal_kappa(1 if weights == "linear" else 2)
    options = {"average": average}
    return recipes.from_counts(_binary_kappa, inputs, options, multiclass=_multiclass_kappa)


@Metric.from_counts(
    direction="higher",
    range=(0, 1),
    undefined=_NO_POSITIVES_AT_ALL,
    trials=lambda c: c.positives + c.fp,
    sklearn="jaccard_score",
    differs=_ZERO_DIVISION,
)
def jaccard(c: Counts) -> Array:
    """The overlap of actual and predicted positives: tp / (tp + fp + fn).

    >>> cases.select(jaccard()).item()
    0.5
    """
    return c.tp / (c.positives + c.fp)


@Metric.from_counts(direction="higher", range=(-1, 1), undefined=_ONE_CLASS, yardstick="j_index")
def youden(c: Counts) -> Array:
    """Youden's J: recall + specificity − 1.

    >>> cases.select(youden()).item()
    0.25
    """
    return c.tp / c.positives - c.fp / c.negatives


@Metric.from_counts(
    direction="higher", range=(0, math.inf), undefined=f"{_NO_POSITIVES}, or {_NONE_FLAGGED}"
)
def lift(c: Counts) -> Array:
    """How much richer in positives the flagged rows are: precision / prevalence.

    >>> cases.select(lift()).item()
    1.2
    """
    return c.tp * c.total / (c.flagged * c.positives)


@Metric.from_counts(range=(0, 1), trials=lambda c: c.total, yardstick="detection_prevalence")
def positive_rate(c: Counts) -> Array:
    """The share of rows that are predicted positive: (tp + fp) / n.

    >>> cases.select(positive_rate()).item()
    0.625
    """
    return c.flagged / c.total


@Metric.from_counts(range=(0, 1), thresholded=False, trials=lambda c: c.total)
def prevalence(c: Counts) -> Array:
    """The share of labels that are positive: (tp + fn) / n.

    >>> cases.select(prevalence()).item()
    0.5
    """
    return c.positives / c.total


@Metric.from_counts(
    direction="higher",
    range=(0, math.inf),
    undefined=f"there is no false positive, or {_NO_POSITIVES}",
    sklearn="class_likelihood_ratios",
)
def lr_positive(c: Counts) -> Array:
    """The likelihood ratio of a positive prediction: recall / fpr.

    >>> cases.select(lr_positive()).item()
    1.5
    """
    return c.tp * c.negatives / (c.fp * c.positives)


@Metric.from_counts(
    direction="lower",
    range=(0, math.inf),
    undefined=f"there is no true negative, or {_NO_POSITIVES}",
    sklearn="class_likelihood_ratios",
)
def lr_negative(c: Counts) -> Array:
    """The likelihood ratio of a negative prediction: fnr / specificity.

    >>> cases.select(lr_negative()).item()
    0.5
    """
    return c.fn * c.negatives / (c.tn * c.positives)


@Metric.from_recipe(
    direction="higher",
    range=(-math.inf, 1),
    undefined="the threshold is not at least 0 and below 1",
    tasks=["binary"],
    hard=True,
)
def net_benefit(inputs: Inputs) -> Recipe:
    """True positives less false ones at the odds of the threshold t: (tp − fp t / (1 − t)) / n.

    >>> cases.select(net_benefit()).item()
    0.125
    """

    def formula(cells: Array, at_odds: Array) -> Array:
        c = Counts.of(cells)
        return (c.tp - Counts.of(at_odds).fp) / c.total

    remedy = "" if inputs.hard else recipes.CALIBRATE
    return Recipe((Cells(inputs), OddsCells(inputs)), formula, needs_probabilities=remedy)


@Metric.from_recipe(
    direction="lower",
    range=(0, math.inf),
    tasks=["binary"],
    hard=True,
    allowed={"fp": AMOUNT_OR_COLUMN, "fn": AMOUNT_OR_COLUMN},
    differs="yardstick's `classification_cost` weighs costs by probabilities, not by decisions.",
)
def cost(inputs: Inputs, *, fp: float | pl.Expr = 1, fn: float | pl.Expr = 1) -> Recipe:
    """The mean cost of a row's mistake, where `fp` and `fn` are numbers or vary by row.

    >>> cases.select(cost(fp=1, fn=10)).item()
    1.5
    """
    remedy = recipes.threshold_remedy(inputs)
    if not (isinstance(fp, pl.Expr) or isinstance(fn, pl.Expr)):
        prices = np.array([0, fp, fn, 0], float)
        return Recipe(
            (Cells(inputs),),
            lambda cells: cells @ prices / Counts.of(cells).total,
            needs_probabilities=remedy,
        )
    amount = pl.when(inputs.label).then(fn).otherwise(fp).cast(pl.Float64)

    def formula(cells: Array, amounts: Array) -> Array:
        return (Counts.of(amounts).fp + Counts.of(amounts).fn) / Counts.of(cells).total

    needs = (Cells(inputs), Cells(inputs, repr((fp, fn)), amount))
    rules = tuple(weight_rules(amount, "cost"))
    return Recipe(needs, formula, needs_probabilities=remedy, rules=rules)
