import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn import model_selection as ms
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge

import evalframe as ef

X = np.random.default_rng(0).normal(size=(60, 2))
CLASSES = np.repeat([0, 1], [48, 12])
VALUES = np.arange(60.0)
GROUPS = np.array([f"patient {row // 3}" for row in range(60)])


def run(cv, **options):
    return ef.cross_predict(DummyClassifier(), X, CLASSES, cv=cv, **options)


def ids(preds, **keys):
    return set(preds.filter(**keys)["id"])


def test_a_number_of_folds_is_stratified_and_shuffled_by_the_seed():
    preds = run(4, seed=3)
    theirs = ms.StratifiedKFold(4, shuffle=True, random_state=3).split(X, CLASSES)
    assert [ids(preds, fold=fold) for fold in range(4)] == [set(test) for _, test in theirs]
    assert dict(preds.schema) == {
        "model": pl.String,
        "fold": pl.Int64,
        "id": pl.Int64,
        "label": pl.Boolean,
        "score": pl.Float64,
        "n_train": pl.Int64,
    }


@pytest.mark.parametrize(
    "cv", [3, ms.KFold(3, shuffle=True), ms.ShuffleSplit(2), ef.holdout(), ef.bootstrap(2)]
)
def test_models_share_splits_and_the_seed_fixes_them(cv):
    models = {"a": Ridge(), "b": Ridge()}
    first, again, other = (ef.cross_predict(models, X, VALUES, cv=cv, seed=s) for s in (1, 1, 2))
    assert_frame_equal(first.filter(model="a").drop("model"), first.filter(model="b").drop("model"))
    assert_frame_equal(first, again)
    assert not first.equals(other)
    assert getattr(cv, "random_state", None) is None


@pytest.mark.parametrize(
    ("cv", "repeats", "folds"),
    [
        (ms.RepeatedKFold(n_splits=3, n_repeats=2), 2, 3),
        (list(ms.RepeatedKFold(n_splits=2, n_repeats=3, random_state=0).split(X[:8])), 3, 2),
        (ms.ShuffleSplit(3, test_size=1, random_state=1), 3, 1),
        (list(ms.ShuffleSplit(5, test_size=3, random_state=0).split(X[:8])), 5, 1),
        (ms.LeavePOut(2), 28, 1),
        (ms.LeaveOneOut(), 1, 8),
        (ms.PredefinedSplit([-1, -1, 0, 0, 1, 1, 1, 1]), 1, 2),
        (ef.bootstrap(4), 4, 1),
    ],
)
def test_numbering_keeps_ids_unique_within_a_repeat(cv, repeats, folds):
    preds = ef.cross_predict(DummyRegressor(), X[:8], VALUES[:8], cv=cv)
    assert ("repeat" in preds.columns) == (repeats > 1)
    preds = preds if repeats > 1 else preds.with_columns(repeat=0)
    assert set(preds["repeat"]) == set(range(repeats))
    assert set(preds["fold"]) == set(range(folds))
    assert preds.select("repeat", "id").is_unique().all()


def test_masks_and_three_way_splits_are_taken_as_given():
    preds = run(iter([(VALUES < 30, [31, 30], range(50, 60))]))
    assert preds.filter(split="validation")["id"].to_list() == [30, 31]
    assert ids(preds, split="test") == set(range(50, 60))
    assert set(preds["n_train"]) == {30}


@pytest.mark.parametrize("y", [CLASSES, VALUES])
@pytest.mark.parametrize(
    "cv", [3, ms.GroupKFold(3), ms.GroupShuffleSplit(2), ef.holdout(), ef.bootstrap(3)]
)
def test_groups_stay_whole(cv, y):
    model = DummyClassifier() if y is CLASSES else DummyRegressor()
    preds = ef.cross_predict(model, X, y, cv=cv, groups=GROUPS, train=True)
    assert preds["resample_unit"].to_list() == GROUPS[preds["id"]].tolist()
    per_group = preds.group_by(pl.col("^(repeat|fold|resample_unit)$")).agg(
        pl.len(), pl.col("split").n_unique()
    )
    assert set(per_group.select("len", "split").rows()) == {(3, 1)}


@pytest.mark.parametrize("cv", [ms.KFold(3, shuffle=True), ms.LeaveOneOut(), [([0], [1])]])
def test_a_splitter_that_divides_a_group_is_refused(cv):
    with pytest.raises(ef.UsageError, match=r"ignores groups=.*'patient \d+'.*GroupKFold"):
        run(cv, groups=GROUPS)


def test_a_backtest_has_forecast_times():
    preds = ef.cross_predict(Ridge(), X, VALUES, cv=ms.TimeSeriesSplit(2))
    assert preds["forecast_time"].to_list() == list(range(20, 60))
    assert preds["n_train"].to_list() == [20] * 20 + [40] * 20


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("groups", [None, GROUPS])
def test_holdout_is_stratified(seed, groups):
    preds = run(ef.holdout(), train=True, seed=seed, groups=groups)
    counts = preds.group_by("split").agg(pl.len(), pl.col("label").sum()).sort("split")
    assert counts.rows() == [("test", 15, 3), ("train", 30, 6), ("validation", 15, 3)]
    assert set(preds["n_train"]) == {30}


def test_two_way_holdout_has_only_test_rows():
    preds = run(ef.holdout(0.8, 0, 0.2))
    assert "split" not in preds.columns
    assert preds.height == 12


def test_holdout_leaves_no_part_empty():
    preds = run(ef.holdout(), groups=[0] * 58 + [1, 2], train=True)
    assert preds["split"].n_unique() == 3


def test_bootstrap_fits_on_copies_and_lists_each_row_once():
    cv = ef.bootstrap(3)
    preds = ef.cross_predict(DummyRegressor(), X, VALUES, cv=cv, train=True)
    for repeat, (train, _) in enumerate(cv.split(X)):
        rows = preds.filter(repeat=repeat)
        assert sorted(rows["id"]) == list(range(60))
        assert ids(rows, split="train") == set(train)
        assert set(rows["n_train"]) == {len(set(train))}
        assert rows["score"][0] == pytest.approx(VALUES[train].mean())


def test_bootstrap_always_has_a_row_to_test():
    assert [len(test) for _, test in ef.bootstrap(20).split(X[:2])] == [1] * 20


@pytest.mark.parametrize("cv", [ef.holdout(), ef.bootstrap(2)])
def test_the_splitters_work_in_scikit_learn(cv):
    search = ms.GridSearchCV(Ridge(), {"alpha": [1e-3, 1e3]}, cv=cv).fit(X, X[:, 0])
    assert search.best_params_ == {"alpha": 1e-3}


def test_subsets_are_nested_stratified_and_of_one_size_across_folds():
    preds = run(ms.StratifiedKFold(7), train=True, train_sizes=[1.0, 10, 0.5, 2])
    assert set(preds["train_size"]) == {2, 10, 25, 51}
    assert preds["n_train"].equals(preds["train_size"])
    for (_,), fold in preds.group_by("fold"):
        subsets = [ids(fold, split="train", train_size=size) for size in (2, 10, 25, 51)]
        assert [len(subset) for subset in subsets] == [2, 10, 25, 51]
        assert subsets[0] < subsets[1] < subsets[2] < subsets[3]
        assert [CLASSES[list(subset)].sum() for subset in subsets[:3]] == [1, 2, 5]
        assert ids(fold, split="test", train_size=2) == ids(fold, split="test", train_size=51)


def test_subsets_hold_whole_groups():
    preds = run(2, groups=GROUPS, train=True, train_sizes=[10])
    assert set(preds.select("train_size", "n_train").rows()) == {(10, 9)}
    assert set(preds.group_by("fold", "resample_unit").len()["len"]) == {3}


def test_subsets_of_a_backtest_are_the_latest_rows():
    preds = run(ms.TimeSeriesSplit(2), train=True, train_sizes=[3])
    assert ids(preds, split="train", fold=1) == {37, 38, 39}


def test_subsets_of_a_bootstrap_count_distinct_rows():
    preds = run(ef.bootstrap(2), train=True, train_sizes=[20])
    assert preds.filter(split="train").height == 40
    assert set(preds["n_train"]) == {20}


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (1, "integer of 2 or more"),
        (True, "integer of 2 or more"),
        (0.2, "not a way to split"),
        ("loo", "not a way to split"),
        (ms.KFold, "not a way to split"),
        (ef.holdout, "not a way to split"),
        (100, "cannot split these 60 rows"),
        (ms.GroupKFold(3), "groups="),
        ([], "no splits"),
        ([0, 1] * 30, "PredefinedSplit"),
        ([([0, 1], [1, 2])], "trains on a row that it holds out"),
        ([([0], [1, 1])], "holds out a row twice"),
        ([([0], [])], "empty part"),
        ([([0], [60])], "not in X"),
        ([([0], [-1])], "not in X"),
    ],
)
def test_bad_cv(cv, message):
    with pytest.raises(ef.UsageError, match=message):
        run(cv)


@pytest.mark.parametrize("sizes", [[], [0], [49], [1.5], ["half"], [float("nan")], [True]])
def test_bad_train_sizes(sizes):
    with pytest.raises(ef.UsageError, match="train_sizes"):
        run(5, train_sizes=sizes)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ef.holdout(train=0.8, test=0.2), "validation=0"),
        (lambda: ef.holdout(0.5, 0.5, 0), "test=0 is not a share"),
        (lambda: ef.holdout(50, 25, 25), "train=50 is not a share"),
        (lambda: ef.bootstrap(0), "resamples=0"),
        (lambda: run(ef.holdout(), groups=CLASSES), "at least 3"),
        (lambda: run(ef.bootstrap(), groups=[0] * 60), "at least 2"),
    ],
)
def test_bad_splitters(make, message):
    with pytest.raises(ef.UsageError, match=message):
        make()


def test_runs_that_could_not_finish_are_refused_at_once(monkeypatch):
    with pytest.raises(ef.LimitError, match="splits"):
        run(ms.LeavePOut(10))
    monkeypatch.setattr("evalframe.limits.RESULT_CELLS", 1000)
    with pytest.raises(ef.LimitError, match="3,600 predictions"):
        run(ms.LeaveOneOut(), train=True)
