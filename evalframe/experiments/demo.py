"""Real predictions to try evalframe on, from data that ships with scikit-learn."""

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from evalframe.experiments.cross_predict import cross_predict


def demo_predictions() -> pl.DataFrame:
    """Five-fold predictions of malignancy by four models on the Wisconsin breast cancer data.

    `texture` is there to slice by: the thirds of the cell nuclei's mean texture.

    >>> preds = demo_predictions()
    >>> preds["model"].unique(maintain_order=True).to_list()
    ['forest', 'logistic', 'neighbours', 'tree']
    """
    data = load_breast_cancer()
    models = {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
        "tree": DecisionTreeClassifier(min_samples_leaf=5, random_state=0),
        "neighbours": make_pipeline(StandardScaler(), KNeighborsClassifier(15)),
        "forest": RandomForestClassifier(random_state=0),
    }
    texture = data.data[:, list(data.feature_names).index("mean texture")]
    third = np.digitize(texture, np.quantile(texture, [1 / 3, 2 / 3]))
    return cross_predict(
        models,
        data.data,
        data.target_names[data.target],
        positive="malignant",
        keep={"texture": np.array(["smooth", "medium", "coarse"])[third]},
    )
