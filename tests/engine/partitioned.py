"""Cases that must give the same results whether or not the rows meet in memory."""

import numpy as np
import polars as pl

import evalframe as ef
from tests.samples import KINDS, sample

OPTIONS = {
    "partial_auc": {"max_fpr": 0.3},
    "precision_at_k": {"k": 50},
    "recall_at_k": {"fraction": 0.2},
    "lift_at_k": {"k": 50},
    "recall_at_fpr": {"fpr": 0.1},
    "precision_at_recall": {"recall": 1.0},
}


def grouped(kind, rows=3000, **options):
    """Shuffled rows of two models and three folds, and a column to slice by."""
    generator = np.random.default_rng(1)
    return sample(kind, rows, **options).with_columns(
        model=pl.Series(generator.choice(["a", "b"], rows)),
        fold=generator.integers(3, size=rows),
        region=pl.Series(generator.choice(["n", "s", "tiny"], rows, p=[0.6, 0.397, 0.003])),
    )


def every_metric(kind):
    """Every metric of the catalog that fits this kind of predictions."""
    assert kind in KINDS
    metrics = []
    for name in sorted(ef.metrics.catalog()["name"]):
        metric = ef.metrics.get(name).using(**OPTIONS.get(name, {}))
        if kind.split()[-1] in metric.tasks and (metric.facts.get("hard") or "hard" not in kind):
            metrics.append(metric)
    if kind == "multiclass":
        metrics += [f"roc_auc(average={average})" for average in ("micro", "weighted", "ovo")]
    return metrics
