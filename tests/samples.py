"""Seeded prediction frames for every task, and ways to compare results."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit, softmax

CLASSES = ("a", "b", "c", "d")
KINDS = ("binary", "hard binary", "multiclass", "hard multiclass", "regression")


def class_frame(codes, scores, classes=CLASSES):
    """A multiclass frame from class codes, and a matrix of scores or the predicted codes."""
    names = pl.Series(classes, dtype=pl.Enum(classes))
    scores = np.asarray(scores)
    if scores.ndim == 1:
        return pl.DataFrame({"label": names.gather(codes), "score": names.gather(scores)})
    fields = pl.DataFrame(dict(zip(classes, scores.T, strict=True)))
    return pl.DataFrame({"label": names.gather(codes), "score": fields.to_struct()})


def sample(kind="binary", rows=240, *, seed=0, weighted=False, ties=False):
    """`label` and `score` of a fair model, and `sample_weight` if asked."""
    rng = np.random.default_rng(seed)
    if kind == "regression":
        label = rng.gamma(4, 2, rows) + 1
        score = label * rng.lognormal(0, 0.3, rows)
        frame = pl.DataFrame({"label": label, "score": score})
        frame = frame.select(pl.all().ceil()) if ties else frame
    elif kind.endswith("binary"):
        label = rng.random(rows) < 0.35
        score = expit(rng.normal(1.5 * label - 0.8, 1.2))
        score = score.round(1) if ties else score
        frame = pl.DataFrame({"label": label, "score": score >= 0.5 if "hard" in kind else score})
    else:
        label = rng.choice(len(CLASSES), rows, p=[0.4, 0.3, 0.2, 0.1])
        score = softmax(rng.normal(1.2 * np.eye(len(CLASSES))[label]), axis=1)
        score = rng.multinomial(8, score) / 8 if ties else score
        frame = class_frame(label, score.argmax(axis=1) if "hard" in kind else score)
    return frame.with_columns(sample_weight=rng.gamma(2, 1, rows)) if weighted else frame


def experiment(kind="binary", rows=120, **options):
    """Two models' predictions of the same cases, in three folds and two regions, shuffled."""
    cases = sample(kind, rows, **options).with_columns(
        id=np.arange(rows),
        fold=np.arange(rows) % 3,
        region=pl.Series(["south", "north"]).gather(np.arange(rows) // 3 % 2),
    )
    worse = cases.with_columns(pl.col("score").reverse(), model=pl.lit("guess"))
    both = pl.concat([cases.with_columns(model=pl.lit("tree")), worse])
    return both.sample(fraction=1, shuffle=True, seed=0)


def arrays(frame):
    """The label, score and weight of a frame. Classes are codes, and class scores a matrix."""
    score = frame["score"]
    score = score.struct.unnest() if score.dtype == pl.Struct else score.to_physical()
    weight = frame.get_column("sample_weight", default=pl.Series(np.ones(frame.height)))
    return frame["label"].to_physical().to_numpy(), score.to_numpy(), weight.to_numpy()


def values(results):
    """The value of each metric, from the results of one group."""
    assert results["metric"].is_unique().all()
    return dict(results.select("metric", "value").iter_rows())


def close(expected, tolerance=1e-9):
    """`pytest.approx`, for values that should differ by rounding only, or be None."""
    if expected is None:
        return None
    if isinstance(expected, dict):
        return {key: close(value, tolerance) for key, value in expected.items()}
    if isinstance(expected, list):
        return [close(value, tolerance) for value in expected]
    return pytest.approx(expected, rel=tolerance, abs=tolerance, nan_ok=True)


def assert_same(left, right):
    """Two frames are equal but for rounding."""
    assert_frame_equal(left, right, rel_tol=1e-9, abs_tol=1e-9)
