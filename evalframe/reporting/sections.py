"""The sections that are mostly tables: findings, the leaderboard, comparisons and groups."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from evalframe import charts
from evalframe.charts.words import as_text, counted, metric_title
from evalframe.frame.columns import candidate_columns, candidate_name
from evalframe.metrics.declaration import Metric
from evalframe.reporting.answer import metric_words
from evalframe.reporting.blocks import (
    Block,
    Cell,
    Figures,
    Findings,
    Footnotes,
    Grid,
    Section,
    Text,
)
from evalframe.reporting.figures import Illustrator
from evalframe.reporting.leaderboard import MEAN, POOLED, with_baseline
from evalframe.reporting.numerals import UNDEFINED, decimals_for, number, p_value, span
from evalframe.reporting.pairs import MOST_COMPARED, turned
from evalframe.reporting.scope import LEVEL, in_order
from evalframe.reporting.slices import MOST_TESTED, Slice, Slices
from evalframe.reporting.table import best_of_groups, column_decimals, heading

_MOST_ROWS = 300
_FIRST_ROWS = 15
_MOST_FINDINGS = 60
_SLICE_COLUMNS = 5
_ARROWS = {"higher": " ↑", "lower": " ↓"}
_VERDICTS = {"better": "good", "worse": "bad", "inconclusive": "muted"}


class Tabulator(Illustrator):
    """Makes the sections with tables."""

    def model(self, name: str) -> Cell:
        """A candidate's name, with its colour."""
        colour = charts.colours(self.names, self.names).get(name, "")
        return Cell(name, "baseline" * (name == self.scope.baseline), colour=colour)

    def findings(self, findings: pl.DataFrame) -> Section:
        """The findings of `diagnose`, each with whom and what it is about."""
        if findings.height > _MOST_FINDINGS:
            self.left_out.append(f"Findings: the {_MOST_FINDINGS} gravest of {findings.height:,}.")
        top = findings.head(_MOST_FINDINGS)
        about = top.columns[: top.columns.index("code")]
        own = candidate_columns(about)
        groups = [key for key in about if key not in (*own, "train_size")]
        parts = [pl.lit(f"{key}: ") + as_text(key, top.schema[key]) for key in groups]
        subject = pl.concat_str(candidate_name(own), *parts, separator=", ", ignore_nulls=True)
        entries = top.select(
            "code",
            "severity",
            "remedy",
            subject=subject,
            evidence=pl.col("message").str.strip_suffix(pl.col("remedy")).str.strip_chars(),
        ).to_dicts()
        clean = (
            "The checks for leakage, overfitting, miscalibration and other faults found nothing."
        )
        return Section("findings", "Findings", [Findings(entries, 4) if entries else Text(clean)])

    def leaderboard(self) -> Section:
        """Every metric of every candidate, with the trivial baselines underneath."""
        scope, standings = self.scope, self.standings
        blocks: list[Block] = []
        if standings.ranks is not None:
            blocks += self._ranks(standings.ranks)
        blocks += [Text(self._reading()), self._board()]
        if not scope.groups and len(scope.names) == 1 and standings.scored:
            folds = standings.folds.filter(pl.col("metric") == standings.lead.name)
            if folds.height > 1:
                blocks.append(Figures([self.chart(charts.spread, folds, height=60)]))
        return Section("leaderboard", "Leaderboard", blocks)

    def _reading(self) -> str:
        scope = self.scope
        bases = set(self.standings.board.filter(~pl.col("trivial"))["basis"])
        basis = "is from one set of rows"
        if MEAN in bases:
            basis = "is the mean over the folds" + " unless a note says otherwise" * (
                len(bases) > 1
            )
        elif POOLED in bases:
            basis = "pools all rows"
        text = f"Each value {basis}, with its {LEVEL:.0%} confidence interval. "
        if scope.held.sampled:
            text += "The models' values are exact; the intervals are a sample's, and so wider. "
        if len(scope.names) > 1:
            text += "The best in each column is bold. "
        return text + "Trivial baselines ignore their input."

    def _board(self) -> Grid:
        scope, standings, notes = self.scope, self.standings, Footnotes()
        metrics = sorted(scope.metrics, key=lambda metric: metric is not standings.lead)
        board = standings.board.sort(*scope.groups, "trivial", maintain_order=True)
        lines = board.select(*scope.groups, "model", "trivial").unique(maintain_order=True)
        if not scope.groups:  # the baselines stay in view, however many candidates there are
            names = with_baseline(standings.order, _FIRST_ROWS - 3, scope.baseline)
            lines = lines.sort(
                ~pl.col("model").is_in(names) & ~pl.col("trivial"), maintain_order=True
            )
        if lines.height > _MOST_ROWS:
            self.left_out.append(
                f"Leaderboard: {_MOST_ROWS} of {lines.height:,} rows. JSON has all."
            )
        cells: dict[tuple[object, ...], dict[str, Any]] = {}
        for metric in metrics:
            records = board.filter(pl.col("metric") == metric.name).to_dicts()
            real = [r | {"__group": r.get("dataset")} for r in records if not r["trivial"]]
            best = best_of_groups(real, metric, "value") if len(scope.names) > 1 else []
            bold = {(r["__group"], r["model"]) for r, b in zip(real, best, strict=False) if b}
            decimals = column_decimals(real)
            for r in records:
                strong = (r.get("dataset"), r["model"]) in bold
                cells[r.get("dataset"), r["model"], metric.name] = r | {
                    "decimals": decimals,
                    "strong": strong,
                }
        rows = []
        for line in lines.head(_MOST_ROWS).to_dicts():
            name = (
                Cell(line["model"], tone="muted") if line["trivial"] else self.model(line["model"])
            )
            values = (cells[line.get("dataset"), line["model"], m.name] for m in metrics)
            labels = [Cell(str(line[key])) for key in scope.groups]
            rows.append([*labels, name, *(_estimate(value, notes) for value in values)])
        header = [*(Cell(heading(key)) for key in [*scope.groups, "model"]), *map(_title, metrics)]
        first = lines["trivial"].arg_true()[-1] + 1 if not scope.groups else 2 * _FIRST_ROWS
        return Grid(header, rows, 1 + len(scope.groups), first, notes.texts)

    def _ranks(self, ranks: pl.DataFrame) -> Iterator[Block]:
        if ranks.height < 2:
            return
        metric, sets = (
            metric_words(self.standings.lead.name),
            counted(ranks["datasets"][0], "data set"),
        )
        yield Text(f"The models are ranked by {metric} on each of {sets}, and 1 is best.")
        rows = [
            [self.model(name), Cell(number(mean, 2))]
            for name, mean in ranks.select("model", "mean_rank").head(_MOST_ROWS).rows()
        ]
        yield Grid([Cell("Model"), Cell("Mean rank ↓")], rows, first=_FIRST_ROWS)
        yield Figures([self.chart(charts.rank, ranks)])

    def comparisons(self, pairs: pl.DataFrame) -> Iterator[Section]:
        """All pairs of a few candidates; of many, those with the leader or the baseline."""
        scope, standings, notes = self.scope, self.standings, Footnotes()
        if pairs.is_empty():
            return
        if len(standings.ranked) > MOST_COMPARED:
            self.left_out.append(
                f"Comparisons and groups: the best {MOST_COMPARED} of {len(standings.ranked):,} models."
            )
        key = [name for name in (standings.ranked[0], scope.baseline) if name is not None]
        shown = pairs
        if pairs.height > _FIRST_ROWS:
            shown = pairs.filter(pl.col("model").is_in(key) | pl.col("baseline").is_in(key))
        if shown.height < pairs.height:
            whom = "the leader" + " or the baseline" * (scope.baseline is not None)
            self.left_out.append(
                f"Comparisons: the {shown.height} of {pairs.height:,} pairs with {whom}. JSON has all."
            )
        records = shown.to_dicts()
        decimals = column_decimals(records, "difference")
        by_rank = standings.ranks is not None
        rows = [
            [
                self.model(pair["model"]),
                self.model(pair["baseline"]),
                Cell(
                    pair["verdict"], tone=_VERDICTS[pair["verdict"]], notes=notes.mark(pair["note"])
                ),
                Cell(
                    number(pair["difference"], decimals, signed=True),
                    span(pair["lower"], pair["upper"], decimals),
                ),
                *[Cell(p_value(pair["p_adjusted"]))] * (not by_rank),
            ]
            for pair in records
        ]
        header = ["Model", "Against", "Verdict", "Difference", *["Adjusted p"] * (not by_rank)]
        text = (
            f"The difference in {metric_words(standings.lead.name)} on the same rows, with its "
            f"{LEVEL:.0%} interval. Verdicts and p-values allow for all pairs; intervals do not. "
        )
        if by_rank:
            text = "The difference in mean rank ± the critical difference, which allows for all pairs. "
        blocks: list[Block] = [
            Text(text + "Inconclusive does not mean equal."),
            Grid([Cell(name) for name in header], rows, 3, _FIRST_ROWS, notes.texts),
        ]
        if not by_rank:
            blocks.insert(0, Figures(self._forests(pairs)))
        yield Section("comparisons", "Comparisons", blocks)

    def _forests(self, pairs: pl.DataFrame) -> list[Any]:
        standings = self.standings
        names = with_baseline(standings.ranked, len(self.names), self.scope.baseline)
        leading = standings.leading.filter(pl.col("model").is_in(names)).drop("basis", "trivial")
        reference = self.scope.baseline or standings.ranked[0]
        against = pl.concat(
            [
                pairs.filter(pl.col("baseline") == reference),
                turned(pairs.filter(pl.col("model") == reference)),
            ]
        ).filter(pl.col("model").is_in(names))
        size = {"width": 320, "height": 40 * len(names)}
        drawn = [self.chart(charts.intervals, leading, **size)]
        if against.height:
            against = against.sort(in_order("model", names))
            drawn.append(self.chart(charts.compare, against, **size))
        return drawn

    def groups(self, slices: Slices) -> Iterator[Section]:
        """Each group with its size, the leading metric of the best models, and its winner."""
        standings = self.standings
        if not slices.listed:
            return
        if slices.total > len(slices.listed):
            self.left_out.append(f"Groups: {len(slices.listed):,} of {slices.total:,}.")
        names = with_baseline(standings.scored, _SLICE_COLUMNS, self.scope.baseline)
        rivals = len(standings.ranked) > 1
        decimals = decimals_for(s.values.get(names[0]) for s in slices.listed)
        rows = [
            [
                *(Cell("missing" if text is None else text) for text in s.group.values()),
                *[_winner(s)] * rivals,
                Cell(f"{s.rows:,}"),
                *(Cell(number(s.values.get(n), decimals), strong=n == s.winner) for n in names),
            ]
            for s in slices.listed
        ]
        labels = [*map(heading, slices.listed[0].group), *["Best model"] * rivals]
        size = "Sampled rows" if self.scope.held.sampled else "Rows"
        header = [*map(Cell, [*labels, size]), *map(self.model, names)]
        text = f"{metric_title(standings.lead.name)} in each of {counted(slices.total, 'group')}"
        text += ", with the folds pooled." if MEAN in set(standings.leading["basis"]) else "."
        if rivals:
            text += f" {self._changes(slices)}"
        if any(s.values.get(names[0]) is None for s in slices.listed):
            text += f" A dash stands where the metric is undefined ({standings.lead.undefined})."
        grid = Grid(header, rows, len(labels), _FIRST_ROWS)
        yield Section("groups", "Groups", [Text(text), grid])

    def _changes(self, slices: Slices) -> str:
        leader = self.standings.ranked[0]
        if not slices.changed:
            return f"No model beats {leader} in any of them."
        tested = sum(s.p_adjusted is not None for s in slices.listed)
        clear = sum(s.verdict == "better" for s in slices.listed)
        text = f"The winner changes from {leader} in {slices.changed:,}, listed first"
        if slices.changed > MOST_TESTED:
            self.left_out.append(f"Changes of winner: only the {MOST_TESTED} largest are tested.")
        if not tested:
            return f"{text}; that could not be tested."
        among = f" of the {tested} tested" * (tested < slices.changed)
        return (
            f"{text}. Allowing for every group and rival looked at, that is more than noise in "
            f"{clear or 'none'}{among}."
        )


def _title(metric: Metric) -> Cell:
    return Cell(metric_title(metric.name, direction=False) + _ARROWS.get(str(metric.direction), ""))


def _estimate(record: dict[str, Any], notes: Footnotes) -> Cell:
    decimals, trivial = record["decimals"], record["trivial"]
    return Cell(
        number(record["value"], decimals),
        span(record["lower"], record["upper"], decimals),
        record["strong"],
        notes.mark(record["note"]),
        tone="muted" * trivial,
    )


def _winner(group: Slice) -> Cell:
    if not group.changed:
        return Cell(group.winner or UNDEFINED, tone="muted")
    test = "not tested" if group.p_adjusted is None else p_value(group.p_adjusted, named=True)
    return Cell(str(group.winner), test, tone="bad" * (group.verdict == "better"))
