"""One candidate's rows, and how much independent data they hold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from evalframe.frame.columns import RESAMPLING_KEYS
from evalframe.frame.rules import not_probability
from evalframe.inference.codes import dense_codes
from evalframe.inference.design import read_design
from evalframe.reporting.checks.quality import DEPENDENCE, WEIGHT, Quality, measure
from evalframe.stats.dependence import newey_west
from evalframe.summaries.inputs import Rows
from evalframe.summaries.segments import Array, group_index

CELL = "__cell"  # numbers the folds of all repeats

_PERIODS_FOR_AUTOCORRELATION = 12


@dataclass(frozen=True, eq=False)
class Run:
    """The rows of one candidate, data set and split. Their groups, the cells, are the folds."""

    cells: pl.DataFrame
    rows: Rows
    slices: dict[str, str]  # the name of each `by` column, and the column that holds it
    train: "Run | None" = None

    @cached_property
    def weight(self) -> Array:
        """Each row's weight, with a mean of 1."""
        given = self.rows.weight
        return np.ones(self.rows.frame.height) if given is None else given / given.mean()

    @cached_property
    def copies(self) -> Array:
        """For each row, how often its case was scored."""
        frame = self.rows.frame
        design = read_design(self.cells, self.rows, single_row_folds=self.leave_one_out)
        if design.positional or design.kind == "backtest":  # there an id may be a series
            repeats = self.cells["repeat"].n_unique() if "repeat" in self.cells.columns else 1
            return np.full(frame.height, float(max(design.unmatched_repeats, repeats)))
        return _occurrences(frame["id"])

    @cached_property
    def dependence(self) -> Array:
        """For each row, how many rows count as one piece of evidence with it."""
        together = self.copies
        if "resample_unit" in self.rows.frame.columns:
            together = np.maximum(together, _occurrences(self.rows.frame["resample_unit"]))
        if "forecast_time" in self.rows.frame.columns:
            together = together * self.serial_inflation(self._loss, "forecast_time")
        return together

    @cached_property
    def cases(self) -> float:
        """Kish's effective number of independent rows: (Σ w)² / Σ w² × dependence."""
        return float(len(self.weight) ** 2 / (self.weight**2 * self.dependence).sum())

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The rows, with what `measure` needs."""
        return self.rows.frame.with_columns(
            pl.Series(CELL, group_index(self.rows.offsets, np.uint32)),
            pl.Series(WEIGHT, self.weight),
            pl.Series(DEPENDENCE, self.dependence),
        )

    @property
    def leave_one_out(self) -> bool:
        """Whether there are several folds, of one row each."""
        return 1 < self.cells.height == self.rows.frame.height

    @cached_property
    def folds(self) -> Quality:
        """The quality of each fold on its own, in which no case occurs twice."""
        within = self.frame.with_columns(pl.Series(DEPENDENCE, self.dependence / self.copies))
        return measure(within, self.rows.inputs, [] if self.leave_one_out else [CELL])

    @cached_property
    def overall(self) -> Quality:
        """The mean quality of the folds; of all rows together if no fold has one."""
        if len(self.folds.values):
            return self.folds.mean(float(self.copies.mean()))
        return measure(self.frame, self.rows.inputs, [])

    @cached_property
    def has_probabilities(self) -> bool:
        """Whether the scores are probabilities of classes."""
        inputs = self.rows.inputs
        if inputs.task == "regression" or inputs.hard:
            return False
        return not self.rows.frame.select(
            not_probability(inputs.given_score, inputs.score_dtype).any()
        ).item()

    def mean(self, term: Array) -> tuple[float, float]:
        """The weighted mean of a term for each row, and the variance of that mean."""
        mean = float((self.weight * term).mean())
        squares = (self.weight * (term - mean)) ** 2 * self.dependence
        return mean, float(squares.sum()) / len(term) ** 2

    def fold_name(self, cell: int) -> str:
        """A cell in words, such as "repeat 1 fold 3"."""
        names = [key for key in RESAMPLING_KEYS if key in self.cells.columns]
        return " ".join(f"{key} {self.cells[key][cell]}" for key in names)

    def serial_inflation(self, term: Array, time: str) -> float:
        """How many times autocorrelation raises the variance of a term's mean (Newey-West).

        It is read from the first and the last third of the periods, each centred on its own, so
        that drift between them does not hide itself.
        """
        known = self.rows.frame[time].is_not_null()
        period, count = dense_codes(self.rows.frame[time].filter(known))
        if count < _PERIODS_FOR_AUTOCORRELATION:
            return 1.0
        sums, independent = [], 0.0
        for end in first_and_last_third(period, count):
            rows = np.flatnonzero(known.to_numpy())[end]
            weight = self.weight[rows]
            centred = weight * (term[rows] - np.average(term[rows], weights=weight))
            independent += (centred**2 * self.copies[rows]).sum()
            sums.append(np.bincount(period[end] - period[end].min(), centred))
        error, degrees = newey_west(np.concatenate(sums))
        excess = max(error**2 / independent - 1, 0.0) if independent else 0.0
        # The excess is itself uncertain. This factor stands in for the tails of a t distribution.
        return 1 + excess * (1 + 16 / degrees)

    @property
    def _loss(self) -> Array:
        rows = self.rows
        if rows.inputs.task == "regression":
            return np.asarray(rows.label - rows.score)
        return np.asarray(rows.label != rows.predicted, float)


def _occurrences(values: pl.Series) -> Array:
    codes, _ = dense_codes(values)
    return np.bincount(codes).astype(float)[codes]


def first_and_last_third(period: Array, count: int) -> tuple[Array, Array]:
    """The rows at either end of `count` periods, which are numbered from 0."""
    third = max(count // 3, 1)
    return period < third, period >= count - third
