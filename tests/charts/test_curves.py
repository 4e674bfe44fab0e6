import numpy as np
import polars as pl
import pytest

import evalframe as ef
from evalframe.charts import thinning
from tests.charts.drawing import binary, farthest, marks, strict, subtitle, vertices

SIZE = {"width": 300, "height": 200}


def in_pixels(points):
    return np.asarray(points) * [300, -200] + [0, 200]


def only_line(chart):
    (line,) = marks(chart, "line")
    return vertices(line)


def test_steps_keep_their_order_in_a_shuffled_frame():
    preds = pl.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.8, 0.7, 0.6]})
    curve = ef.curves.roc(preds).sample(fraction=1, shuffle=True, seed=1)
    expected = in_pixels([(0, 0), (0, 0.5), (0.5, 0.5), (0.5, 1), (1, 1)])
    np.testing.assert_allclose(only_line(ef.charts.roc(curve, **SIZE)), expected)


def test_each_fold_and_split_is_a_line_of_its_own():
    preds = pl.concat(binary().with_columns(split=pl.lit(s)) for s in ("train", "test"))
    lines = marks(ef.charts.roc(ef.curves.roc(preds)), "line")
    assert len(lines) == 2 * 3 * 2
    assert len({(line[0]["stroke"], *line[0]["strokeDash"]) for line in lines}) == 4


@pytest.mark.parametrize(
    ("name", "axes"), [("roc", ["fpr", "tpr"]), ("gain", ["fraction", "gain"])]
)
def test_a_drawn_curve_is_within_half_a_pixel(name, axes):
    curve = getattr(ef.curves, name)(binary(["a"], 20_000, folds=1))
    line = only_line(getattr(ef.charts, name)(curve, **SIZE))
    assert len(line) < 500
    assert farthest(in_pixels(curve.select(axes).to_numpy()), line) <= 0.5


def test_the_area_under_the_drawn_steps_is_the_average_precision():
    preds = binary(["a"], 3000, folds=1).with_columns(pl.col("score").round(1))
    chart = ef.charts.pr(ef.curves.pr(preds), **SIZE)
    x, y = only_line(chart).T
    expected = ef.evaluate(preds, "average_precision")["value"].item()
    assert np.trapezoid(1 - y / 200, x / 300) == pytest.approx(expected, abs=1e-3)
    ((chance,),) = marks(chart, "rule")
    assert 1 - chance["y"] / 200 == pytest.approx(preds["label"].mean())


def test_a_cut_off_curve_has_a_chance_line_only_when_given_one():
    curve = ef.curves.pr(binary(), at=[0.5, 0.7])
    assert not any(marks(ef.charts.pr(curve), "rule"))
    ((chance,),) = marks(ef.charts.pr(curve, prevalence=0.25, **SIZE), "rule")
    assert chance["y"] == 150
    with pytest.raises(ef.UsageError, match="between 0 and 1"):
        ef.charts.pr(curve, prevalence=25)


def test_a_metric_holds_until_the_next_score():
    preds = pl.DataFrame({"label": [1, 1], "score": [1.0, 0.0]})
    line = only_line(ef.charts.thresholds(ef.thresholds(preds, "recall"), **SIZE))
    np.testing.assert_allclose(line, [(292, 192), (8, 192), (8, 8)])


def test_det_has_no_gap_where_a_rate_is_0_or_1():
    (line,) = marks(ef.charts.det(ef.curves.det(binary(["a"], folds=1))), "line")
    assert len(vertices(line)) == len(line) > 10


@pytest.mark.parametrize("name", ["roc", "pr"])
def test_bands_are_shaded(name):
    chart = getattr(ef.charts, name)(ef.bands(binary(), name, resamples=100))
    areas = marks(chart, "area")
    assert len(areas) == len(marks(chart, "line")) == 2
    assert all(max(abs(item["y"] - item["y2"]) for item in area) > 5 for area in areas)


def test_an_undefined_curve_is_counted():
    preds = binary(["a"]).filter(pl.col("label") | (pl.col("fold") > 0))
    assert "not drawn: 1 line" in subtitle(ef.charts.roc(ef.curves.roc(preds)))


def test_a_million_points_give_a_small_spec():
    curve = ef.curves.pr(binary(["a"], 1_000_000, folds=1))
    assert len(strict(ef.charts.pr(curve))) < 50_000


def test_noise_is_coarsened_with_a_note():
    fpr, tpr = np.random.default_rng(0).random((2, 40_000))
    chart = ef.charts.roc(pl.DataFrame({"threshold": np.arange(40_000), "fpr": fpr, "tpr": tpr}))
    assert "jagged" in subtitle(chart)
    assert len(strict(chart)) < 500_000


@pytest.mark.parametrize("shape", ["walk", "saw"])
def test_thinning_keeps_shape_ends_and_gaps(shape):
    steps = np.arange(4000.0)
    x, y = np.random.default_rng(0).normal(size=(2, 4000)).cumsum(axis=1) / 5
    if shape == "saw":
        x, y = steps / 10, steps % 2 * 400 / (1 + steps / 20)
    y[1000:1010] = np.nan
    starts = np.isin(steps, [0, 2500])
    first = np.flatnonzero(thinning.leaves_cell(x, y, starts))
    kept = first[thinning.shapes_line(x[first], y[first], starts[first])]
    assert {0, 999, 1000, 1010, 2499, 2500, 3999} <= set(kept)
    points = np.column_stack([x, y])
    for start, stop in [(0, 1000), (1010, 2500), (2500, 4000)]:
        assert farthest(points[start:stop], points[kept[(kept >= start) & (kept < stop)]]) < 0.48


@pytest.mark.parametrize("name", ["roc", "pr", "det", "lift"])
def test_long_curves_draw_the_same_in_any_order_of_their_rows(name):
    rng = np.random.default_rng(0)
    label = rng.random(600_000) < 0.3
    preds = pl.DataFrame(
        {"label": label, "score": rng.normal(label), "model": ["a", "b"] * 300_000}
    )
    curve = getattr(ef.curves, name)(preds)
    halves = pl.concat([curve[:100_000], curve[400_000:], curve[100_000:400_000]])
    expected = getattr(ef.charts, name)(curve).data
    for rows in (curve.sort("model", "threshold"), halves):
        assert getattr(ef.charts, name)(rows).data.equals(expected)
