"""How near do hold-out, repeated hold-out, k-fold and leave-one-out come to the true error?"""

import sys
from pathlib import Path

import altair as alt
import numpy as np
import polars as pl
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import LeaveOneOut, StratifiedShuffleSplit
from sklearn.naive_bayes import GaussianNB

import evalframe as ef

rng = np.random.default_rng(0)


def draw(cases):
    """Two classes of equal size that overlap."""
    y = np.arange(cases) % 2
    return rng.normal(size=(cases, 4)) + 0.7 * y[:, None], y


def estimate(model, X, y, cv, metric):
    preds = ef.cross_predict(model, X, y, cv=cv)
    return preds.pipe(ef.evaluate, metric).pipe(ef.spread)["mean"].item()


schemes = {
    "hold-out": ef.holdout(train=0.75, validation=0, test=0.25),
    "repeated hold-out": StratifiedShuffleSplit(10, test_size=0.25),
    "10-fold": 10,
    "leave-one-out": LeaveOneOut(),
}

# The truth is the error, on 20,000 new cases, of the model that learnt from the whole sample.
population, misses = draw(20_000), []
for X, y in (draw(40) for _ in range(20)):
    truth = 1 - GaussianNB().fit(X, y).score(*population)
    for scheme, cv in schemes.items():
        miss = estimate(GaussianNB(), X, y, cv, "error_rate") - truth
        misses.append({"scheme": scheme, "miss": miss})

miss = pl.col("miss")
table = (
    pl.DataFrame(misses)
    .group_by("scheme", maintain_order=True)
    .agg(bias=miss.mean(), typical_miss=(miss**2).mean().sqrt())
)

# Leaving out one of 50 + 50 cases makes the other class the majority, so every guess is wrong.
# Stratified folds keep the balance.
X, y = draw(100)
majority = pl.DataFrame(
    {"scheme": scheme, "accuracy": estimate(DummyClassifier(), X, y, schemes[scheme], "accuracy")}
    for scheme in ("10-fold", "leave-one-out")
)
print(table, "The majority classifier:", majority, sep="\n")

assert table["typical_miss"][0] > 1.3 * table["typical_miss"][1:].max()
assert majority["accuracy"].to_list() == [0.5, 0]

folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "output"
folder.mkdir(parents=True, exist_ok=True)
scheme = alt.Y("scheme:N", sort=list(schemes), title=None)
dots = alt.Chart(pl.DataFrame(misses), title="One hold-out misses the truth by the most")
dots = dots.mark_circle(size=70, opacity=0.5).encode(
    x=alt.X("miss:Q", title="Estimated minus true error, for 20 samples of 40 cases"), y=scheme
)
zero = alt.Chart().mark_rule(strokeDash=[4, 4]).encode(x=alt.datum(0))
bars = alt.Chart(majority, title="Leave-one-out defeats the majority classifier").mark_bar()
bars = bars.encode(x=alt.X("accuracy:Q", title="Accuracy on 50 + 50 cases"), y=scheme)
labels = bars.mark_text(align="left", dx=5).encode(text="accuracy:Q")
chart = (dots + zero).properties(width=440, height=150) & (bars + labels).properties(width=440)
ef.charts.save(chart, folder / "resampling.png")
