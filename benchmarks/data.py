"""Seeded predictions of any size."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, softmax

SCORE_KINDS = ("shuffled", "sorted", "Float32", "100 distinct", "signed", "weighted")


def binary(rows, kind="shuffled", seed=0):
    """30% positives and an AUC near 0.76."""
    rng = np.random.default_rng(seed)
    label = rng.random(rows) < 0.3
    margin = rng.normal(label - 1.35)
    score = {
        "signed": lambda: 3 * margin,
        "Float32": lambda: expit(margin).astype(np.float32),
        "100 distinct": lambda: (np.floor(expit(margin) * 100) + 0.5) / 100,
    }.get(kind, lambda: expit(margin))()
    frame = pl.DataFrame({"label": label, "score": score})
    if kind == "weighted":
        return frame.with_columns(sample_weight=rng.gamma(2, 1, rows))
    return frame.sort("score") if kind == "sorted" else frame


def multiclass(rows, classes=10):
    rng = np.random.default_rng(0)
    codes = rng.integers(classes, size=rows)
    logits = rng.normal(size=(rows, classes))
    logits[np.arange(rows), codes] += 2
    names = [f"c{code}" for code in range(classes)]
    label = pl.Series(names, dtype=pl.Enum(names)).gather(codes)
    score = pl.DataFrame(softmax(logits, axis=1), names, orient="row").to_struct()
    return pl.DataFrame({"label": label, "score": score})


def regression(rows):
    rng = np.random.default_rng(0)
    label = rng.gamma(4, 2, rows)
    return pl.DataFrame({"label": label, "score": label * rng.lognormal(0, 0.2, rows)})


def in_folds(frame, folds):
    """Folds that lie one after another, as in the usual file."""
    return frame.with_columns(fold=np.arange(frame.height) * folds // frame.height)


def in_groups(frame, groups):
    """Rows dealt at random into groups."""
    return frame.with_columns(group=np.random.default_rng(1).integers(groups, size=frame.height))


def experiment(rows, models=5, folds=10):
    """`rows` rows in all: each model's predictions of the same cases."""
    cases = in_folds(binary(rows // models), folds).with_columns(id=pl.int_range(pl.len()))
    rng, label = np.random.default_rng(2), cases["label"].to_numpy()
    return pl.concat(
        [
            cases.with_columns(
                model=pl.lit(f"model {index}"),
                score=expit(rng.normal(label * (1 + index / 20) - 1.35)),
            )
            for index in range(models)
        ],
        rechunk=True,
    )


@cache
def scratch():
    """A folder that is removed when the process ends."""
    folder = Path(tempfile.mkdtemp(prefix="evalframe-benchmark-"))
    atexit.register(shutil.rmtree, folder)
    return folder


def large_parquet(rows, part_rows=10_000_000):
    """A folder of Parquet files, written a part at a time. Returns their glob."""
    for part in range(-(-rows // part_rows)):
        binary(min(part_rows, rows - part * part_rows), seed=part).write_parquet(
            scratch() / f"{part}.parquet"
        )
    return str(scratch() / "*.parquet")
