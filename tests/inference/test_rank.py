import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

import evalframe as ef
from tests.inference.frames import in_folds, two_models
from tests.samples import assert_same

TABLE = np.random.default_rng(0).random((12, 4)) + np.arange(4) / 4
RESULTS = pl.DataFrame(
    {
        "dataset": np.repeat(range(12), 4),
        "model": list("abcd") * 12,
        "metric": "f1",
        "value": TABLE.ravel(),
    }
)


def test_agrees_with_scipy():
    ranked = ef.rank(RESULTS)
    assert ranked["mean_rank"].to_list() == approx(stats.rankdata(-TABLE, axis=1).mean(axis=0))
    assert ranked.select("statistic", "p_value").row(0) == approx(
        tuple(stats.friedmanchisquare(*TABLE.T))
    )
    assert ranked["critical_difference"][0] == approx(2.569 * np.sqrt(4 * 5 / (6 * 12)), abs=1e-3)
    assert_same(ef.rank(RESULTS.reverse().lazy()).collect(), ranked)


def test_direction():
    higher = ef.rank(RESULTS)["mean_rank"]
    assert ef.rank(RESULTS.with_columns(metric=pl.lit("rmse")))["mean_rank"].to_list() == approx(
        (5 - higher).to_list()
    )
    unknown = RESULTS.with_columns(metric=pl.lit("bleu"))
    assert ef.rank(unknown, direction="higher")["mean_rank"].equals(higher)
    with pytest.raises(ef.MetricError, match="direction="):
        ef.rank(unknown)


def test_values_equal_but_for_rounding_tie():
    tied = RESULTS.head(8).with_columns(value=pl.Series([0.1 + 0.2, 0.3, 0.1, 0.0] * 2))
    assert ef.rank(tied)["mean_rank"].to_list() == [1.5, 1.5, 3, 4]


def test_folds_are_averaged_and_training_rows_left_out():
    preds = pl.concat(
        in_folds(two_models(seed=seed, gain=2)).with_columns(dataset=seed) for seed in range(3)
    )
    memorised = preds.with_columns(split=pl.lit("train"))
    ranked = ef.rank(
        ef.evaluate(
            pl.concat([preds.with_columns(split=pl.lit("test")), memorised]), ["roc_auc", "brier"]
        )
    )
    assert ranked.select("model", "metric", "mean_rank", "datasets").rows() == [
        ("a", "roc_auc", 2, 3), ("a", "brier", 2, 3), ("b", "roc_auc", 1, 3), ("b", "brier", 1, 3)
    ]  # fmt: skip


def test_gaps():
    with pytest.raises(ef.UsageError, match="'a' has no f1 on the data set 0"):
        ef.rank(RESULTS.slice(1))
    undefined = ef.rank(RESULTS.with_columns(pl.col("value").replace(TABLE[0, 0], None)))
    assert undefined["mean_rank"].equals(ef.rank(RESULTS.slice(4))["mean_rank"])
    assert "left out 1" in undefined["note"][0]
    assert ef.rank(RESULTS.head(4))["p_value"].is_null().all()
