"""Many models, folds, groups and classes."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest

import evalframe as ef
from tests.charts.drawing import binary, draw, marks, multiclass, strict, subtitle, texts

FORTY = [f"m{number:02}" for number in range(40)]


@pytest.mark.parametrize(
    ("name", "models", "folds", "slices", "said"),
    [
        ("roc", FORTY, 50, 1, "1 of 50 folds"),
        ("thresholds", ["a"], 100, 1, "60 of 100 folds"),
        ("evaluate", [*FORTY, "more"], 1, 1, "40 of 41 models"),
        ("evaluate", ["a", "b"], 1, 500, "40 of 500 groups"),
        ("gain", ["a", "b"], 1, 500, "12 of 500 panels"),
        ("calibration", FORTY, 1, 20, "of 20 panels"),
        ("confusion", FORTY, 50, 1, "12 of 40 panels"),
        ("residuals", FORTY, 1, 1, "12 of 40 panels"),
    ],
)
def test_crowded_charts_stay_small_and_say_what_they_leave_out(name, models, folds, slices, said):
    chart = draw(name, binary(models, 3000, folds, slices), ["slice"])
    assert said in subtitle(chart)
    assert len(strict(chart)) < 500_000


def test_forty_models_show_all_of_fifty_folds():
    chart = ef.charts.spread(ef.evaluate(binary(FORTY, 1000, 50), "brier"))
    assert sorted(map(len, marks(chart, "symbol"))) == [40, 2000]


def test_panels_are_dropped_until_the_spec_is_small():
    metrics = ["brier", "log_loss", "accuracy", "f1", "recall", "roc_auc", "precision", "mcc"]
    chart = ef.charts.spread(ef.evaluate(binary(FORTY, 2000, 100), metrics))
    assert "of 8 panels" in subtitle(chart)
    assert len(strict(chart)) < 500_000


def test_a_thousand_classes():
    preds = multiclass(1000, 1000)
    for chart, said in [
        (ef.charts.confusion(ef.confusion(preds)), "20 of 1,000 classes"),
        (ef.charts.roc(ef.curves.roc(preds)), "12 of 1,000 panels"),
        (ef.charts.scores(preds), "12 of 1,000 panels"),
        (ef.charts.calibration(ef.curves.calibration(preds), preds), "12 of 1,000 panels"),
        (ef.charts.evaluate(ef.evaluate(preds, "recall", per_class=True)), "40 of 1,000 groups"),
    ]:
        assert said in subtitle(chart)
        assert len(strict(chart)) < 500_000


@pytest.mark.parametrize(
    ("value", "label"),
    [
        (date(2024, 1, 2), "2024-01-02"),
        (datetime(2024, 1, 2), "2024-01-02"),
        (datetime(2024, 1, 2, 3), "2024-01-02 03:00:00"),
        (time(3), "03:00:00"),
        (timedelta(days=2), "2d"),
        (Decimal("1.5"), "1.5"),
        (float("inf"), "inf"),
        (True, "true"),
    ],
)
def test_groups_of_any_type_are_labelled(value, label):
    preds = binary().with_columns(g=pl.when(pl.col("slice") == 0).then(pl.lit(value)))
    chart = draw("roc", preds, ["g"])
    strict(chart)
    assert {f"g: {label}", "g: missing"} <= set(texts(chart))


def test_a_group_that_does_not_vary_goes_in_the_subtitle():
    assert "slice: 1" in subtitle(draw("roc", binary().filter(slice=1), ["slice"]))


def test_a_column_added_later_still_separates_lines():
    curve = ef.curves.roc(binary(["a"]), pooled=True)
    both = pl.concat(curve.with_columns(run=pl.lit(run)) for run in ("old", "new"))
    assert {"run: old", "run: new"} <= set(texts(ef.charts.roc(both)))


def test_parameters_name_the_candidates():
    preds = pl.concat(binary(["lr"]).with_columns(param_C=c) for c in (0.1, 1.0))
    assert {"lr[C=0.1]", "lr[C=1.0]"} <= set(texts(draw("roc", preds)))


@pytest.mark.parametrize("column", ["method", "area", "value"])
@pytest.mark.parametrize("name", ["roc", "thresholds"])
def test_a_group_may_be_named_as_other_verbs_name_their_results(name, column):
    assert f"{column}: 1" in texts(draw(name, binary().rename({"slice": column}), [column]))
