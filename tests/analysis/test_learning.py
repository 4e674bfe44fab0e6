import numpy as np
import polars as pl
import pytest
from sklearn import model_selection
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge

import evalframe as ef
from tests.samples import close, sample

X, Y = make_regression(90, 8, noise=20, random_state=0)
FOLDS = model_selection.KFold(3)


def ridge_predictions(sizes, alphas):
    frames = []
    for fold, (train, test) in enumerate(FOLDS.split(X)):
        for size, alpha in zip(sizes, alphas, strict=True):
            fitted = Ridge(alpha).fit(X[train[:size]], Y[train[:size]])
            for split, rows in (("train", train[:size]), ("test", test)):
                keys = {"fold": fold, "split": split, "train_size": size, "param_alpha": alpha}
                frames.append(
                    pl.DataFrame({"label": Y[rows], "score": fitted.predict(X[rows]), **keys})
                )
    return pl.concat(frames)


def check(curve, train, test):
    for split, scores in (("train", train), ("test", test)):
        got = curve.filter(split=split).select("mean", "std").to_numpy().T
        assert got == close(np.array([scores.mean(axis=1), scores.std(axis=1, ddof=1)]))
    assert curve.filter(split="test")["gap"].to_numpy() == close((test - train).mean(axis=1))
    assert curve.filter(split="train")["gap"].is_null().all()


def test_learning_curve_against_scikit_learn():
    _, *scores = model_selection.learning_curve(Ridge(), X, Y, train_sizes=[15, 60], cv=FOLDS)
    check(ef.learning_curve(ridge_predictions([60, 15], [1.0, 1.0]), "r2"), *scores)


@pytest.mark.parametrize("param", ["alpha", "param_alpha"])
def test_validation_curve_against_scikit_learn(param):
    grid = {"param_name": "alpha", "param_range": [2.0, 10.0]}
    scores = model_selection.validation_curve(Ridge(), X, Y, **grid, cv=FOLDS)
    check(ef.validation_curve(ridge_predictions([60, 60], [10.0, 2.0]), param, "r2"), *scores)


def test_without_train_rows_there_is_no_gap():
    curve = ef.learning_curve(sample().with_columns(train_size=5), "brier")
    assert curve.select("split", "gap").rows() == [("test", None)]


def test_errors_name_the_missing_column():
    with pytest.raises(ef.SchemaError, match="train_sizes="):
        ef.learning_curve(sample())
    with pytest.raises(ef.SchemaError, match="Did you mean 'param_alpha'"):
        ef.validation_curve(sample().with_columns(param_alpha=1), "alpah")
    with pytest.raises(ef.UsageError, match="param="):
        ef.validation_curve(sample(), ["brier"])
