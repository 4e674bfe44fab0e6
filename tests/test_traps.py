"""Behaviour of Polars that gives wrong numbers, and wrong answers that other libraries gave."""

import numpy as np
import polars as pl
import pytest

import evalframe as ef
from tests.samples import close, sample, values


def binary(label, score, **more):
    return pl.DataFrame({"label": label, "score": score, **more}, strict=False)


def both_ways(frame, name, **threshold):
    """A metric by the verb and by the expression, which must agree."""
    value = ef.evaluate(frame, name, **threshold)["value"].item()
    assert frame.select(ef.metrics.get(name)(**threshold)).item() == close(value)
    return value


@pytest.mark.parametrize(
    ("label", "score", "wanted"),
    [
        ([1, 0, 1, 0, 0], [0.8, 0.8, 0.6, 0.3, 0.1], {"roc_auc": 0.75}),
        ([1, 0, 0, 0, 0], [0.3] * 5, {"average_precision": 0.2, "roc_auc": 0.5}),
        ([0, 1, 0, 1], [1e-13, 3e-13, 2e-13, 4e-13], {"roc_auc": 1}),
        ([0, 0, 1, 1], [40.0, 41.0, 42.0, 43.0], {"roc_auc": 1}),
        ([1, 1, 0, 0], [0.1, 0.6, 0.5, 0.9], {"roc_auc": 0.25}),
        ([1, 1, 1], [0.9, 0.8, 0.6], {"roc_auc": None, "brier": 0.07}),
        ([1, 0, 1, 0], [0.7, 0.5, 0.5, 0.2], {"recall": 1}),
        ([1, 1, 0], [0.92, 0.94, 1.0], {"ece": 0.86 / 3}),
    ],
    ids=["tie", "constant", "near", "margins", "unflipped", "one class", "at 0.5", "last bin"],
)
def test_known_answers(label, score, wanted):
    assert {name: both_ways(binary(label, score), name) for name in wanted} == close(wanted)


def test_labels_1_and_2_need_a_positive_class():
    frame = binary([1, 2, 1, 2], [0.1, 0.8, 0.3, 0.7])
    with pytest.raises(ef.SchemaError, match="positive="):
        ef.predictions(frame)
    with pytest.raises(ef.SchemaError, match="positive"):
        ef.evaluate(frame)


def test_one_class_still_has_four_cells():
    assert ef.confusion(binary([1, 1, 1], [0.9, 0.8, 0.6]))["count"].to_list() == [0, 0, 0, 3]


def test_nothing_flagged_has_no_precision_and_an_f1_of_0():
    frame = binary([1, 0, 1, 0], [0.7, 0.5, 0.5, 0.2])
    assert [both_ways(frame, name, threshold=0.9) for name in ("precision", "f1")] == [None, 0]


def test_mean_and_pooled_auc_are_told_apart_by_the_fold_column():
    frame = binary([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.8], fold=[0, 0, 1, 1])
    assert ef.spread(ef.evaluate(frame, "roc_auc")).select("mean", "folds").row(0) == (1, 2)
    pooled = ef.evaluate(frame, "roc_auc", pooled=True)
    assert pooled["value"].item() == 0.75 and "fold" not in pooled.columns


def test_spread_is_the_sample_deviation_and_an_interpolated_median():
    results = pl.DataFrame({"fold": [0, 1, 2], "metric": "f1", "value": [0.7, 0.8, 0.9]})
    assert ef.spread(results)["std"].item() == close(0.1)
    assert ef.spread(results.head(2))["median"].item() == close(0.75)


def test_large_counts_do_not_wrap():
    cells = [60_000, 10_000, 10_000, 60_000]
    frame = binary(np.repeat([1, 1, 0, 0], cells), np.repeat([0.9, 0.1, 0.9, 0.1], cells))
    got = [both_ways(frame, name) for name in ("roc_auc", "mcc", "kappa")]
    assert got == close([6 / 7, 5 / 7, 5 / 7])


def test_streaming_past_300_000_rows_keeps_results_in_order():
    frame = sample(rows=400_000).with_columns(g=np.arange(400_000) * 7 % 1_000)
    for verb in (ef.curves.roc, lambda f, by: ef.evaluate(f, "recall", by=by)):
        streamed = verb(frame.lazy(), by="g").collect(engine="streaming")
        assert streamed["g"].is_sorted() and streamed.equals(verb(frame, by="g"))


@pytest.mark.parametrize("bad", [float("nan"), None])
def test_nan_is_not_above_the_threshold_nor_null_below_it(bad):
    frame = binary([1, 0], [bad, 0.2])
    with pytest.raises(ef.SchemaError, match="score"):
        ef.evaluate(frame, "recall")
    with pytest.raises(ef.SchemaError, match="score"):
        frame.select(ef.metrics.recall())


def test_zero_over_zero_is_null_and_never_the_largest():
    table = ef.thresholds(binary([1, 0], [0.7, 0.2]), "precision", at=[0.9, 0.5])
    assert table["precision"].to_list() == [None, 1]


@pytest.mark.parametrize("weight", [None, 0.1])
def test_curves_end_at_exactly_1(weight):
    frame = binary([1, 0] * 49, np.arange(98) / 98)
    frame = frame.with_columns(sample_weight=weight) if weight else frame
    assert ef.curves.roc(frame).row(-1)[1:] == ef.curves.gain(frame).row(-1)[1:] == (1, 1)
    assert ef.curves.pr(frame)["recall"][-1] == ef.curves.lift(frame)["fraction"][-1] == 1


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32])
def test_a_score_of_07_passes_the_threshold_07(dtype):
    frame = binary([1, 0], pl.Series([0.7, 0.1], dtype=dtype), model="m", cut=0.7)
    for threshold in (0.7, {"m": 0.7}, pl.col("cut")):
        assert ef.evaluate(frame, "recall", threshold=threshold)["value"].item() == 1
    assert ef.thresholds(frame, at=0.7)["tp"].item() == 1
    assert ef.curves.decision(frame).filter(threshold=0.7)["net_benefit"].item() == 0.5


def test_grouped_float32_sums_do_not_drift():
    ones = np.ones(600_000, np.float32)
    frame = binary(0 * ones, ones / 10, sample_weight=ones / 10, fold=np.arange(600_000) % 2)
    wanted = close([float(np.float32(0.1))] * 2)
    assert ef.evaluate(frame, "mae")["value"].to_list() == wanted
    mae = ef.metrics.mae(sample_weight="sample_weight")
    assert frame.group_by("fold").agg(mae)["mae"].to_list() == wanted


def test_the_last_bits_of_grouped_sums_do_not_make_a_constant_vary():
    frame = binary([0.1] * 30_000, 0.3, fold=np.arange(30_000) % 3, sample_weight=0.7)
    for rows in (frame, frame.drop("sample_weight")):
        assert ef.evaluate(rows, "r2")["value"].to_list() == [None] * 3


def test_csv_ids_models_and_late_fractions_survive(tmp_path):
    lines = [f"{row:03},1.10,0,0" for row in range(101)] + ["7,1.10,1,0.5", "7,1.1,1,0.5"]
    (tmp_path / "p.csv").write_text("\n".join(["id,model,label,score", *lines]))
    results = ef.evaluate(ef.read(tmp_path / "p.csv"), "recall").collect()
    assert results.select("model", "n", "value").rows() == [("1.1", 1, 1), ("1.10", 102, 1)]


def test_the_median_error_interpolates():
    assert both_ways(binary([0.0] * 4, [1.0, 2.0, 4.0, 8.0]), "median_ae") == 3


def test_a_group_without_rows_does_not_vanish():
    frame = binary([0, 1, 0, 1, 0, 1], [0.1, 0.9, 0.5, 0.5, 0.8, 0.2], g=[0, 0, 1, 1, 2, 2])
    label, score = (pl.col(name).filter(pl.col("g") != 1) for name in ("label", "score"))
    results = frame.group_by("g").agg(ef.metrics.roc_auc(label, score), ef.metrics.f1(label, score))
    assert results.sort("g").rows() == [(0, 1, 1), (1, None, None), (2, 0, 0)]


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Int8, pl.UInt8])
def test_integer_labels_are_not_negated_bitwise(dtype):
    frame = sample()
    assert values(ef.evaluate(frame.cast({"label": dtype}))) == close(values(ef.evaluate(frame)))


def test_quantile_bins_do_not_split_ties():
    frame = binary([0, 1] * 10, [0.1] * 2 + [0.4] * 16 + [0.9] * 2)
    assert ef.curves.calibration(frame, bins=10)["n"].to_list() == [2, 16, 2]


def test_an_all_null_sum_is_not_0():
    results = pl.DataFrame(
        {"fold": [0, 1], "metric": "f1", "value": pl.Series([None, None], dtype=pl.Float64)}
    )
    assert ef.spread(results).select("mean", "undefined").row(0) == (None, 2)
    weightless = binary([1.0, 2.0], [2.0, 2.0], sample_weight=0.0)
    assert ef.evaluate(weightless, "mae").select("value", "note").row(0) == (
        None,
        "undefined: no row has any weight",
    )
