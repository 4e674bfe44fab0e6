import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

import evalframe as ef
from tests.samples import CLASSES, arrays, assert_same, close, experiment, sample


@pytest.fixture(params=[{}, {"ties": True}, {"weighted": True}, {"weighted": True, "ties": True}])
def frame(request):
    return sample(**request.param)


def test_roc_and_det(frame):
    y, s, w = arrays(frame)
    fpr, tpr, threshold = sk.roc_curve(y, s, sample_weight=w, drop_intermediate=False)
    assert ef.curves.roc(frame).to_numpy().transpose() == close(np.array([threshold, fpr, tpr]))
    assert ef.curves.det(frame).to_numpy().transpose() == close(np.array([threshold, fpr, 1 - tpr]))


def test_pr(frame):
    y, s, w = arrays(frame)
    precision, recall, threshold = sk.precision_recall_curve(y, s, sample_weight=w)
    wanted = np.array([threshold, recall[:-1], precision[:-1]])
    assert ef.curves.pr(frame).reverse().to_numpy().transpose() == close(wanted)


def test_gain_and_lift(frame):
    y, s, w = arrays(frame)
    threshold = np.append(np.inf, np.unique(s)[::-1])
    flagged = s >= threshold[:, None]
    fraction, gain = flagged @ w / w.sum(), flagged @ (w * y) / (w @ y)
    assert ef.curves.gain(frame).to_numpy().transpose() == close(
        np.array([threshold, fraction, gain])
    )
    wanted = np.array([threshold[1:], fraction[1:], gain[1:] / fraction[1:]])
    assert ef.curves.lift(frame).to_numpy().transpose() == close(wanted)


def test_decision(frame):
    y, s, w = arrays(frame)
    threshold = np.arange(99, 0, -1) / 100
    worth = np.where(y, 1, -(threshold / (1 - threshold))[:, None]) * w / w.sum()
    wanted = [threshold, (worth * (s >= threshold[:, None])).sum(axis=1), worth.sum(axis=1)]
    assert ef.curves.decision(frame).to_numpy().transpose() == close(np.array(wanted))


@pytest.mark.parametrize("name", ["roc", "pr", "det", "gain", "lift"])
def test_a_grid_of_all_scores_gives_the_whole_curve(frame, name):
    curve = getattr(ef.curves, name)
    assert_same(curve(frame, at=frame["score"]), curve(frame))


@pytest.mark.parametrize("name", ef.curves.__all__)
def test_each_class_is_set_against_the_rest(name):
    curve, frame = getattr(ef.curves, name), experiment("multiclass", weighted=True, ties=True)
    result = curve(frame)
    keys = result.columns[: result.columns.index("class") + 1]
    assert result.equals(result.sort(keys, maintain_order=True))
    for each in CLASSES:
        one = frame.with_columns(pl.col("label") == each, score=pl.col("score").struct.field(each))
        assert_same(result.filter(pl.col("class") == each).drop("class"), curve(one))


@pytest.mark.parametrize("name", ef.curves.__all__)
def test_zero_weight_equals_deletion(name):
    curve, frame = getattr(ef.curves, name), sample(weighted=True)
    kept = pl.int_range(pl.len()) % 3 > 0
    assert_same(
        curve(frame.with_columns(pl.col("sample_weight") * kept)), curve(frame.filter(kept))
    )


def test_one_class_has_one_rate():
    curve = ef.curves.roc(pl.DataFrame({"label": [1, 1], "score": [0.2, 0.6]}))
    assert curve.rows() == [(np.inf, None, 0), (0.6, None, 0.5), (0.2, None, 1)]


@pytest.mark.parametrize("strategy", ["quantile", "uniform"])
@pytest.mark.parametrize("bins", [1, 4, 7, 10])
@pytest.mark.parametrize("ties", [False, True])
def test_calibration(strategy, bins, ties):
    frame = sample(ties=ties)
    y, s, _ = arrays(frame)
    table = ef.curves.calibration(frame, bins=bins, strategy=strategy, level=0.9)
    wanted = calibration_curve(y, s, n_bins=bins, strategy=strategy)
    assert table.select("observed", "predicted").to_numpy().transpose() == close(np.array(wanted))
    for observed, n, *band in table.select("observed", "n", "lower", "upper").rows():
        assert band == close(list(binomtest(round(observed * n), n).proportion_ci(0.9, "wilson")))


@pytest.mark.parametrize("strategy", ["quantile", "uniform"])
def test_equal_weights_change_no_calibration(strategy):
    tables = (sample(), sample().with_columns(sample_weight=0.3))
    assert_same(*(ef.curves.calibration(frame, strategy=strategy) for frame in tables))


def test_unequal_weights_widen_the_band():
    frame = pl.DataFrame({"label": [1, 1, 1, 0], "score": 0.5, "sample_weight": [1, 1, 1, 3]})
    row = ef.curves.calibration(frame).row(0, named=True)
    z, effective = 1.959963984540054, 6**2 / 12
    assert (row["observed"], row["n"]) == (0.5, 4)
    assert row["upper"] == close(0.5 + z / (2 * np.sqrt(effective + z**2)))


@pytest.mark.parametrize("copies", ["fold", "repeat"])
def test_repeats_are_not_new_cases(copies):
    once = sample().with_columns(id=np.arange(240))
    thrice = pl.concat(once.with_columns(pl.lit(n).alias(copies)) for n in range(3))
    bands = [
        ef.curves.calibration(frame, strategy="uniform").select("lower", "upper").head(5)
        for frame in (thrice, once)
    ]
    assert_same(*bands)


@pytest.mark.parametrize("curve", [ef.curves.calibration, ef.curves.decision])
def test_margins_are_refused(curve):
    with pytest.raises(ef.MetricError, match=r"outside \[0, 1\]"):
        curve(sample().with_columns(pl.col("score") - 0.5))


@pytest.mark.parametrize("bad", [{"bins": 0}, {"bins": 2.5}, {"strategy": "equal"}, {"level": 95}])
def test_bad_calibration_arguments(bad):
    with pytest.raises(ef.UsageError, match=next(iter(bad))):
        ef.curves.calibration(sample().lazy(), **bad)
