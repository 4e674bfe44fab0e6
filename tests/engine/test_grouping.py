from itertools import product

import numpy as np
import polars as pl
import pytest

import evalframe as ef
from evalframe import limits
from evalframe.engine.grouping import gather_groups
from evalframe.engine.keys import key_order, repeat_keys, sorted_runs
from evalframe.parallel import CHUNK_ROWS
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


@pytest.mark.parametrize(
    "keys",
    [
        ["signed"],
        ["day", "kind", "signed"],
        ["many", "kind"],
        ["name", "day"],
        ["wide"],
        ["gaps"],
        ["rare"],
        ["narrow", "unsigned"],
        ["rare or null"],
    ],
)
def test_many_shuffled_rows_keep_their_order_within_sorted_groups(keys):
    rng = np.random.default_rng(0)
    draws = rng.integers(-50, 50, (3, 500_000))
    frame = pl.DataFrame(
        {"signed": draws[0], "many": draws[0] * 9999, "wide": draws[0] << 50}
    ).with_columns(
        day=pl.Series(draws[1] % 7).cast(pl.Date),
        kind=pl.Series(["z", "a"], dtype=pl.Enum(["z", "a"])).gather(draws[2] % 2),
        gaps=pl.when(pl.col("signed") > 0).then("signed"),
        name=pl.Series(["b", "é", "B", ""]).gather(draws[2] % 4),
        row=pl.int_range(pl.len()),
        rare=pl.Series(np.where(np.arange(500_000) == 7, "c", np.where(draws[2] % 2, "b", "d"))),
        narrow=(pl.col("signed") * 2).cast(pl.Int8),
        unsigned=(pl.col("signed") % 3 + 2**32 - 3).cast(pl.UInt32),
        value=pl.Series(rng.random(500_000, np.float32)),
    )
    frame = frame.with_columns(pl.when(pl.col("row") != 9).then("rare").alias("rare or null"))
    grouped, expected = gather_groups(frame, keys, sort=True), frame.sort(keys, maintain_order=True)
    sizes = expected.group_by(keys, maintain_order=True).len()
    assert grouped.frame.equals(expected.drop(keys)) and grouped.keys.equals(sizes.drop("len"))
    assert np.diff(grouped.offsets).tolist() == sizes["len"].to_list()


def test_keys_that_change_at_the_borders_of_chunks():
    sizes = [CHUNK_ROWS - 1, 1, 1, CHUNK_ROWS - 1, 5]
    keys = [pl.DataFrame({"key": [f"k{i}"] * size, "v": i}) for i, size in enumerate(sizes)]
    grouped = gather_groups(pl.concat(keys, rechunk=False), ["key"], sort=True)
    assert np.diff(grouped.offsets).tolist() == sizes


@pytest.mark.parametrize(
    "keys",
    [
        pl.Series(["b", "a", "c"], dtype=pl.Categorical),
        pl.Series(["a", "b", "c"], dtype=pl.Enum(["c", "b", "a"])),
        pl.Series([1.0, 2.0, None]),
        pl.Series([5, None]),
        pl.Series([np.nan, 1.0, 2.0]),
        pl.Series([[1, 2], [1], [3]]),
        pl.Series([{"a": 2}, {"a": 1}]),
        pl.Series([True, False]),
        pl.Series([None, None]),
    ],
    ids=lambda keys: str(keys.dtype)[:12],
)
def test_keys_of_any_type_are_ordered_as_polars_sorts_them(keys):
    unsorted = pl.DataFrame({"key": keys, "same": 0})
    flagged = [
        unsorted.sort("key", descending=d, nulls_last=n)
        for d, n in product([False, True], repeat=2)
    ]
    for frame in (unsorted, *flagged):
        for columns in (frame, frame[["key"]]):
            assert columns[key_order(columns)]["key"].equals(unsorted.sort("key")["key"])
