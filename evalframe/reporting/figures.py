"""The sections that are mostly charts: curves, thresholds, errors, and trends."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import polars as pl

from evalframe import charts, curves
from evalframe.analysis.confusion import confusion
from evalframe.analysis.evaluate import evaluate
from evalframe.analysis.learning import learning_curve, validation_curve
from evalframe.charts.words import counted, metric_title
from evalframe.frame.columns import PARAM_PREFIX, RESAMPLING_KEYS, param_columns
from evalframe.reporting.blocks import Block, Cell, Figures, Grid, Section, Text
from evalframe.reporting.leaderboard import Standings
from evalframe.reporting.numerals import number
from evalframe.reporting.scope import LEVEL, Scope, named
from evalframe.reporting.sweep import GRID, MOST_PANELS, Sweep, drawn_datasets, drawn_rows, sweep
from evalframe.reporting.table import by_metric

_MOST_SCATTERS = 4
_MOST_PARAMETERS = 4
_MOST_PERIODS = 2_000
_MOST_CLASSES = 200
_MOST_CONFUSED = 1_000  # classes; their table grows as the square
_SQUARE = {"width": 400, "height": 340}


class Illustrator:
    """Makes the sections with charts. Keeps their `data`, and lists what they have `left_out`."""

    def __init__(self, scope: Scope, standings: Standings) -> None:
        self.scope, self.standings = scope, standings
        self.names = standings.featured
        self.data: dict[str, pl.DataFrame] = {}
        self.left_out: list[str] = []

    def sections(self) -> Iterator[Section]:
        """Those that the task and the columns call for."""
        inputs = self.scope.inputs
        if inputs.task == "regression":
            yield self._residuals()
        elif inputs.hard:
            self.left_out.append("Curves and calibration need scores, and these are decisions.")
        if inputs.task == "multiclass" or (inputs.task == "binary" and inputs.hard):
            yield self._classes()
        if inputs.task != "regression" and not inputs.hard:
            swept = sweep(self.scope, self.names)
            yield from self._curves(swept)
            yield from self._calibration(swept)
        if self.standings.scored:
            yield from self._over_time()
            yield from self._learning()

    def chart(self, draw: Callable[..., charts.Chart], *frames: Any, **options: Any) -> Any:
        """A chart to be drawn later, in which each model has its colour."""
        return partial(draw, *frames, **{"models": self.names, "columns": 2, **options})

    def _size(self) -> dict[str, int]:
        """Charts of one panel fill half the page; the others keep their own size."""
        single = self.scope.inputs.task == "binary" and not self.scope.groups
        return _SQUARE if single else {}

    def _datasets_left_out(self, what: str, shown: int) -> None:
        if self.scope.datasets > shown:
            self.left_out.append(f"{what}: the first {shown} of {self.scope.datasets:,} data sets.")

    def _curves(self, swept: Sweep) -> Iterator[Section]:
        scope, size = self.scope, self._size()
        self._datasets_left_out("Curves", drawn_datasets(scope))
        if (classes := len(scope.inputs.classes)) > MOST_PANELS:
            self.left_out.append(f"Curves: the {MOST_PANELS} commonest of {classes:,} classes.")
        keys = ["model", *scope.groups, *["class"] * (scope.inputs.task == "multiclass")]
        points = swept.table.filter(
            (pl.col("tp") + pl.col("fn") > 0) & (pl.col("fp") + pl.col("tn") > 0)
        ).unique([*keys, "tp", "fp"], keep="first", maintain_order=True)
        if points.is_empty():
            self.left_out.append("ROC and precision–recall curves need labels of both classes.")
        else:
            roc = points.select(*keys, "threshold", "fpr", tpr="recall")
            pr = points.select(*keys, "threshold", "recall", "precision").drop_nulls("precision")
            text = self._pooling() + "Click a model in a legend to highlight it."
            if swept.rows.height > GRID:
                text += " The curves are drawn through a grid of thresholds."
            pair = [self.chart(charts.roc, roc, **size), self.chart(charts.pr, pr, **size)]
            yield Section("curves", "Curves", [Text(text), Figures(pair)])
        if swept.slider is not None:
            text = f"A case is predicted positive when its score is at least the threshold. {self._pooling()}"
            if scope.inputs.weight is not None:
                text += "Counts are sums of weights."
            yield Section("threshold", "Threshold", [Text(text.strip()), swept.slider])

    def _pooling(self) -> str:
        folds = self.standings.folds
        varied = [key for key in RESAMPLING_KEYS if key in folds and folds[key].n_unique() > 1]
        if "repeat" in varied:
            return "Folds and repeats are pooled here, so a case counts once in each repeat. "
        differ = "The folds are pooled here, so figures can differ from the leaderboard's means. "
        return differ if varied else ""

    def _calibration(self, swept: Sweep) -> Iterator[Section]:
        size, binary = self._size(), self.scope.inputs.task == "binary"
        by = [] if binary else ["class"]
        if others := [name for name in self.names if name not in swept.probabilities]:
            self.left_out.append(
                f"Calibration needs probabilities, which these do not give: {', '.join(others)}."
            )
        drawn, text = [], ""
        if swept.probabilities:
            rows = self.scope.rows_of(swept.probabilities, swept.rows)
            curve = self.data["calibration"] = named(curves.calibration(rows, by=by, level=LEVEL))
            if curve.height:
                drawn.append(self.chart(charts.calibration, curve, **size))
                text = "On the dashed line, a predicted probability is how often the event occurs."
        if binary:
            rows = self.scope.rows_of(self.names[:1], swept.rows)
            drawn.append(self.chart(charts.scores, rows, **size))
        if drawn:
            title = "Calibration" if text else "Scores"
            yield Section("calibration", title, [*[Text(text)] * bool(text), Figures(drawn)])

    def _classes(self) -> Section:
        scope, name = self.scope, self.names[0]
        self._datasets_left_out("Classes", 1)
        rows = drawn_rows(scope, [name], 1).drop(RESAMPLING_KEYS, strict=False)
        blocks: list[Block] = [Text(f"Where {name} goes wrong. {self._pooling()}".strip())]
        if scope.inputs.task == "multiclass":
            results = evaluate(rows, ["precision", "recall", "f1"], per_class=True)
            results = self.data["classes"] = named(results)
            wide = results.pivot("metric", index=["class", "positives"], values="value")
            wide = wide.sort("f1", nulls_last=True, maintain_order=True).head(_MOST_CLASSES)
            if (classes := len(scope.inputs.classes)) > wide.height:
                self.left_out.append(f"Classes: the {wide.height} weakest of {classes:,}.")
            header = ["Class, weakest first", "Rows", "Precision", "Recall", "F1"]
            cells = [
                [Cell(label), Cell(f"{count:,}"), *(Cell(number(v, 3)) for v in values)]
                for label, count, *values in wide.rows()
            ]
            blocks.append(Grid([Cell(text) for text in header], cells, first=12))
        if len(scope.inputs.classes) <= _MOST_CONFUSED:
            blocks.append(Figures([self.chart(charts.confusion, confusion(rows))]))
        else:
            self.left_out.append(f"The confusion matrix, past {_MOST_CONFUSED:,} classes.")
        return Section("classes", "Classes", blocks)

    def _residuals(self) -> Section:
        names = self.names[:_MOST_SCATTERS]
        self._datasets_left_out("Residuals", 1)
        if len(self.names) > len(names):
            self.left_out.append(f"Residuals: the first {counted(len(names), 'model')}.")
        rows = drawn_rows(self.scope, names, 1)
        size = _SQUARE if len(names) == 1 else {"width": 205, "height": 205}
        pair = [self.chart(draw, rows, **size) for draw in (charts.predicted, charts.residuals)]
        return Section("residuals", "Residuals", [Figures(pair)])

    def _over_time(self) -> Iterator[Section]:
        scope = self.scope
        if not scope.backtest:
            return
        rows = scope.scored(drawn_rows(scope, self.standings.scored))
        time = rows["forecast_time"]
        if not (time.dtype.is_numeric() or time.dtype in (pl.Date, pl.Datetime)):
            rows = rows.with_columns(pl.col("forecast_time").rank("dense"))
        if (periods := time.n_unique()) > _MOST_PERIODS:
            self.left_out.append(f"The metric over time: {periods:,} periods are too many to draw.")
            return
        results = evaluate(rows, self.standings.lead, by="forecast_time", threshold=scope.threshold)
        results = self.data["over_time"] = named(results)
        if results["value"].count():
            size = {} if scope.groups else {"width": 640}
            chart = self.chart(charts.over_time, results, period="forecast_time", **size)
            yield Section("time", "Over time", [Figures([chart])])

    def _learning(self) -> Iterator[Section]:
        scope, lead = self.scope, self.standings.lead
        rows, blocks, drawn = scope.every.rows, list[Block](), []
        size = {} if scope.groups else {"width": 400}
        if "train_size" in rows.columns and rows["train_size"].n_unique() > 1:
            sized = scope.rows_of(self.standings.scored, rows).drop_nulls("train_size")
            curve = learning_curve(sized, lead, threshold=scope.threshold)
            self.data["learning_curve"] = curve
            drawn.append(self.chart(charts.learning_curve, curve, **size))
            blocks.append(_curve_table(curve))
        varied = [p for p in param_columns(rows.columns) if rows[p].drop_nulls().n_unique() > 1]
        if len(varied) > _MOST_PARAMETERS:
            self.left_out.append(
                f"Validation curves: {_MOST_PARAMETERS} of {len(varied)} parameters."
            )
        if varied:
            valued = self.standings.leading.drop_nulls("value")["model"]
            tuned = scope.rows_of(valued, scope.full_size).drop("train_size", strict=False)
            curve = validation_curve(tuned, varied[0], lead, threshold=scope.threshold)
            self.data["validation_curve"] = curve
            for param in varied[:_MOST_PARAMETERS]:
                if (own := curve.drop_nulls(param)).height:
                    title = f"Validation curve of {param.removeprefix(PARAM_PREFIX)}"
                    drawn.append(
                        self.chart(charts.validation_curve, own, param=param, title=title, **size)
                    )
            blocks.append(_curve_table(curve))
        if drawn:
            text = (
                f"{metric_title(lead.name, direction=False)} as the mean ± the standard deviation "
                "over the folds. A wide gap between training and held-out rows is overfitting."
            )
            yield Section("learning", "Learning", [Text(text), Figures(drawn), *blocks])


def _curve_table(curve: pl.DataFrame) -> Grid:
    """A column for each split."""
    by_split = curve.with_columns(metric=pl.col("split").cast(pl.String) + " rows").drop("split")
    grid = by_metric(by_split.head(1_000), "mean")
    return Grid(grid.header, grid.rows, grid.labels, first=8)
