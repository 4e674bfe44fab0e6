"""With 10% positives accuracy flatters. Use F1, the top of the ranking, and your own costs."""

import sys
from pathlib import Path

import altair as alt
import numpy as np
import polars as pl
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

import evalframe as ef

rng = np.random.default_rng(0)
y = np.arange(5000) < 500
X = rng.normal(size=(5000, 3)) + 0.8 * y[:, None]

models = {"logistic": LogisticRegression(), "majority": DummyClassifier(strategy="most_frequent")}
preds = ef.cross_predict(models, X, y)

# A miss costs as much as nine false alarms, so in theory the best threshold is 1 / (1 + 9).
cost = ef.metrics.cost.using(fp=1, fn=9).alias("cost")
metrics = ["accuracy", "f1", "precision_at_k(k=100)", "lift_at_k(fraction=0.1)", cost]
results = ef.evaluate(preds, metrics, pooled=True)
ranked = preds.filter(model="logistic")
best = ef.best_threshold(ranked, cost)
print(results.pivot("model", index="metric", values="value"))
print(best.select("metric", "threshold", "value", "held_out_value", "optimism"))

logistic, majority = (
    dict(r.select("metric", "value").rows()) for r in results.partition_by("model")
)
assert majority["accuracy"] == 0.9 and logistic["accuracy"] < 0.92
assert majority["f1"] == 0 and logistic["f1"] > 0.25
assert logistic["precision_at_k(k=100)"] > 0.6 and logistic["lift_at_k(fraction=0.1)"] > 4
assert 0.05 < best["threshold"].item() < 0.15
assert best["held_out_value"].item() < 0.7 * logistic["cost"]  # against the threshold 0.5

folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "output"
folder.mkdir(parents=True, exist_ok=True)
costs = ef.thresholds(ranked, cost, at=np.linspace(0, 1, 101), pooled=True)
scores = results.filter(pl.col("metric").is_in(["accuracy", "f1"]))
size = {"width": 300, "height": 200}
flattery = ef.charts.evaluate(
    scores, title="Accuracy flatters the majority classifier; F1 does not", width=300
)
chart = alt.vconcat(
    flattery.resolve_scale(x="shared"),
    alt.hconcat(
        ef.charts.lift(
            ef.curves.lift(ranked, pooled=True), title="Positives gather at the top", **size
        ),
        ef.charts.thresholds(costs, title="Cost is lowest near 0.1, not at 0.5", **size),
    ),
)
ef.charts.save(chart, folder / "imbalance.png")
