"""Training error only falls as a model grows; test error falls, then rises with the variance."""

import sys
from pathlib import Path

import altair as alt
import numpy as np
import polars as pl
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures

import evalframe as ef

# y = x + noise: 25 training sets of ten points each, and one test set for all of them.
rng = np.random.default_rng(0)
x = np.concatenate([np.tile(np.linspace(-1, 1, 10), 25), rng.uniform(-1, 1, 500)])
X, y = x[:, None], x + rng.normal(0, 0.5, len(x))
splits = [(train, np.arange(250, 750)) for train in np.arange(250).reshape(25, 10)]

models = {
    "polynomial": Pipeline([("poly", PolynomialFeatures()), ("fit", LinearRegression())]),
    "memoriser": KNeighborsRegressor(n_neighbors=1),
}
preds = ef.cross_predict(
    models, X, y, cv=splits, params={"poly__degree": range(10)}, train=True
).rename({"param_poly__degree": "param_degree"})

curve = ef.validation_curve(preds, "degree", "mse")
parts = preds.filter(split="test").pipe(ef.bias_variance)
table = curve.pivot("split", index=["model", "param_degree"], values="mean").with_columns(
    parts.select("bias_and_noise", "variance")
)
with pl.Config(tbl_rows=-1, float_precision=3):
    print(table)

memoriser, polynomials = table.partition_by("model")
train, test = polynomials["train"], polynomials["test"]
assert train.is_sorted(descending=True) and train[9] < 1e-9  # degree 9 meets all ten points
assert test.arg_min() == 1 and min(test[0], test[9]) > 1.5 * test[1]
assert polynomials["variance"].is_sorted() and polynomials["bias_and_noise"].arg_max() == 0
assert memoriser["train"].item() == 0 and memoriser["test"].item() > 1.3 * test[1]

folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "output"
folder.mkdir(parents=True, exist_ok=True)
errors = ef.charts.validation_curve(
    curve.filter(model="polynomial").with_columns(min="mean", max="mean"),  # no band
    title="Training error falls to 0; test error is U-shaped",
    width=360,
    height=400,
    models=["polynomial"],
)
order = [f"polynomial[degree={degree}]" for degree in range(10)]
causes = ef.charts.bias_variance(parts, models=order, title="Past degree 1, variance takes over")
ef.charts.save(alt.hconcat(errors, causes), folder / "overfitting.png")
