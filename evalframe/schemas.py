"""The prediction frame of each task as a pandera schema, for pipelines that validate with pandera.

They apply the rules that `predictions` applies, but convert nothing. pandera checks values only
in a DataFrame, and can be switched off; `predictions` always checks.

>>> Binary.validate(pl.DataFrame({"label": [True, False], "score": [0.9, 0.2]})).shape
(2, 2)
"""

import warnings
from collections.abc import Callable
from functools import partial

import polars as pl

from evalframe.frame import rules
from evalframe.frame.columns import POSITION_DTYPE, Task, classes_of, task_of
from evalframe.frame.rules import Rule

with warnings.catch_warnings():  # pandera imports PySpark if it is installed, which may warn
    warnings.filterwarnings("ignore", "PySpark does not yet fully support", FutureWarning)
    import pandera.polars as pa

__all__ = ["Binary", "Multiclass", "Regression"]


def _has_types(schema: pl.Schema, task: Task) -> bool:
    if "label" not in schema or "score" not in schema:
        return False
    label, score = schema["label"], schema["score"]
    scores = [field.dtype for field in score.fields] if isinstance(score, pl.Struct) else [score]
    is_hard = score == pl.Boolean or (score == pl.Enum and score == label)
    identifiers = [schema[name] for name in ("id", "fold") if name in schema]
    return (
        task_of(label, score) == task
        and (is_hard or all(dtype.is_float() for dtype in scores))
        and all(dtype.is_integer() or dtype == pl.String for dtype in identifiers)
    )


def _column_rules(column: str, schema: pl.Schema, task: Task) -> list[Rule]:
    return [rule for rule in rules.value_rules(schema, task) if rule.column == column]


def _class_totals(schema: pl.Schema, task: Task) -> list[Rule]:
    if not isinstance(schema["score"], pl.Struct):
        return []
    has_margin = rules.is_margin(pl.col("score")).any()
    of_model = has_margin.over("model") if "model" in schema else has_margin
    return [rules.class_total_rule(len(classes_of(schema["label"], schema["score"])), of_model)]


def _unique_ids(schema: pl.Schema, task: Task) -> list[Rule]:
    return [rules.duplicate_id_rule(schema)] if "id" in schema else []


def _one_label_per_id(schema: pl.Schema, task: Task) -> list[Rule]:
    is_given = schema.get("id", POSITION_DTYPE) != POSITION_DTYPE
    return [rules.two_labels_rule(schema)] if is_given else []


_RULES_BY_CHECK: dict[str, Callable[[pl.Schema, Task], list[Rule]]] = {
    "labels are present and valid": partial(_column_rules, "label"),
    "scores are present and finite": partial(_column_rules, "score"),
    "weights are finite and not negative": partial(_column_rules, "sample_weight"),
    "ids and keys are present and valid": lambda schema, task: rules.key_rules(schema),
    "class probabilities sum to 1": _class_totals,
    "an id is unique within its keys": _unique_ids,
    "an id has one label": _one_label_per_id,
}


def _rows_keep(check: str, task: Task, data: pa.PolarsData) -> pl.LazyFrame | bool:
    schema = data.lazyframe.collect_schema()
    applicable = _RULES_BY_CHECK[check](schema, task) if _has_types(schema, task) else []
    if not applicable:
        return True
    broken = pl.any_horizontal(rule.broken for rule in applicable)
    return data.lazyframe.select(~broken.fill_null(False))


def _schema(task: Task, label: type[pl.DataType] | None) -> pa.DataFrameSchema:
    def has_types(data: pa.PolarsData) -> bool:
        return _has_types(data.lazyframe.collect_schema(), task)

    def has_rows(data: pa.PolarsData) -> bool:
        return data.lazyframe.head(1).collect().height > 0

    checks: dict[str, Callable[[pa.PolarsData], pl.LazyFrame | bool]] = {
        f"columns have the types of a {task} frame": has_types,
        "there are rows": has_rows,
        **{name: partial(_rows_keep, name, task) for name in _RULES_BY_CHECK},
    }
    optional = {"model": pl.String, "split": pl.String, "sample_weight": pl.Float64}
    return pa.DataFrameSchema(
        {  # nulls are left to the rules
            "label": pa.Column(label, nullable=True),
            "score": pa.Column(nullable=True),
            **{name: pa.Column(t, nullable=True, required=False) for name, t in optional.items()},
        },
        checks=[pa.Check(check, name=name, error=name) for name, check in checks.items()],
        name=task,
    )


Binary = _schema("binary", pl.Boolean)
Multiclass = _schema("multiclass", None)
Regression = _schema("regression", pl.Float64)
