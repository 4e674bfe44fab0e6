"""Seeded prediction frames of every shape that a report must cope with."""

import functools

import numpy as np
import polars as pl

import evalframe as ef

ODD_NAMES = ["</script><b>", "a|b", "50%_x", "lr[C=0.1]"]


def binary(skills=None, rows=600, folds=1, seed=0):
    """Calibrated models whose skill is the distance between the classes, in standard deviations."""
    rng = np.random.default_rng(seed)
    label, region = rng.random(rows) < 0.4, rng.choice(["north", "south"], rows)
    frames = []
    for name, skill in (skills or {"good": 2.0, "weak": 0.7}).items():
        margin = skill * (rng.normal(size=rows) + skill * (label - 0.5)) + np.log(0.4 / 0.6)
        columns = {"id": np.arange(rows), "fold": np.arange(rows) % folds, "region": region}
        frames.append(
            pl.DataFrame(
                {**columns, "label": label, "score": 1 / (1 + np.exp(-margin)), "model": name}
            )
        )
    return pl.concat(frames)


def multiclass(classes=("cat", "dog", "*"), rows=400):
    rng = np.random.default_rng(0)
    code = rng.integers(len(classes), size=rows)
    frames = []
    for name, skill in {"good": 2.0, "weak": 0.7}.items():
        noise = rng.normal(size=(rows, len(classes)))
        odds = np.exp(skill * (noise + skill * np.eye(len(classes))[code]))
        chances = odds / odds.sum(axis=1, keepdims=True)
        score = pl.DataFrame(dict(zip(classes, chances.T, strict=True))).to_struct()
        label = pl.Series(classes, dtype=pl.Enum(classes))[code]
        columns = {"id": np.arange(rows), "fold": np.arange(rows) % 4}
        frames.append(pl.DataFrame({**columns, "label": label, "score": score, "model": name}))
    return pl.concat(frames)


def regression(rows=300):
    rng = np.random.default_rng(0)
    label = rng.normal(5_000, 1_000, rows)
    return pl.concat(
        pl.DataFrame(
            {
                "id": np.arange(rows),
                "fold": np.arange(rows) % 5,
                "label": label,
                "score": label + rng.normal(0, error, rows),
                "model": name,
            }
        )
        for name, error in {"good": 200, "weak": 500}.items()
    )


def many_models(count=40):
    return binary({f"model {n:02}": 0.5 + n / count for n in range(count)}, rows=400)


def many_slices():
    frame = binary({"a": 1.5, "b": 1.4, "c": 1.0}, rows=10_000)
    return frame.with_columns(store=pl.format("store {}", pl.col("id") % 500))


def datasets(count=12):
    skills = {"good": 2.0, "middling": 1.2, "weak": 0.5}
    return pl.concat(
        binary(skills, rows=150, seed=n).with_columns(dataset=pl.lit(f"set {n:02}"))
        for n in range(count)
    )


def learning():
    """Training rows are easy, and more so for the model that is worse on test rows."""
    return pl.concat(
        binary(skills, rows=200, folds=4, seed=size + len(split))
        .with_columns(split=pl.lit(split), train_size=size)
        .with_columns(pl.col("id") + 1_000 * (split == "train"))
        for size in (50, 100, 200)
        for split, skills in [
            ("train", {"good": 2.2, "weak": 4.0}),
            ("test", {"good": size / 100, "weak": 0.6}),
        ]
    )


def tuned():
    depths = {"1": 0.5, "2": 1.0, "4": 2.2, "8": 1.2}
    frame = binary({**depths, "linear": 1.0}, folds=3)
    depth = pl.col("model").cast(pl.Int64, strict=False)
    return frame.with_columns(
        param_depth=depth, model=pl.when(depth > 0).then(pl.lit("tree")).otherwise("model")
    )


def backtest():
    period = pl.col("id") // 5
    return regression().with_columns(
        fold=period, forecast_time=pl.date(2024, 1, 1) + pl.duration(days=period)
    )


def _logit():
    return (pl.col("score") / (1 - pl.col("score"))).log()


def _unpaired():
    return binary().filter((pl.col("model") == "good") | (pl.col("id") < 400))


# A name for each shape, its frame, and the report's arguments.
SHAPES = {
    "binary": lambda: (binary(folds=5), {"by": "region", "baseline": "weak"}),
    "multiclass": lambda: (multiclass(), {}),
    "many classes": lambda: (multiclass([f"class {n}" for n in range(30)]), {"metrics": "f1"}),
    "hard classes": lambda: (
        multiclass().with_columns(score=pl.col("label").shift(1, fill_value="cat")),
        {},
    ),
    "regression": lambda: (regression(), {}),
    "one model": lambda: (binary({"only": 1.5}, folds=5), {"by": "region"}),
    "bare": lambda: (binary({"a": 1.5}).select(pl.col("label").cast(int), "score"), {}),
    "one row": lambda: (binary().filter(pl.col("id") == 0), {}),
    "40 models": lambda: (many_models(), {"baseline": "model 03"}),
    "500 slices": lambda: (many_slices(), {"by": "store"}),
    "data sets": lambda: (datasets(), {"by": "region", "metrics": ["roc_auc", "accuracy"]}),
    "one model, data sets": lambda: (datasets(2).filter(model="good"), {}),
    "learning": lambda: (learning(), {}),
    "tuned": lambda: (tuned(), {"baseline": "linear", "threshold": {"tree": 0.3, "linear": 0.6}}),
    "leave-one-out": lambda: (binary(rows=80, folds=80), {}),
    "repeats": lambda: (pl.concat(binary(folds=3).with_columns(repeat=n) for n in (0, 1)), {}),
    "backtest": lambda: (backtest(), {}),
    "hard": lambda: (binary().with_columns(pl.col("score") > 0.5), {"by": "region"}),
    "margins": lambda: (binary().with_columns(score=_logit()), {}),
    "weights": lambda: (binary().with_columns(sample_weight=pl.col("id") % 3 / 2), {}),
    "units": lambda: (binary().with_columns(resample_unit=pl.col("id") // 10), {}),
    "only positives": lambda: (binary().filter("label"), {"by": "region"}),
    "only negatives": lambda: (binary().filter(~pl.col("label")), {}),
    "undefined": lambda: (binary().filter("label"), {"metrics": "roc_auc", "by": "region"}),
    "constant": lambda: (binary().with_columns(score=0.5), {}),
    "float32": lambda: (binary().cast({"score": pl.Float32, "model": pl.Categorical}), {}),
    "unpaired": lambda: (_unpaired(), {"by": "region"}),
    "no direction": lambda: (binary(), {"metrics": pl.col("score").mean(), "by": "region"}),
    "target": lambda: (regression(), {"metrics": "mean_error"}),
    "expressions": lambda: (
        binary(),
        {
            "metrics": ["cost(fp=1, fn=id)", "net_benefit"],
            "by": [pl.col("score") > 0.5, "region"],
            "threshold": pl.col("score").median(),
        },
    ),
    "odd names": lambda: (
        binary(dict(zip(ODD_NAMES, [2.0, 1.5, 1.0, -1.0], strict=True))).with_columns(
            pl.col("region").replace("north", ODD_NAMES[0]).alias(ODD_NAMES[1])
        ),
        {"by": ODD_NAMES[1], "title": ODD_NAMES[0], "baseline": ODD_NAMES[2]},
    ),
}


@functools.cache
def shaped(name):
    """The report of one of `SHAPES`."""
    preds, arguments = SHAPES[name]()
    return ef.report(preds, **arguments)
