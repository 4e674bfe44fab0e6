import polars as pl
import pytest

import evalframe as ef

SCHEMAS = {"binary": "Binary", "multiclass": "Multiclass", "regression": "Regression"}
VALUES = {
    "binary": {"label": [1, 0, 0], "score": [0.9, 0.2, 0.4]},
    "multiclass": {"label": [0, 1, 2], "score": [[0.5, 0.25, 0.25]] * 3},
    "regression": {"label": [1.5, 2.5, 4.0], "score": [1.0, 2.0, 3.0]},
}
FAULTS = {
    "labels are present": lambda f: f.with_columns(pl.col("label").shift()),
    "scores are present": lambda f: f.with_columns(pl.col("score").shift()),
    "weights are finite": lambda f: f.with_columns(sample_weight=-1.0),
    "keys are present": lambda f: f.with_columns(pl.col("fold").shift()),
    "unique within its keys": lambda f: pl.concat([f, f.head(1)]),
    "has one label": lambda f: f.with_columns(id=1, fold="id"),
    "there are rows": lambda f: f.clear(),
}


def valid(task):
    return ef.predictions(VALUES[task] | {"id": [1, 2, 3], "param_C": [None, 1, 1]})


def validate(task, frame):
    return getattr(ef.schemas, SCHEMAS[task]).validate(frame)


def assert_rejected(task, frame, check):
    with pytest.raises(Exception, match=check) as caught:
        validate(task, frame)
    assert type(caught.value).__module__ == "pandera.errors"


@pytest.mark.parametrize("schema", SCHEMAS)
@pytest.mark.parametrize("task", SCHEMAS)
def test_a_schema_accepts_its_own_task_only(schema, task):
    if schema == task:
        assert validate(schema, valid(task)).equals(valid(task))
    else:
        assert_rejected(schema, valid(task), "type")


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("task", SCHEMAS)
def test_schemas_and_predictions_reject_the_same_faults(task, fault):
    frame = FAULTS[fault](valid(task))
    assert_rejected(task, frame, fault)
    with pytest.raises(ef.SchemaError):
        ef.predictions(frame)


@pytest.mark.parametrize("score", [float("nan"), float("inf")])
def test_scores_are_finite(score):
    assert_rejected("binary", valid("binary").with_columns(score=score), "finite")


def test_labels_are_not_coerced():
    assert_rejected("binary", valid("binary").with_columns(label=0.9), "type")


def test_class_probabilities_sum_to_one_but_margins_need_not():
    def with_first_class(value):
        return valid("multiclass").with_columns(
            pl.col("score").struct.with_fields(pl.lit(value).alias("0"))
        )

    assert_rejected("multiclass", with_first_class(0.9), "sum to 1")
    assert validate("multiclass", with_first_class(-0.9)).height == 3
