import numpy as np
import polars as pl
import pytest

import evalframe as ef
from evalframe import limits
from evalframe.engine.grouping import gather_groups, repeat_keys, sorted_runs
from tests.samples import sample

ROWS = 6_000
LAYOUTS = {
    "sorted": np.arange(ROWS) // 1_000,
    "descending runs": 5 - np.arange(ROWS) // 1_000,
    "runs that return": np.arange(ROWS) // 100 % 6,
    "shuffled": np.random.default_rng(0).integers(0, 6, ROWS),
    "runs, then shuffled": np.where(np.arange(ROWS) < 4_200, 3, np.arange(ROWS) % 6),
    "one group": np.zeros(ROWS, int),
    "one row": np.zeros(1, int),
    "no rows": np.zeros(0, int),
}
KEYS = {
    "integer": pl.Series([0, 1, 2, 3, 4, 5]),
    "text": pl.Series(["b", None, "", "*", "a", "B"]),
    "enum": pl.Series(list("zyxzyx"), dtype=pl.Enum(list("zyx"))),
    "categorical": pl.Series(["z", "y", None, "x", "w", "v"], dtype=pl.Categorical),
    "float": pl.Series([0.0, -0.0, float("nan"), None, -1.5, float("nan")]),
}


@pytest.mark.parametrize("sort", [False, True])
@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_groups_are_those_of_polars(layout, key, sort):
    codes = LAYOUTS[layout]
    frame = pl.DataFrame({"k": KEYS[key].gather(codes), "half": codes // 4}).with_row_index("row")
    grouped = gather_groups(frame, ["half", "k"], sort=sort)
    rows = np.split(grouped.frame["row"].to_numpy(), grouped.offsets[1:])[:-1]
    got = grouped.keys.with_columns(
        row=pl.Series([r.tolist() for r in rows], dtype=pl.List(pl.UInt32))
    )
    wanted = frame.group_by("half", "k").agg("row").sort("half", "k")
    assert (got if sort else got.sort("half", "k")).equals(wanted)


def test_rows_that_lie_together_are_not_copied():
    frame = pl.DataFrame({"k": LAYOUTS["descending runs"], "v": np.arange(ROWS)})
    grouped = gather_groups(frame, ["k"], sort=False)
    assert np.shares_memory(grouped.frame["v"].to_numpy(), frame["v"].to_numpy())


def test_sorted_runs_is_stable():
    distinct, order, offsets = sorted_runs(pl.DataFrame({"k": ["b", None, "b", "a"]}))
    assert distinct["k"].to_list() == [None, "a", "b"]
    assert (order.tolist(), offsets.tolist()) == ([1, 3, 0, 2], [0, 1, 2, 4])


def test_keys_repeat_even_without_columns():
    assert repeat_keys(pl.DataFrame({"k": [7, 8]}), np.array([0, 2]))["k"].to_list() == [8, 8]
    assert repeat_keys(pl.DataFrame(height=1), 3).shape == (3, 0)


@pytest.mark.parametrize("metric", ["roc_auc", "recall"])
def test_too_many_groups_are_refused(monkeypatch, metric):
    monkeypatch.setattr(limits, "GROUPS", 10)
    with pytest.raises(ef.LimitError, match="continuous"):
        ef.evaluate(sample(), metric, by="score")
