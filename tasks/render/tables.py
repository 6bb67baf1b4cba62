"""The main tables, as text. The terminal, Markdown and HTML each lay them out in their own way."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from foldwise.schemas.result import Batch, Run
from foldwise.tasks.render import facts
from foldwise.tasks.render.text import MISSING, Digits, p_value
from foldwise.tasks.stats.metrics import METRICS


@dataclass(frozen=True)
class Column:
    header: str
    cells: Sequence[str]
    numeric: bool = True


Table = list[Column]  # the first column names the rows


def words_column(header: str, cells: Sequence[str]) -> Column:
    return Column(header, cells, numeric=False)


def rows_of(table: Table) -> list[tuple[str, ...]]:
    return list(zip(*(column.cells for column in table), strict=True))


def score_column(run: Run, metric: str, field: str = "estimate", header: str | None = None) -> Column:
    rows, show = facts.metric_rows(run, metric), facts.digits(run.report, metric)
    cells = [show(rows[model][field]) if model in rows else MISSING for model in facts.metric_rows(run)]
    return Column(header or facts.metric_label(run, metric), cells)


def ranking_table(run: Run) -> Table:
    """The models on the metric that ranks them."""
    metric, rows = run.info.metrics[0], facts.metric_rows(run)
    show = facts.digits(run.report, metric)
    scores = [show.interval(row["estimate"], row["ci_low"], row["ci_high"]) for row in rows.values()]
    has_intervals = any(row["ci_low"] is not None for row in rows.values())
    return [
        words_column("model", list(rows)),
        Column(facts.metric_label(run) + " (95% interval)" * has_intervals, scores),
        *[score_column(run, metric, "boot632plus", ".632+")] * bool(run.info.design.rounds),
        words_column("verdict", [row["verdict"] for row in rows.values()]),
    ]


def other_scores(run: Run) -> Table:
    return [score_column(run, metric) for metric in run.info.metrics[1:]]


def report_table(run: Run) -> Table:
    *ranking, verdict = ranking_table(run)
    return [*ranking, *other_scores(run), verdict]


def display_rows(run: Run) -> list[dict[str, str]]:
    """The report table as shown."""
    table = report_table(run)
    return [dict(zip((column.header for column in table), row, strict=True)) for row in rows_of(table)]


def frame_table(frame: pl.DataFrame) -> Table:
    return [
        Column(series.name, [_cell(value) for value in series.to_list()], series.dtype.is_numeric())
        for series in frame.iter_columns()
    ]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return MISSING if value != value else f"{value:,.0f}" if 1e4 <= abs(value) < 1e10 else f"{value:.4g}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return "" if value is None else str(value)


def ranked_metrics(batch: Batch) -> list[str]:
    return batch.ranks["metric"].unique(maintain_order=True).to_list()


def mean_ranks(batch: Batch, metric: str) -> pl.DataFrame:
    return batch.ranks.filter(pl.col("metric") == metric).sort("mean_rank", maintain_order=True)


def ranks_table(batch: Batch, metric: str) -> Table:
    ranks = mean_ranks(batch, metric)
    models = ranks["model"].to_list()
    tests = batch.comparisons.filter(pl.col("dataset") == "*", pl.col("metric") == metric)
    adjusted = {frozenset((a, b)): p for a, b, p in tests.select("model_a", "model_b", "p_adjusted").rows()}
    against_first = ["", *(p_value(adjusted.get(frozenset((models[0], other)))) for other in models[1:])]
    return [
        words_column("model", models),
        Column(f"mean rank by {METRICS[metric].label}", [Digits(2)(rank) for rank in ranks["mean_rank"]]),
        Column("adjusted p against the first", against_first),
    ]


def datasets_table(batch: Batch) -> Table:
    tables = batch.info.tables
    return [
        words_column("table", [table.name for table in tables]),
        Column("rows", [MISSING if table.rows is None else f"{table.rows:,}" for table in tables]),
        words_column("result", [table.verdict or "failed" for table in tables]),
    ]
