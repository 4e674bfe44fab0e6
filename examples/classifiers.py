"""Five kinds of classifier: which digits they confuse, and the boundaries that they can draw."""

import sys
from pathlib import Path

import altair as alt
import numpy as np
import polars as pl
from sklearn.datasets import load_digits, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import evalframe as ef

models = {
    "logistic": LogisticRegression(max_iter=1000),
    "neighbours": KNeighborsClassifier(),
    "network": MLPClassifier([32], learning_rate_init=0.03, tol=1e-3, random_state=0),
    "svm": SVC(),
    "tree": DecisionTreeClassifier(random_state=0),
}

pixels, digit = load_digits(return_X_y=True)
preds = ef.cross_predict(models, pixels / 16, digit, cv=3, output="class")
per_class = ef.evaluate(preds, "f1", pooled=True, per_class=True)
confusion = preds.filter(model="tree").pipe(ef.confusion, pooled=True)

X, y = make_moons(300, noise=0.2, random_state=0)
moons = ef.cross_predict(models, X, y, output="class").pipe(ef.evaluate, "accuracy", pooled=True)

table = per_class.pivot("model", index="class", values="value")
with pl.Config(float_precision=3):
    print("F1 of each digit:", table, "Accuracy on two moons:", moons["model", "value"], sep="\n")

assert (table["tree"] < table["svm"]).all()  # single pixels say little
assert all(table["class"][table[name].arg_min()] == "8" for name in models)
assert moons["model"][moons["value"].arg_min()] == "logistic"  # no straight line parts the moons

folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "output"
folder.mkdir(parents=True, exist_ok=True)
digits = alt.hconcat(
    ef.charts.confusion(confusion, title="What the tree confuses"),
    alt.Chart(per_class, title="All find 8 the hardest digit", width=300, height=340)
    .mark_point(size=70)
    .encode(
        alt.X("value:Q", title="F1").scale(zero=False),
        y="class:N",
        color="model:N",
        shape="model:N",
    ),
)
ef.charts.save(digits, folder / "classifiers_digits.png")

step = 0.05
grid = np.mgrid[-1.6:2.6:step, -1.2:1.7:step].reshape(2, -1).T
cases = alt.Chart(pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "class": y})).mark_circle(size=14)
bare = {"axis": None, "scale": alt.Scale(nice=False)}
place = {"x": alt.X("a:Q", **bare), "y": alt.Y("b:Q", **bare), "color": "class:N"}
panels = []
for name, model in models.items():
    decided = {"a": grid[:, 0], "b": grid[:, 1], "class": model.fit(X, y).predict(grid)}
    cells = pl.DataFrame(decided).with_columns(a2=pl.col("a") + step, b2=pl.col("b") + step)
    regions = alt.Chart(cells, title=name, width=252, height=174).mark_rect(opacity=0.25)
    panels.append(regions.encode(x2="a2:Q", y2="b2:Q", **place) + cases.encode(**place))
boundaries = alt.concat(*panels, columns=3, title="Decision boundaries on two moons")
ef.charts.save(boundaries, folder / "classifiers_boundaries.png")
