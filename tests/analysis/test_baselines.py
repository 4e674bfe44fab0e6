import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor

import evalframe as ef
from tests.metrics.references import fitting_metrics
from tests.samples import arrays, assert_same, class_frame, close, experiment, sample, values

FIFTH = pl.DataFrame({"label": [True] * 100 + [False] * 400, "score": 0.5})


def test_the_expected_tables():
    table = ef.baselines(FIFTH, table=True)
    assert table["model"].unique(maintain_order=True).to_list() == ["majority", "prior", "uniform"]
    assert table["count"].to_list() == close([400, 0, 100, 0, 320, 80, 80, 20, 200, 200, 50, 50])


def test_the_expected_results():
    results = ef.baselines(FIFTH, ["accuracy", "precision", "roc_auc", "brier"])
    wanted = [0.8, None, 0.5, 0.2, 0.68, 0.2, 0.5, 0.16, 0.5, 0.2, 0.5, 0.25]
    assert results["value"].to_list() == close(wanted)
    assert set(results.select("n", "positives").rows()) == {(500, 100)}


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
@pytest.mark.parametrize("model", ["majority", "prior"])
def test_against_dummy_classifiers(kind, model):
    frame = sample(kind, weighted=True)
    y, s, w = arrays(frame)
    dummy = DummyClassifier(strategy="prior" if model == "prior" else "most_frequent")
    chances = dummy.fit(s, y, sample_weight=w).predict_proba(s)
    scored = frame.with_columns(
        score=chances[:, 1] if kind == "binary" else class_frame(y, chances)["score"]
    )
    metrics = [m for m in fitting_metrics(frame) if model == "majority" or not m.facts.get("hard")]
    got = values(ef.baselines(frame, metrics).filter(model=model))
    assert got == close(values(ef.evaluate(scored, metrics)))


@pytest.mark.parametrize("model", ["mean", "median"])
def test_against_dummy_regressors(model):
    frame = sample("regression")
    y, s, _ = arrays(frame)
    scored = frame.with_columns(score=DummyRegressor(strategy=model).fit(s, y).predict(s))
    metrics = [*fitting_metrics(frame), pl.col("score").max()]
    got = values(ef.baselines(frame, metrics).filter(model=model))
    assert got == close(values(ef.evaluate(scored, metrics)))


def test_several_models_count_the_rows_once():
    assert_same(ef.baselines(experiment()), ef.baselines(experiment().filter(model="tree")))


def test_costs_by_row_and_net_benefit():
    frame = FIFTH.with_columns(price=np.arange(500.0))
    results = ef.baselines(frame, ["cost(fn=price)", "net_benefit"], threshold=0.1)
    wanted = [(4_950 + 400) / 2 / 500, (50 - 200 / 9) / 500]
    assert results.filter(model="uniform")["value"].to_list() == close(wanted)


def test_the_note_of_log_loss_gives_no_count_of_merged_rows():
    note = ef.baselines(FIFTH, "log_loss").filter(model="majority")["note"].item()
    assert note.startswith("clipped some of the rows")


def test_an_expression_has_no_expected_value():
    results = ef.baselines(FIFTH, pl.col("score").mean())
    assert results["value"].to_list() == [None] * 3 and results["note"].null_count() == 0


def test_an_expression_may_read_a_key():
    frame = experiment("regression")
    results = ef.baselines(frame, pl.col("fold").n_unique(), pooled=True)
    assert results.select("model", "value").rows() == [("mean", 3), ("median", 3)]
