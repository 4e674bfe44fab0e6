"""Ridge shrinks coefficients and lasso drops them. Choose on validation rows, assess on test."""

import sys
from pathlib import Path

import altair as alt
import numpy as np
import polars as pl
from sklearn.linear_model import Lasso, Ridge

import evalframe as ef

# Only 4 of the 40 features matter.
rng = np.random.default_rng(0)
X = rng.normal(size=(300, 40))
y = X[:, :4] @ [3, -2, 1.5, -1] + rng.normal(0, 2, 300)

models = {"ridge": Ridge(), "lasso": Lasso(max_iter=10_000)}
alphas = np.logspace(-2, 3, 21)
split = ef.holdout(train=0.2, validation=0.4, test=0.4)
preds = ef.cross_predict(models, X, y, cv=split, params={"alpha": alphas}, train=True)

tuned = ef.best_model(preds, "rmse", by="model")
print(tuned.select("model", "param_alpha", "value", "held_out_value", "optimism"))

# Predictions do not hold coefficients, so these come from fits to the same training rows.
rows = preds.filter(split="train")["id"].unique().to_numpy()
paths = pl.DataFrame(
    {"model": name, "alpha": alpha, "feature": feature, "coefficient": coefficient}
    for name, model in models.items()
    for alpha in alphas
    for feature, coefficient in enumerate(model.set_params(alpha=alpha).fit(X[rows], y[rows]).coef_)
)
chosen = paths.join(tuned, left_on=["model", "alpha"], right_on=["model", "param_alpha"])
kept = chosen.filter(pl.col("coefficient") != 0)

lasso, ridge = tuned["held_out_value"]
assert ef.best_model(preds, "rmse")["model"].item() == "lasso" and lasso < ridge
assert kept.filter(model="ridge").height == 40 and kept.filter(model="lasso").height < 20
assert {0, 1, 2, 3} <= set(kept.filter(model="lasso")["feature"])

folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "output"
folder.mkdir(parents=True, exist_ok=True)
errors = ef.charts.validation_curve(
    ef.validation_curve(preds, "alpha", "rmse"),
    title="Lasso wins when few features matter",
    width=640,
)
lines = (
    alt.Chart(width=300, height=220)
    .transform_calculate(kind="datum.feature < 4 ? 'matters' : 'noise'")
    .mark_line(strokeWidth=1.2)
    .encode(
        x=alt.X("alpha:Q").scale(type="log").axis(grid=False, values=alphas[::4]),
        y="coefficient:Q",
        detail="feature:N",
        color=alt.Color("kind:N", title="Feature").scale(range=["black", "silver"]),
    )
)
choice = alt.Chart().transform_filter("datum.alpha == datum.param_alpha").mark_rule(color="red")
shrinkage = alt.layer(lines, choice.encode(x="alpha:Q"), data=paths.join(tuned[:, :2], "model"))
shrinkage = shrinkage.facet(
    alt.Column("model:N", title=None), title="Coefficient paths, and the chosen penalty in red"
)
chart = alt.vconcat(errors, shrinkage).resolve_scale(color="independent", strokeDash="independent")
ef.charts.save(chart, folder / "regularisation.png")
