"""Giving the roles their types, without changing any value."""

import polars as pl

from evalframe.errors import LimitError, SchemaError
from evalframe.frame.checks import Locate, broken_rules
from evalframe.frame.columns import key_columns
from evalframe.frame.rules import Rule

_TEXT = (pl.String, pl.Categorical, pl.Enum)
_LARGEST_EXACT = 2.0**53


def is_text(dtype: pl.DataType) -> bool:
    """Whether values of this type are strings."""
    return dtype in _TEXT


class Coercion:
    """Casts for the columns of `frame`. Values that no cast can take are added to `problems`."""

    def __init__(self, frame: pl.LazyFrame, locate: Locate) -> None:
        self.frame = frame
        self.schema = frame.collect_schema()
        self.problems: list[str] = []
        self._locate = locate

    def apply(self, casts: list[pl.Expr]) -> pl.LazyFrame:
        """The frame after `casts`, less those that do nothing but keep filters from the scan."""

        def is_idle(cast: pl.Expr) -> bool:
            name = cast.meta.output_name()
            plain, column = cast.meta.undo_aliases(), pl.col(name)
            return plain.meta.eq(column) or plain.meta.eq(column.cast(self.schema[name]))

        return self.frame.with_columns(cast for cast in casts if not is_idle(cast))

    def number(self, name: str, *, keep_single: bool = False) -> pl.Expr:
        """A column as Float64, or with `keep_single` as Float32 if that is its precision."""
        column, dtype = pl.col(name), self.schema[name]
        if keep_single and dtype in (pl.Float16, pl.Float32):
            return column.cast(pl.Float32)
        if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
            return column.cast(pl.Float64)
        if not is_text(dtype):
            raise wrong_type(name, dtype, "numbers")
        parsed = column.cast(pl.String).str.strip_chars().cast(pl.Float64, strict=False)
        unparsed = parsed.is_null() & column.is_not_null()
        rule = Rule(name, "text that is not a number", "Correct or remove those rows.", unparsed)
        self.problems += broken_rules(self.frame, [rule], self._locate)
        return pl.when(unparsed).then(1.0).otherwise(parsed).alias(name)  # or reported twice

    def other_roles(self) -> list[pl.Expr]:
        """The casts of every role but the label and the score."""
        schema = self.schema
        for name in ["id", *key_columns(schema), "resample_unit", "forecast_time"]:
            dtype = schema.get(name, pl.Null())
            is_nested_key = dtype.is_nested() and not name.startswith("param_")
            if is_nested_key or dtype in (pl.Object, pl.Binary):
                raise wrong_type(name, dtype, "one number or text per row")
        casts = [self._identifier(name) for name in ("id", "fold") if name in schema]
        if "model" in schema:
            casts.append(pl.col("model").cast(pl.String))
        if "split" in schema:
            casts.append(pl.col("split").cast(pl.String).str.to_lowercase())
        if "sample_weight" in schema:
            casts.append(self.number("sample_weight"))
        if "n_train" in schema and not schema["n_train"].is_numeric():
            casts.append(self.number("n_train"))
        return casts

    def _identifier(self, name: str) -> pl.Expr:
        column, dtype = pl.col(name), self.schema[name]
        if dtype.is_integer():
            return column
        if not dtype.is_numeric():
            return column.cast(pl.String)
        number = column.cast(pl.Float64).fill_nan(None)
        inexact = (number != number.floor()) | (number.abs() > _LARGEST_EXACT)
        found = self.frame.select(number).filter(inexact).head(1).collect()
        if found.height:
            raise (LimitError if name == "fold" else SchemaError)(
                f"{name}: {found.item()!r} is not an exact whole number, so this looks like a "
                f"continuous column. Give {name}= a column of integers or text."
            )
        return number.cast(pl.Int64)


def wrong_type(name: str, dtype: pl.DataType, expected: str) -> SchemaError:
    """The error for a column whose type its role cannot take."""
    return SchemaError(
        f"{name}: the column has type {dtype}, but must hold {expected}. "
        f"Give {name}= another column, or an expression that casts it."
    )
