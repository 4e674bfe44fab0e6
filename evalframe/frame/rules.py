"""The rules that each row of predictions must keep.

They are stated once, here. The pandera schemas, `predictions` and the guards of every verb and
metric expression all apply them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from evalframe.frame.columns import Task, classes_of


class Rule(NamedTuple):
    """A fault that a row can have. `broken` is true for the rows that have it."""

    column: str
    problem: str
    remedy: str
    broken: pl.Expr

    def describe(self, count: int, sample: str = "") -> str:
        """One line of an error message."""
        rows = "1 row" if count == 1 else f"{count:,} rows"
        return f"{self.column}: {self.problem} in {rows}{sample}. {self.remedy}"


_DROP = "Fill them in, or drop those rows with ef.predictions(..., missing='drop')."


def label_rules(
    label: pl.Expr, dtype: pl.DataType, task: Task, classes: Sequence[str]
) -> list[Rule]:
    """Labels are present, and are values that the task knows."""
    if task == "regression":
        return [_finite("label", label, dtype, _DROP)]
    rules = [Rule("label", "null", _DROP, label.is_null())]
    if task == "multiclass":
        rules += _known_class("label", label, dtype, classes)
    elif dtype != pl.Boolean:
        remedy = "Name the positive class, the classes or the task in ef.predictions."
        stray = (label != 1) & (label != 0)
        if not dtype.is_unsigned_integer():
            stray &= label != -1
        rules.append(Rule("label", "a value other than 0/1 or -1/1", remedy, stray))
    return rules


def score_rules(score: pl.Expr, dtype: pl.DataType, classes: Sequence[str]) -> list[Rule]:
    """Scores are present and finite, and a predicted class is a known one."""
    if isinstance(dtype, pl.Struct):
        return [_finite("score", class_total(score), pl.Float64(), _DROP)]
    if dtype.is_numeric():
        return [_finite("score", score, dtype, _DROP)]
    rules = [Rule("score", "null", _DROP, score.is_null())]
    return rules + (_known_class("score", score, dtype, classes) if classes else [])


def weight_rules(weight: pl.Expr, column: str = "sample_weight") -> list[Rule]:
    """Weights are present, finite and not negative."""
    remedy = "Give every row a finite value of 0 or more."
    weight = weight.cast(pl.Float64)
    return [
        _finite(column, weight, pl.Float64(), remedy),
        Rule(column, "negative", remedy, weight < 0),
    ]


def value_rules(schema: pl.Schema, task: Task) -> list[Rule]:
    """The rules for the label, score and weight columns of a frame."""
    classes = classes_of(schema["label"], schema["score"])
    return [
        *label_rules(pl.col("label"), schema["label"], task, classes),
        *score_rules(pl.col("score"), schema["score"], classes),
        *(weight_rules(pl.col("sample_weight")) if "sample_weight" in schema else []),
    ]


def not_probability(score: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """True where a score is outside [0, 1], or where class scores are no distribution."""
    if isinstance(dtype, pl.Struct):
        return (class_minimum(score) < 0) | far_from_one(class_total(score), len(dtype.fields))
    return (score < 0) | (score > 1)


def far_from_one(total: pl.Expr, classes: int) -> pl.Expr:
    """True where rounding each class probability to two decimals does not explain the total."""
    return (total - 1).abs() > 0.012 * math.sqrt(classes)


# Expressions that address each field of a struct take quadratic time in the number of classes,
# so these two work on the Series.
def class_total(score: pl.Expr) -> pl.Expr:
    """The sum of each row's class scores; null if any is."""
    return score.map_batches(
        lambda s: _fields(s).sum_horizontal(ignore_nulls=False), pl.Float64, is_elementwise=True
    )


def class_minimum(score: pl.Expr) -> pl.Expr:
    """The least of each row's class scores."""
    return score.map_batches(lambda s: _fields(s).min_horizontal(), pl.Float64, is_elementwise=True)


def _fields(scores: pl.Series) -> pl.DataFrame:
    """The class scores as Float64 columns named by position: a class may be called `*`."""
    fields = scores.struct.unnest().get_columns()
    return pl.DataFrame({str(i): field.cast(pl.Float64) for i, field in enumerate(fields)})


def _finite(column: str, value: pl.Expr, dtype: pl.DataType, remedy: str) -> Rule:
    if not dtype.is_float():
        return Rule(column, "null", remedy, value.is_null())
    return Rule(column, "null, NaN or infinite", remedy, value.is_finite().ne_missing(True))


def _known_class(
    column: str, value: pl.Expr, dtype: pl.DataType, classes: Sequence[str]
) -> list[Rule]:
    if isinstance(dtype, pl.Enum) and set(dtype.categories) <= set(classes):
        return []
    remedy = "List every class in ef.predictions(..., classes=), spelt as in the data."
    return [
        Rule(
            column,
            "a value that is not a class",
            remedy,
            ~value.cast(pl.String).is_in(list(classes)),
        )
    ]
