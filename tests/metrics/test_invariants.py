"""What must hold for every metric, on small frames full of ties, extremes and missing classes."""

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import evalframe as ef
from evalframe.summaries.inputs import Rows
from evalframe.summaries.planner import Plan
from tests.metrics.references import fitting_metrics, inputs_of
from tests.samples import KINDS, class_frame, close, values

_PROBABILITY = st.sampled_from([0.0, 0.1, 0.3, 0.5, 0.7, 1.0]) | st.floats(0.01, 0.99, width=64)
_AMOUNT = st.sampled_from([0.1, 0.7, 2.0, 0.0, -3.0]) | st.integers(1, 999).map(lambda n: n / 10)
_VOTES = st.tuples(*[st.integers(0, 3)] * 3).filter(any)
_PAIRS = {
    "binary": (st.booleans(), _PROBABILITY),
    "hard binary": (st.booleans(), st.booleans()),
    "multiclass": (st.integers(0, 2), _VOTES.map(lambda v: [n / sum(v) for n in v])),
    "hard multiclass": (st.integers(0, 2), st.integers(0, 2)),
    "regression": (_AMOUNT, _AMOUNT),
}


@st.composite
def frames(draw, kind):
    """`label`, `score`, a group `g`, whole numbers `times`, and sometimes `sample_weight`."""
    extras = (st.integers(0, 2), st.integers(0, 3), st.sampled_from([0.1, 0.7, 1.0, 3.3, 0.0]))
    size = draw(st.sampled_from([12, 5, 25, 2, 1]))
    rows = draw(st.lists(st.tuples(*_PAIRS[kind], *extras), min_size=size, max_size=size))
    label, score, group, times, weight = map(np.array, zip(*rows, strict=True))
    if kind.endswith("multiclass"):
        frame = class_frame(label, score, ("a", "b", "c"))
    else:
        frame = pl.DataFrame({"label": label, "score": score})
    frame = frame.with_columns(g=group, times=times)
    return frame.with_columns(sample_weight=weight) if draw(st.booleans()) else frame


def for_all(examples):
    """Run a test of `(frame, metrics)` on so many frames of each kind."""

    def decorate(check):
        @pytest.mark.parametrize("kind", KINDS)
        @settings(
            max_examples=examples,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
        )
        @given(data=st.data())
        def test(kind, data):
            frame = data.draw(frames(kind))
            metrics = fitting_metrics(frame, every_option=False)
            if kind.endswith("multiclass"):
                metrics += [
                    metric.using(average=average)
                    for metric in metrics
                    if metric.base_name in ("precision", "npv", "average_precision")
                    for average in ("micro", "weighted")
                ]
                metrics.append(ef.metrics.kappa.using(weights="quadratic"))
            if kind == "multiclass":
                metrics.append(ef.metrics.roc_auc.using(average="ovo"))
            check(frame, metrics)

        return test

    return decorate


def scores(frame, metrics):
    return values(ef.evaluate(frame, metrics))


def weight_of(frame):
    return pl.col("sample_weight") if "sample_weight" in frame.columns else pl.lit(1.0)


def repeated(frame):
    return frame[np.repeat(np.arange(frame.height), frame["times"])]


@for_all(15)
def test_row_order_does_not_matter(frame, metrics):
    shuffled = frame.sample(fraction=1, shuffle=True, seed=1)
    assert scores(shuffled, metrics) == close(scores(frame, metrics))


@for_all(25)
def test_integer_weights_equal_repetition(frame, metrics):
    weighted = frame.with_columns(sample_weight=weight_of(frame) * pl.col("times"))
    assert scores(weighted, metrics) == close(scores(repeated(frame), metrics))


@for_all(15)
def test_zero_weight_equals_deletion(frame, metrics):
    muted = frame.with_columns(sample_weight=weight_of(frame) * (pl.col("g") > 0))
    assert scores(muted, metrics) == close(scores(frame.filter(pl.col("g") > 0), metrics))


@for_all(10)
def test_the_scale_of_weights_does_not_matter(frame, metrics):
    metrics = [m for m in metrics if not m.base_name.endswith("_at_k")]  # k is in units of weight
    wanted = close(scores(frame, metrics))
    for scale in (1e-100, 1e100):
        scaled = frame.with_columns(sample_weight=weight_of(frame) * scale)
        assert scores(scaled, metrics) == wanted


@for_all(15)
def test_grouped_equals_filtered(frame, metrics):
    for (g,), results in ef.evaluate(frame, metrics, by="g").group_by("g"):
        alone = ef.evaluate(frame.filter(g=g), metrics)
        assert values(results) == close(values(alone))
        assert results["note"].to_list() == alone["note"].to_list()


@for_all(6)
def test_lazy_equals_eager(frame, metrics):
    eager = ef.evaluate(frame, metrics, by="g")
    for engine in ("in-memory", "streaming"):
        lazy = ef.evaluate(frame.lazy(), metrics, by="g").collect(engine=engine)
        assert lazy.drop("value").equals(eager.drop("value"))
        assert lazy["value"].to_list() == close(eager["value"].to_list())


@for_all(4)
def test_expression_equals_verb(frame, metrics):
    weight = "sample_weight" if "sample_weight" in frame.columns else None
    expressions = [metric(sample_weight=weight) for metric in metrics]
    overall = scores(frame, metrics)
    by_group = {g: values(r) for (g,), r in ef.evaluate(frame, metrics, by="g").group_by("g")}
    lazy = frame.lazy()
    for engine in ("in-memory", "streaming"):
        assert lazy.select(expressions).collect(engine=engine).to_dicts() == [close(overall)]
        grouped = lazy.group_by("g").agg(expressions).collect(engine=engine)
        windowed = lazy.select("g", *(e.over("g") for e in expressions)).collect(engine=engine)
        assert (grouped.height, windowed.height) == (len(by_group), frame.height)
        for row in grouped.to_dicts() + windowed.to_dicts():
            wanted = by_group[row.pop("g")]
            assert row == close(wanted)


@for_all(25)
def test_values_are_in_range_or_null_with_a_note(frame, metrics):
    ranges = {metric.name: metric.range for metric in metrics}
    for row in ef.evaluate(frame, metrics, by="g").to_dicts():
        lower, upper = ranges[row["metric"]]
        if row["value"] is None:
            assert row["note"].startswith("undefined: ")
        else:
            assert lower <= row["value"] <= upper and np.isfinite(row["value"]), row


@for_all(25)
def test_a_resample_equals_its_rows(frame, metrics):
    inputs = inputs_of(frame)
    recipes = {metric.name: metric.recipe(inputs) for metric in metrics}
    plan = Plan(inputs, [summary for recipe in recipes.values() for summary in recipe.needs])
    draws = np.array([frame["times"], 3 * (np.arange(frame.height) == 0)])
    resampled = plan.resampler(Rows(inputs, frame, np.array([0, frame.height])))(draws)
    got = pl.DataFrame({n: r.value(resampled) for n, r in recipes.items()}).fill_nan(None)
    for times, row in zip(draws, got.to_dicts(), strict=True):
        assert row == close(scores(repeated(frame.with_columns(times=times)), metrics), 1e-7)
