"""Simulated experiments whose truth is known, for `benchmarks.coverage`.

Each has three models. "a" and "b" are equally good: they apply one method to two sets of features
that carry the same signal. "c" has more signal. The truth for a resampled design is the expected
result of the method on new data, when it is trained on as many rows as each fit was.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from scipy import stats
from scipy.spatial import KDTree
from scipy.special import expit, logit
from sklearn import metrics as reference

import evalframe as ef

MODELS = ("a", "b", "c")
FEATURES = 5
REFERENCES = {
    "accuracy": lambda y, p: np.mean(y == (p >= 0.5)),
    "f1": lambda y, p: reference.f1_score(y, p >= 0.5),
    "roc_auc": reference.roc_auc_score,
    "average_precision": reference.average_precision_score,
    "log_loss": reference.log_loss,
    "mae": reference.mean_absolute_error,
    "rmse": reference.root_mean_squared_error,
}


@dataclass(frozen=True)
class Scenario:
    name: str
    metric: str
    draw: Callable  # from a generator to a prediction frame
    truth: Callable  # of model "a"
    naive: str  # a key of NAIVE
    coverage: tuple  # the targets, in percent
    false_positives: float


def linear(x, y, new):
    """Least squares for amounts; linear discriminant analysis for classes."""
    if y.dtype != bool:
        slopes = np.linalg.lstsq(x - x.mean(0), y - y.mean())[0]
        return (new - x.mean(0)) @ slopes + y.mean()
    means = np.array([x[~y].mean(0), x[y].mean(0)])
    within = x - means[y.astype(int)]
    direction = np.linalg.solve(within.T @ within / (len(y) - 2), means[1] - means[0])
    return expit((new - means.mean(0)) @ direction + logit(y.mean()))


def nearest_neighbour(x, y, new):
    return y[KDTree(x).query(new)[1]].astype(float)


def population(rng, rows, prevalence, signal, gain):
    """Labels, and each model's features. Without a prevalence the labels are amounts."""
    y = rng.normal(size=rows) if prevalence is None else rng.random(rows) < prevalence
    while prevalence is not None and y.sum() < 3:
        y = rng.random(rows) < prevalence
    shifts = np.array([signal, signal, signal + gain]) / np.sqrt(FEATURES)
    return y, [rng.normal(size=(rows, FEATURES)) + shift * y[:, None] for shift in shifts]


def folds(count, repeats=1, stratified=False):
    def split(rng, y):
        for repeat in range(repeats):
            order = rng.permutation(len(y))
            order = order[np.argsort(y[order], kind="stable")] if stratified else order
            for fold in range(count):
                yield repeat, fold, order[fold::count]

    return split


def holdouts(count, share):
    def split(rng, y):
        for repeat in range(count):
            yield repeat, 0, rng.permutation(len(y))[: round(share * len(y))]

    return split


def resampled(
    name, metric, split, rows, *targets, learner=linear, prevalence=0.5, signal=1.2, gain=0.8
):
    cases = partial(population, prevalence=prevalence, signal=signal, gain=gain)

    def draw(rng):
        y, features = cases(rng, rows)
        repeat, fold, tests = zip(*split(rng, y), strict=True)
        sizes, ids = [len(test) for test in tests], np.concatenate(tests)
        shared = {
            "id": ids,
            "label": y[ids],
            "repeat": np.repeat(repeat, sizes),
            "fold": np.repeat(fold, sizes),
        }
        scores = [
            np.concatenate([learner(np.delete(x, t, 0), np.delete(y, t), x[t]) for t in tests])
            for x in features
        ]
        return long(shared, scores)

    def truth():
        rng = np.random.default_rng(0)
        trained_on = rows - len(next(split(rng, cases(rng, rows)[0]))[2])
        values = []
        for _ in range(400):
            (y, (x, *_)), (new_y, (new_x, *_)) = cases(rng, trained_on), cases(rng, 10_000)
            values.append(REFERENCES[metric](new_y, learner(x, y, new_x)))
        return np.mean(values)

    return Scenario(name, metric, draw, truth, *targets)


def long(shared, scores):
    frames = [
        pl.DataFrame({**shared, "score": s, "model": m})
        for m, s in zip(MODELS, scores, strict=True)
    ]
    return pl.concat(frames)


def fixed(
    name, metric, rows, *targets, prevalence=0.5, signal=1.2, gain=0.5, weighted=False, unit_size=1
):
    """Fitted, calibrated models on one test set. A unit's rows share a label and most noise."""

    def draw(rng, rows=rows):
        units = rows // unit_size
        y = np.repeat(population(rng, units, prevalence, 0, 0)[0], unit_size)

        def noise():
            return 0.6**0.5 * np.repeat(rng.normal(size=units), unit_size) + 0.4**0.5 * rng.normal(
                size=rows
            )

        common = noise()
        shared = {"id": np.arange(rows), "label": y}
        if weighted:
            shared["sample_weight"] = rng.lognormal(0, 0.8, rows)
        if unit_size > 1:
            shared["resample_unit"] = np.arange(rows) // unit_size
        shifts = (signal, signal, signal + gain)
        margins = [d * (d * (y - 0.5) + (common + noise()) / 2**0.5) for d in shifts]
        return long(shared, [expit(margin + logit(prevalence)) for margin in margins])

    def truth():
        if metric == "ece":
            return 0.0
        many = draw(np.random.default_rng(0), 3_000_000).filter(model="a")
        return REFERENCES[metric](many["label"].to_numpy(), many["score"].to_numpy())

    return Scenario(name, metric, draw, truth, *targets)


def backtest(name, origins, horizon, *targets):
    """Forecasts of each day up to the horizon. An error sums the shocks since its origin."""
    origin, ahead = np.divmod(np.arange(origins * horizon), horizon)
    day = origin + ahead + 1

    def draw(rng):
        def walk(scale):
            return np.cumsum(rng.normal(0, scale, origins + horizon + 1))

        level, drifts = walk(1), [walk(scale) for scale in (1, 1, 0.6)]
        shared = {"id": day, "fold": origin, "forecast_time": day, "label": level[day]}
        shared["n_train"] = 1500 + origin  # about four years of days
        return long(shared, [level[origin] + drift[day] - drift[origin] for drift in drifts])

    expected_error = np.mean(np.sqrt(2 * np.arange(1, horizon + 1)) * np.sqrt(2 / np.pi))
    return Scenario(name, "mae", draw, lambda: expected_error, *targets)


def by_name(interval, test, drop=()):
    def recipe(preds, metric):
        return assess(preds.drop(drop), metric, interval, test)

    return recipe


def assess(preds, metric, interval="auto", test="auto"):
    """The bounds for "a", the p-values of "b" and "c" against it, and the two methods' names."""
    own = ef.intervals(preds.filter(model="a"), metric, method=interval).row(0, named=True)
    tests = ef.compare(preds, metric, baseline="a", method=test)
    return own["lower"], own["upper"], *tests["p_value"], own["method"], tests["method"][0]


def plain_t(preds, metric):
    warnings.filterwarnings("ignore", "Precision loss")  # SciPy's, when all folds are equal
    a, b, c = ef.evaluate(preds, metric)["value"].to_numpy().reshape(3, -1)
    return *stats.ttest_1samp(a, 0).confidence_interval(), *(
        stats.ttest_rel(a, o).pvalue for o in (b, c)
    )


NAIVE = {
    "t-test on folds": plain_t,
    "corrected t alone": by_name("corrected_t", "corrected_t"),
    "corrected t on origins": by_name("corrected_t", "corrected_t", drop="forecast_time"),
    "Wald DeLong": by_name("delong", "delong"),
    "normal, over rows": by_name("rows", "rows"),
    "rows as independent": by_name("auto", "auto", drop="resample_unit"),
    "bootstrap": by_name("bootstrap", "bootstrap"),
}

SCENARIOS = [
    resampled("5 folds, 200 rows", "accuracy", folds(5), 200, "t-test on folds", (92, 100), 6),
    resampled(
        "10 folds, 200 rows",
        "roc_auc",
        folds(10, stratified=True),
        200,
        "t-test on folds",
        (92, 100),
        6,
    ),
    resampled(
        "5 folds, regression",
        "rmse",
        folds(5),
        200,
        "t-test on folds",
        (92, 100),
        6,
        prevalence=None,
        gain=0.4,
    ),
    resampled(
        "5 stratified folds, 5% positives",
        "accuracy",
        folds(5, stratified=True),
        2000,
        "corrected t alone",
        (92, 100),
        6,
        prevalence=0.05,
        gain=1.3,
    ),
    resampled("5 x 10 folds", "accuracy", folds(10, 5), 200, "t-test on folds", (93, 100), 6),
    resampled(
        "5 x 10 folds, 1-NN",
        "accuracy",
        folds(10, 5),
        200,
        "t-test on folds",
        (90, 100),
        10,
        learner=nearest_neighbour,
    ),
    resampled("30 hold-outs", "roc_auc", holdouts(30, 0.25), 200, "t-test on folds", (93, 100), 6),
    resampled(
        "10 folds, 3 positives each",
        "average_precision",
        folds(10, stratified=True),
        600,
        "corrected t alone",
        (89, 100),
        10,
        prevalence=0.05,
        signal=1.6,
    ),
    fixed(
        "one test set, 50 rows, AUC 0.95",
        "roc_auc",
        50,
        "Wald DeLong",
        (94, 99),
        6.5,
        signal=2.33,
        gain=1.5,
    ),
    fixed(
        "one test set, 300 rows, AUC 0.8",
        "roc_auc",
        300,
        "Wald DeLong",
        (94, 99),
        6.5,
        prevalence=0.3,
    ),
    fixed(
        "one test set, 60 rows",
        "accuracy",
        60,
        "normal, over rows",
        (92, 98),
        5,
        signal=2.6,
        gain=2,
    ),
    fixed(
        "one test set, 200 weighted rows",
        "accuracy",
        200,
        "normal, over rows",
        (92, 98),
        5,
        signal=2,
        gain=1,
        weighted=True,
    ),
    fixed("one test set, 200 rows", "f1", 200, "normal, over rows", (91, 97), 8, prevalence=0.3),
    fixed("one test set, 200 rows", "log_loss", 200, "normal, over rows", (91, 97), 8),
    fixed(
        "100 units of 10 rows", "roc_auc", 1000, "rows as independent", (91, 100), 8, unit_size=10
    ),
    backtest("backtest, 200 origins, horizon 7", 200, 7, "corrected t on origins", (90, 100), 8),
    resampled(
        "leave-one-out, 60 rows",
        "accuracy",
        folds(60),
        60,
        "normal, over rows",
        (84, 100),
        15,
        gain=1.2,
    ),
    fixed("one test set, calibrated model", "ece", 300, "bootstrap", (0, 0), 0),
]
