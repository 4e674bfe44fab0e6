"""Declaring, naming, finding and pickling metrics, and using them as expressions."""

import pickle
import re
import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import evalframe as ef
from tests.metrics.references import expected, fitting_metrics
from tests.samples import KINDS, arrays, close, experiment, sample, values

DOCS = Path(__file__).parents[2] / "docs"


@ef.Metric.from_counts(direction="higher", range=(0, 1), undefined="only one class occurs")
def g_mean(c, *, power=0.5):
    return (c.tp / c.positives * c.tn / c.negatives) ** power


@ef.Metric.from_rows(direction="lower")
def overshoot(label, score):
    return pl.when(label > 0).then(score > label)


@ef.Metric.from_ranking(lambda s: s.tp / (s.tp + s.fp), np.maximum, direction="higher")
def best_precision(r):
    return r.total


def test_a_declared_count_metric_works_wherever_a_built_in_does():
    frame = sample(weighted=True)
    wanted = np.sqrt(ef.evaluate(frame, ["recall", "specificity"])["value"].product())
    assert ef.evaluate(frame, g_mean)["value"].item() == close(wanted)
    assert frame.select(g_mean(sample_weight="sample_weight", power=1)).item() == close(wanted**2)
    assert ef.thresholds(frame, g_mean, at=0.5)["g_mean"].item() == close(wanted)
    assert ef.baselines(frame, g_mean).filter(model="uniform")["value"].item() == close(0.5)
    classes = sample("multiclass")
    each = ef.evaluate(classes, g_mean, per_class=True)["value"]
    assert ef.evaluate(classes, g_mean)["value"].item() == close(each.mean())


def test_a_declared_ranking_metric():
    frame = sample(weighted=True, ties=True)
    wanted = ef.curves.pr(frame)["precision"].max()
    assert ef.evaluate(frame, best_precision)["value"].item() == close(wanted)


def test_a_declared_row_metric_is_undefined_where_a_term_is_null():
    frame = pl.DataFrame({"label": [1.0, 2.0, 1.0, -1.0], "score": 1.5, "fold": [0, 0, 1, 1]})
    assert ef.evaluate(frame, overshoot).select("value", "note").rows() == [
        (0.5, None),
        (None, "undefined: the formula gave no finite number"),
    ]


def test_an_option_without_a_default_must_be_set():
    @ef.Metric.from_counts()
    def profit(c, *, price):
        return c.tp * price

    with pytest.raises(ef.MetricError, match="needs price="):
        ef.evaluate(sample(), profit)


def test_a_row_metric_cannot_take_class_scores():
    with pytest.raises(ef.MetricError, match="from_recipe"):
        ef.Metric.from_rows(tasks=["multiclass"])


def test_a_users_expression_sees_other_columns_and_says_that_it_ignores_weights():
    frame = experiment(weighted=True)
    northern = (pl.col("region") == "north").mean().alias("northern")
    for others in ([], ["roc_auc"]):
        rows = ef.evaluate(frame, [northern, *others], pooled=True).filter(metric="northern")
        assert rows["value"].to_list() == [0.5, 0.5]
        assert "sample_weight" in rows["note"][0]


@pytest.mark.parametrize("kind", KINDS)
def test_metrics_pickle(kind):
    frame = sample(kind)
    metrics = fitting_metrics(frame)
    metrics += [ef.Metric.from_expression(pl.len().alias("rows"), direction="higher")]
    metrics += [overshoot if kind == "regression" else g_mean.using(power=2).alias("g")]
    if kind == "binary":
        metrics.append(ef.metrics.cost.using(fn=2 * pl.col("score")))
    copies = pickle.loads(pickle.dumps(metrics))
    assert values(ef.evaluate(frame, copies)) == close(values(ef.evaluate(frame, metrics)))
    assert [copy.direction for copy in copies] == [metric.direction for metric in metrics]


@pytest.mark.parametrize("kind", KINDS)
def test_a_metric_is_found_by_its_own_name(kind):
    for metric in fitting_metrics(sample(kind)):
        assert ef.metrics.get(metric.name).options == metric.options


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ("recal", "Did you mean 'recall'"),
        ("matthews_corrcoef", "Did you mean 'mcc'"),
        ("fall_out", "Did you mean 'fpr'"),
        ("rmse", "Metrics that fit: accuracy"),
        ("fbeta(2)", "Write them as in"),
        ("fbeta(beta=2", "Write them as in"),
        ("fbeta(gamma=2)", "Its options: beta"),
        ("fbeta(beta=-1)", "a number above 0"),
        ("f1(average=ovo)", "one of macro, micro, weighted"),
        ("precision_at_k", "either k= or fraction="),
        ("precision_at_k(k=1, fraction=0.1)", "either k= or fraction="),
        ("cost(fp=-1)", "a number from 0"),
        ([], "empty"),
        (len, "is not a metric"),
        (pl.col("score") * 2, "aggregation"),
        ([pl.col("score").min(), pl.col("score").max()], "Two metrics are called 'score'"),
    ],
)
def test_errors_name_the_remedy(metrics, message):
    with pytest.raises(ef.MetricError, match=re.escape(message)):
        ef.evaluate(sample().lazy(), metrics)


def test_hard_predictions_cannot_be_ranked():
    with pytest.raises(ef.MetricError, match="needs scores"):
        ef.evaluate(sample("hard binary"), "roc_auc")


def test_a_misspelt_fact_is_refused():
    with pytest.raises(ef.MetricError, match="Did you mean 'direction'"):
        ef.Metric.from_rows(directon="lower")(overshoot.function)


def test_merit_follows_the_direction():
    pair = np.array([0.9, 1.5])
    best = [ef.metrics.get(n).merit(pair).argmax() for n in ("lift", "mae", "calibration_slope")]
    assert best == [1, 0, 0]
    with pytest.raises(ef.MetricError, match="no direction"):
        ef.metrics.prevalence.merit(pair)


def test_expressions_take_float_classes_and_integer_amounts():
    frame = sample()
    auc = frame.select(ef.metrics.roc_auc(pl.col("label") * 2.0 - 1, -pl.col("score"))).item()
    assert auc == close(1 - expected(ef.metrics.roc_auc, frame))
    assert pl.DataFrame({"y": [3, 200], "p": [5, 100]}).cast(pl.UInt8).select(
        ef.metrics.mean_error("y", "p")
    ).item() == close(-49)


def test_expressions_take_constant_scores_and_weights():
    frame = sample().with_columns(g=np.arange(240) % 2)
    for name in ("roc_auc", "brier", "recall"):
        metric = ef.metrics.get(name)
        wanted = ef.evaluate(frame.with_columns(score=0.6), name, by="g")["value"].to_list()
        constant = metric("label", pl.lit(0.6), sample_weight=pl.lit(2))
        assert frame.group_by("g").agg(constant).sort("g")[name].to_list() == close(wanted)
        assert frame.filter(g=0).select(constant).item() == close(wanted[0])


def test_costs_and_thresholds_may_vary_by_row():
    frame = sample(weighted=True).with_columns(price=np.arange(240.0), cut=np.arange(240) / 300)
    y, s, w = arrays(frame)
    price, cut = frame["price"].to_numpy(), frame["cut"].to_numpy()
    false_alarm, missed = ~y & (s >= cut), y & (s < cut)
    wanted = {
        ef.metrics.cost.using(fp=3, fn="price"): 3 * false_alarm + price * missed,
        ef.metrics.net_benefit: (y & ~missed) - false_alarm * cut / (1 - cut),
    }
    for metric, terms in wanted.items():
        mean = close(np.average(terms, weights=w))
        assert ef.evaluate(frame, metric, threshold=pl.col("cut"))["value"].item() == mean
        as_expression = metric(sample_weight="sample_weight", threshold=pl.col("cut"))
        assert frame.select(as_expression).item() == mean


@pytest.mark.parametrize("kind", KINDS)
def test_expressions_of_no_rows_are_null(kind):
    empty = sample(kind).clear().with_columns(g=0)
    expressions = [metric() for metric in fitting_metrics(empty, every_option=False)]
    assert set(empty.select(expressions).row(0)) == {None}
    assert empty.group_by("g").agg(expressions).height == 0


def test_the_metric_reference_is_current():
    page = (DOCS / "metrics.md").read_text(encoding="utf-8")
    updated = runpy.run_path(str(DOCS / "make_metrics.py"))["updated"]
    assert page == updated(page), "Run python docs/make_metrics.py"
