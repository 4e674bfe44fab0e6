"""What holds for all charts."""

import json
import re

import altair as alt
import polars as pl
import pytest
import vl_convert

import evalframe as ef
from tests.charts.drawing import INPUTS, ODD_COLUMN, ODD_NAMES, binary, draw, marks, strict, texts

each_chart = pytest.mark.parametrize("name", INPUTS)


def test_no_chart_is_missing_from_these_tests():
    others = {"Chart", "Options", "colours", "embed", "javascript", "save", "script_json"}
    assert set(ef.charts.__all__) - others == set(INPUTS)


@each_chart
def test_odd_names_are_drawn_as_text(name, capfd):
    preds = binary(ODD_NAMES).rename({"slice": ODD_COLUMN})
    chart = draw(name, preds, [ODD_COLUMN], width=500)
    strict(chart)
    written = "\n".join(texts(chart))
    assert f"{ODD_COLUMN}: 1" in written
    if name not in ("baselines", "best_model"):
        assert [model for model in ODD_NAMES if model not in written] == []
    assert capfd.readouterr().err == ""


@each_chart
def test_a_chart_of_a_lazy_frame_layers_concatenates_and_restyles(name):
    preds = binary(["a"] if name in ("confusion", "scores", "predicted", "residuals") else "ab")
    chart = draw(name, preds, lazy=True, width=222, height=111, title="Mine")
    note = alt.Chart(pl.DataFrame({"a": [1]})).mark_text(text="my note")
    if isinstance(chart, alt.LayerChart):
        assert (chart.width, chart.height) == (222, 111)
        chart += note
    written = texts((chart | note).configure_axis(labelColor="red"))
    assert {"Mine", "my note"} <= set(written)


@each_chart
def test_wrong_and_empty_frames_are_refused(name):
    chart = getattr(ef.charts, name)
    with pytest.raises(ef.SchemaError, match="no column"):
        chart(pl.DataFrame({"x": [1]}))
    with pytest.raises(ef.UsageError, match="Polars"):
        chart({"x": [1]})
    with pytest.raises(ef.EvalframeError, match="no rows"):
        chart(INPUTS[name](binary(), []).clear())


@pytest.mark.parametrize("name", sorted(INPUTS.keys() - {"scores", "predicted", "residuals"}))
def test_a_frame_of_undefined_values_still_draws(name):
    frame = INPUTS[name](binary(), [])
    floats = [c for c, kind in frame.schema.items() if kind.is_float() and c != "param_C"]
    blank = frame.with_columns(pl.lit(None, pl.Float64).alias(column) for column in floats)
    assert "Blank" in texts(getattr(ef.charts, name)(blank, title="Blank"))


def test_charts_in_one_concatenation_have_parameters_of_their_own():
    parts = [draw(name, binary()) for name in ("roc", "pr", "gain", "calibration", "thresholds")]
    parts.append(draw("roc", binary(seed=1)))
    together = alt.vconcat(*parts)
    assert len({param["name"] for param in together.to_dict()["params"]}) == len(parts)
    assert "ROC curve" in texts(together)
    assert texts(parts[0] | parts[0]).count("ROC curve") == 2


def test_users_facet_by_a_key():
    chart = draw("roc", binary()).facet("fold")
    assert len(marks(chart, "line")) == 6
    assert [len(rule) for rule in marks(chart, "rule")] == [1, 1, 1]


def test_the_same_frame_gives_the_same_spec():
    assert strict(draw("roc", binary())) == strict(draw("roc", binary()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"widht": 3}, "Did you mean 'width'"),
        ({"width": 0}, "whole number"),
        ({"columns": "2"}, "whole number"),
        ({"models": "a"}, "list of names"),
        ({"title": 3}, "text"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ef.UsageError, match=message):
        draw("roc", binary(), **options)


@pytest.mark.parametrize("name", ["intervals", "confusion", "roc"])
def test_names_stay_out_of_vega_expressions(name):
    preds = binary(["first_name", "second_name"]).with_columns(
        pl.format("name_{}", "slice").alias("slice")
    )
    compiled = json.dumps(vl_convert.vegalite_to_vega(draw(name, preds, ["slice"]).to_dict()))
    expressions = re.findall(r'"(?:expr|signal|update|test)": "((?:[^"\\]|\\.)*)"', compiled)
    assert expressions
    assert [text for text in expressions if re.search(r"first_name|name_0", text)] == []


@each_chart
def test_more_models_than_colours_draw_in_panels(name, capfd):
    assert "slice: 0" in "\n".join(texts(draw(name, binary("abcdefghi"), ["slice"])))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["baselines", "bias_variance", "compare", "over_time", "pr"])
def test_users_facet_by_model(name, capfd):
    chart = draw(name, binary("abc")).facet("model")
    assert set(chart.data["model"]) <= set(texts(chart))
    assert capfd.readouterr().err == ""
