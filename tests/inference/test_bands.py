import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import precision_recall_curve, roc_curve

import evalframe as ef
from tests.inference.frames import in_folds, two_models
from tests.samples import sample


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("ties", [False, True])
def test_the_curves_are_scikit_learns_on_the_grid(weighted, ties):
    frame = sample("binary", 301, weighted=weighted, ties=ties)
    data = frame["label"], frame["score"]
    weight = frame["sample_weight"] if weighted else None
    roc, pr = (ef.bands(frame, curve, resamples=39, points=24) for curve in ("roc", "pr"))
    assert roc["tpr"].to_list() == approx(
        np.interp(roc["fpr"], *roc_curve(*data, sample_weight=weight)[:2])
    )
    precision, recall, _ = (
        part[-2::-1] for part in precision_recall_curve(*data, sample_weight=weight)
    )
    assert pr["precision"].to_list()[1:] == approx(
        [precision[recall >= r - 1e-12][0] for r in pr["recall"][1:]]
    )


@pytest.mark.parametrize(
    ("curve", "height", "area"),
    [("roc", "tpr", "roc_auc"), ("pr", "precision", "average_precision")],
)
@pytest.mark.parametrize("method", ["folds", "bootstrap"])
def test_area_is_the_mean_of_the_folds_and_the_band_has_width(curve, height, area, method):
    frame = in_folds(two_models())
    result = ef.bands(frame.lazy(), curve, method=method, resamples=99).collect()
    assert result["area"].unique(maintain_order=True).to_list() == approx(
        ef.spread(ef.evaluate(frame, area))["mean"].to_list()
    )
    inside = result.filter(pl.nth(1) < 1)
    assert (inside["lower"] < inside["upper"]).all()
    assert inside.select(pl.col(height).is_between("lower", "upper").all()).item()


@pytest.mark.parametrize("folds", [1, 5])
def test_the_band_covers_the_true_curve(folds):
    covered = []
    for seed in range(40):
        frame = in_folds(two_models(300, seed=seed).filter(model="a"), folds)
        band = ef.bands(frame, points=6, resamples=99)[1:-1]
        truth = stats.norm.cdf(1.2 + stats.norm.ppf(band["fpr"]))
        covered.append((band["lower"].to_numpy() <= truth) & (truth <= band["upper"].to_numpy()))
    assert np.mean(covered) >= 0.92


def test_each_class_gets_a_band():
    frame = sample("multiclass")
    areas = (
        ef.bands(frame, resamples=39)
        .group_by("class", maintain_order=True)
        .agg(pl.col("area").first())
    )
    assert areas["area"].to_list() == approx(
        ef.evaluate(frame, "roc_auc", per_class=True)["value"].to_list()
    )


def test_edges():
    assert ef.bands(sample().with_columns(label=True), resamples=39)["tpr"].is_null().all()
    assert ef.bands(two_models().clear()).is_empty()
    with pytest.raises(ef.UsageError, match="two or more folds"):
        ef.bands(sample(), method="folds")
