"""Training accuracy flatters, folds disagree, and the better model depends on the data's size."""

import sys
from pathlib import Path

import altair as alt
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import evalframe as ef

# Churn rises steadily with price and calls and falls with tenure, which suits a linear model.
# It also jumps at very low and very high usage, which only a tree can learn.
rng = np.random.default_rng(0)
price, calls, tenure, usage = rng.normal(size=(4, 4000))
risk = 2.5 * (price + calls - tenure) - 2 + 12 * (abs(usage) > 1.3)
X, churned = np.column_stack([price, calls, tenure, usage]), risk > rng.logistic(size=4000)

models = {
    "logistic": LogisticRegression(),
    "tree": DecisionTreeClassifier(max_depth=8, min_samples_leaf=3, random_state=0),
}
sizes = [20, 50, 100, 200, 400, 900, 1800, 3600]
preds = ef.cross_predict(models, X, churned, cv=10, train=True, train_sizes=sizes)

folds = preds.filter(train_size=50).pipe(ef.evaluate, "accuracy")
spread = ef.spread(folds)
curve = ef.learning_curve(preds, "accuracy")
tested = curve.filter(split="test").pivot("model", index="train_size", values="mean")
print(spread.select("model", "split", "mean", "std", "min", "max"), tested, sep="\n")

test, train = spread.partition_by("split")
assert (train["mean"] > test["mean"]).all() and (test["max"] - test["min"] > 0.05).all()
lead = tested["tree"] - tested["logistic"]
assert lead[0] < -0.02 and lead[-1] > 0.02  # the curves cross

folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "output"
folder.mkdir(parents=True, exist_ok=True)
chart = alt.vconcat(
    ef.charts.spread(folds, title="Training accuracy lies above that of the test folds"),
    ef.charts.learning_curve(
        curve, title="Logistic regression leads on few rows, the tree on many"
    ),
).resolve_scale(color="independent")
ef.charts.save(chart, folder / "learning_curves.png")
