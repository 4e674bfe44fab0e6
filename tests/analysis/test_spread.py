import numpy as np
import polars as pl
import pytest

import evalframe as ef
from tests.samples import assert_same, close, experiment


def test_against_numpy():
    results = ef.evaluate(experiment(), ["recall", "brier"], by="region")
    summary = ef.spread(results)
    assert summary.columns[:3] == ["model", "region", "metric"]
    assert summary["metric"].to_list() == ["recall", "brier"] * 4
    for model, region, metric, *numbers in summary.rows():
        v = results.filter(model=model, region=region, metric=metric)["value"].to_numpy()
        assert numbers == close([v.mean(), v.std(ddof=1), v.min(), np.median(v), v.max(), 3, 0])
    assert_same(ef.spread(results.lazy()).collect(), summary)


def test_over_other_columns_keeps_the_folds():
    summary = ef.spread(ef.evaluate(experiment(), "brier", by="region"), over="region")
    assert summary.columns[:3] == ["model", "fold", "metric"] and set(summary["folds"]) == {2}


def test_by_keeps_a_repeat():
    results = ef.evaluate(pl.concat(experiment().with_columns(repeat=r) for r in (0, 1)), "brier")
    assert ef.spread(results)["folds"].to_list() == [6, 6]
    assert ef.spread(results, by="repeat")["folds"].to_list() == [3] * 4


def test_classes_stay_apart():
    summary = ef.spread(ef.evaluate(experiment("multiclass"), "recall", per_class=True))
    assert summary["class"].to_list() == list("abcd") * 2


@pytest.mark.parametrize("name", ["method", "positives", "age"])
def test_a_slice_stays_apart_whatever_its_name(name):
    frame = experiment("regression").with_columns((pl.col("id") % 2 / 2).alias(name))
    assert ef.spread(ef.evaluate(frame, "mae", by=name))[name].to_list() == [0, 0.5] * 2


def test_one_value_has_no_deviation():
    assert ef.spread(ef.evaluate(experiment(), "brier", pooled=True))["std"].to_list() == [None] * 2


def test_errors():
    with pytest.raises(ef.SchemaError, match=r"result of ef\.evaluate"):
        ef.spread(experiment())
    with pytest.raises(ef.SchemaError, match="by= first"):
        ef.spread(ef.evaluate(experiment()), over="region")
    with pytest.raises(ef.SchemaError, match="no column 'region'"):
        ef.spread(ef.evaluate(experiment()), by=pl.col("region"))
    with pytest.raises(ef.UsageError, match="'max' of its own"):
        ef.spread(ef.evaluate(experiment(), by=pl.col("region").alias("max")))
