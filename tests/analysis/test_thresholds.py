import numpy as np
import polars as pl
import pytest
from sklearn.metrics import confusion_matrix

import evalframe as ef
from tests.metrics.references import CASES, fitting_metrics
from tests.samples import KINDS, arrays, assert_same, close, sample, values

both_weightings = pytest.mark.parametrize("weighted", [False, True], ids=["plain", "weighted"])


@both_weightings
@pytest.mark.parametrize("at", [None, [0.25, 0.7, -1, 0.7, 2]])
def test_each_row_equals_evaluate_at_its_threshold(weighted, at):
    frame = sample(weighted=weighted, ties=True).with_columns(price=np.arange(240) % 9)
    metrics = [m for m in fitting_metrics(frame) if CASES[m.base_name].reads == "decisions"]
    metrics += [ef.metrics.cost.using(fp=2, fn="price"), ef.metrics.cost.using(fp="price")]
    y, s, w = arrays(frame)
    table = ef.thresholds(frame, metrics, at=at)
    assert table["threshold"].to_list() == sorted(set(at or s), reverse=True)
    assert table["tp"].dtype == (pl.Float64 if weighted else pl.Int64)
    for row in table.to_dicts():
        threshold = row.pop("threshold")
        cells = confusion_matrix(y, s >= threshold, sample_weight=w).ravel()
        assert [row.pop(cell) for cell in ("tn", "fp", "fn", "tp")] == close(cells.tolist())
        assert row == close(values(ef.evaluate(frame, metrics, threshold=threshold)))


def test_classes_against_the_rest():
    frame = sample("multiclass", ties=True)
    one = frame.select(pl.col("label") == "c", score=pl.col("score").struct.field("c"))
    metrics = ["f1", "cost(fn=4)", "net_benefit"]
    table = ef.thresholds(frame, metrics).filter(pl.col("class") == "c")
    assert_same(table.drop("class"), ef.thresholds(one, metrics))


@pytest.mark.parametrize("metric", ["roc_auc", "brier", pl.col("score").mean()])
def test_other_metrics_are_refused_with_a_list(metric):
    with pytest.raises(ef.MetricError, match="Metrics that do: accuracy"):
        ef.thresholds(sample(), metric)


@pytest.mark.parametrize("at", [[], "high", "12", [0.5, float("nan")], [[0.1]], [None]])
def test_bad_grids(at):
    with pytest.raises(ef.UsageError, match="at="):
        ef.thresholds(sample().lazy(), at=at)


@both_weightings
@pytest.mark.parametrize("kind", KINDS[:4])
def test_confusion(kind, weighted):
    frame = sample(kind, weighted=weighted)
    y, s, w = arrays(frame)
    predicted = s.argmax(axis=1) if s.ndim == 2 else s >= 0.5 if kind == "binary" else s
    wanted = confusion_matrix(y, predicted, sample_weight=w)
    table = ef.confusion(frame)
    assert table["count"].to_numpy() == close(wanted.ravel())
    codes = table.select(pl.col("label", "predicted").to_physical().cast(int))
    assert codes.rows() == list(np.ndindex(wanted.shape))


def test_confusion_of_margins_needs_a_threshold():
    margins = sample().with_columns(pl.col("score") - 0.5)
    with pytest.raises(ef.MetricError, match="threshold="):
        ef.confusion(margins)
    assert_same(ef.confusion(margins, threshold=0), ef.confusion(sample()))
