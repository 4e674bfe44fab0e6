"""Stochastic gradient descent gains far more in an epoch; full-batch descent falls smoothly.

Any training loop can be evaluated like this: keep its predictions, with the epoch as a parameter.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

import evalframe as ef

rng = np.random.default_rng(0)
X = rng.normal(size=(1500, 10))
y = X @ rng.normal(size=10) > rng.logistic(size=1500)
split = np.where(np.arange(1500) < 500, "train", "test")


def descend(model, batch_size, rate=0.3, epochs=30):
    """Train a logistic regression, and yield its predictions before and after each epoch."""
    weights = np.zeros(10)
    for epoch in range(epochs + 1):
        scores = {"split": split, "label": y, "score": expit(X @ weights)}
        yield pl.DataFrame({"model": model, "epoch": epoch, **scores})
        for batch in rng.permutation(500).reshape(-1, batch_size):
            weights -= rate * X[batch].T @ (expit(X[batch] @ weights) - y[batch]) / batch_size


curve = (
    pl.concat([*descend("full batch", batch_size=500), *descend("stochastic", batch_size=5)])
    .pipe(ef.predictions, params=["epoch"])
    .pipe(ef.validation_curve, "epoch", "log_loss")
)
loss = curve.filter(split="train").pivot("model", index="param_epoch", values="mean")
print("Training log loss:", loss[[0, 1, 2, 5, 10, 20, 30]], sep="\n")

assert loss["stochastic"][1] < loss["full batch"][20]  # a hundred steps an epoch against one
assert (loss["full batch"].diff() < 0).all()
assert (loss["stochastic"].diff() > 0).sum() > 5  # at a fixed rate it never settles

folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "output"
folder.mkdir(parents=True, exist_ok=True)
chart = ef.charts.validation_curve(
    curve,
    models=["full batch", "stochastic"],
    title="Stochastic descent is fast, but never settles",
)
ef.charts.save(chart, folder / "gradient_descent.png")
