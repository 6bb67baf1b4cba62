"""Plots with one row for each model or class."""

import numpy as np
import polars as pl
from matplotlib.collections import PolyCollection

from foldwise.schemas.result import Run
from foldwise.schemas.spec import BASELINE
from foldwise.tasks.render import facts
from foldwise.tasks.render.plots import canvas
from foldwise.tasks.render.plots.canvas import BLACK, BLUE, GREEN, GREY, ORANGE, VERMILION, Chart, Key, Shape
from foldwise.tasks.render.text import count
from foldwise.tasks.stats.metrics import METRICS, ratio

VERDICTS: dict[str, tuple[str, Shape]] = {
    "winner": (GREEN, "diamond"),
    "contender": (BLUE, "dot"),
    "untested": (BLACK, "dot"),
    "beaten": (GREY, "square"),
}


def _intervals(frame: pl.DataFrame, middle: str, x_label: str) -> Chart:
    chart = canvas.row_chart(frame["model"].to_list(), x_label)
    for verdict, (colour, shape) in VERDICTS.items():
        rows = frame.with_row_index().filter(pl.col("verdict") == verdict)
        if rows.height:
            spans = rows.drop_nulls(["ci_low", "ci_high"])
            chart.axes.hlines(spans["index"], spans["ci_low"], spans["ci_high"], color=colour, linewidth=2)
            chart.draw(rows[middle], rows["index"], colour, shape, verdict, markersize=6.5, zorder=3)
    return chart


def _score_axis(run: Run) -> str:
    return f"{facts.metric_label(run)} ({facts.direction(run.info.metrics[0])})"


def scores(run: Run, frame: pl.DataFrame) -> Chart:
    chart = _intervals(frame, "estimate", _score_axis(run))
    for chance in frame.filter(pl.col("model") == BASELINE)["estimate"]:
        chart.rule("the baseline's score", x=chance)
    return chart


def differences(run: Run, frame: pl.DataFrame) -> Chart:
    worse = "left" if METRICS[run.info.metrics[0]].higher_is_better else "right"
    chart = _intervals(
        frame, "difference", f"{facts.metric_label(run)} minus the leader's ({worse} is worse)"
    )
    chart.rule(f"the leader, {facts.leader(run)}", x=0)
    if band := run.spec.compare.negligible:
        chart.axes.axvspan(-band, band, color=canvas.PALE, linewidth=0, zorder=0)
        chart.keys.append(Key(f"negligible (±{band:g})", canvas.PALE, "square"))
    return chart


def estimators(run: Run, frame: pl.DataFrame) -> Chart:
    chart, rows = canvas.row_chart(frame["model"].to_list(), _score_axis(run)), np.arange(frame.height)
    values = frame.drop("model")
    chart.axes.hlines(rows, values.min_horizontal(), values.max_horizontal(), color=canvas.GRID, linewidth=9)
    # Each a little off the row, so that equal values do not hide each other.
    chart.draw(frame["estimate"], rows - 0.15, BLACK, "dot", facts.main_estimate(run))
    chart.draw(frame["oob"], rows - 0.05, BLUE, "ring", "out-of-bag")
    chart.draw(frame["boot632"], rows + 0.05, VERMILION, "square", ".632", markersize=5)
    chart.draw(frame["boot632plus"], rows + 0.15, GREEN, "diamond", ".632+")
    return chart


def _bars(chart: Chart, starts: pl.Series, ends: pl.Series, colour: str, half: float = 0.3) -> None:
    boxes = [
        [(start, row - half), (end, row - half), (end, row + half), (start, row + half)]
        for row, (start, end) in enumerate(zip(starts, ends, strict=True))
    ]
    bars = PolyCollection(boxes, facecolor=colour, linewidth=0)
    bars.sticky_edges.x.append(0)
    chart.axes.add_collection(bars)


def _bias_and_variance(frame: pl.DataFrame, x_label: str, bias_label: str, variance_label: str) -> Chart:
    """A negative variance is drawn back over the bias, and thinner, so each bar still ends at the loss."""
    # The baseline would set the scale.
    frame = frame.filter(pl.col("model") != BASELINE) if frame.height > 1 else frame
    chart, (_, loss, bias, _) = canvas.row_chart(frame["model"].to_list(), x_label), frame.get_columns()
    _bars(chart, bias * 0, bias, BLUE)
    _bars(chart, bias, loss.zip_with(loss > bias, bias), ORANGE)
    _bars(chart, loss.zip_with(loss < bias, bias), bias, ORANGE, half=0.12)
    chart.keys += [Key(bias_label, BLUE, "square"), Key(variance_label, ORANGE, "square")]
    return chart


def squared_loss(run: Run, frame: pl.DataFrame) -> Chart:
    loss = "squared loss" + " of the probabilities" * bool(run.info.classes)
    return _bias_and_variance(frame, f"{loss} (lower is better)", "bias² + noise", "variance")


def zero_one_loss(run: Run, frame: pl.DataFrame) -> Chart:
    return _bias_and_variance(frame, "share labelled wrong (lower is better)", "bias", "net variance")


def seconds(run: Run, frame: pl.DataFrame) -> Chart:
    chart, times = canvas.row_chart(frame["model"].to_list(), "seconds for one fit"), frame["seconds"]
    _bars(chart, times * 0, times, canvas.SKY)
    longest = times.to_numpy().max() or 1
    chart.axes.set_xlim(0, 1.3 * longest)
    for row, time in enumerate(times):
        label = "<0.001" if time < 0.001 else f"{time:.2g}" if time < 10 else f"{time:,.0f}"
        chart.axes.text(time + longest / 50, row, label, va="center", fontsize=11, color=canvas.MUTED)
    return chart


def confusion(run: Run, frame: pl.DataFrame) -> Chart:
    matrix, size = facts.confusion_matrix(run, frame["model"][0]), len(run.info.classes)
    codes = facts.class_codes(run)
    names = [
        label + f" ({code})" * (code != label) for label, code in zip(run.info.classes, codes, strict=True)
    ]
    chart = canvas.row_chart(names, "predicted class; each row is an actual class")
    shares, places = np.nan_to_num(ratio(matrix, matrix.sum(axis=1, keepdims=True))), np.arange(size)
    chart.axes.xaxis.grid(False)
    chart.axes.pcolormesh(places, places, shares, cmap="Blues", vmin=0, vmax=1)
    chart.axes.set_xticks(places, codes, fontsize=min(11, 160 / size))
    if size <= 6:
        for (row, column), rows in np.ndenumerate(matrix):
            ink = "white" if shares[row, column] > 0.55 else BLACK
            chart.axes.text(column, row, count(rows), ha="center", va="center", color=ink, fontsize=11)
    return chart


def tied_groups(ranks: list[float], distance: float) -> list[tuple[int, int]]:
    """The first and last position of each longest run of sorted ranks that lie within the distance."""
    last = [sum(other - rank < distance for other in ranks) - 1 for rank in ranks]
    return [(at, end) for at, end in enumerate(last) if end > at and (at == 0 or end > last[at - 1])]


def critical_difference(frame: pl.DataFrame, alpha: float) -> Chart:
    """Demšar's diagram (2006), with all the names on one side so that it fits a phone."""
    ranks, distance, p = frame["mean_rank"].to_list(), frame["critical_difference"][0], frame["p_value"][0]
    # Nemenyi's test may separate models only after Friedman's has found a difference.
    groups = tied_groups(ranks, distance if p <= alpha else np.inf)
    spare = 1 + 0.4 * len(groups)
    chart = canvas.row_chart(frame["model"].to_list(), "mean rank (1 is best)", spare_rows=spare)
    right = max(len(ranks), 1 + distance)
    left = 1 - (right - 1) / 25
    for row, rank in enumerate(ranks):
        chart.draw([left, rank, rank], [row, row, 0.3 - spare], GREY, "line", linewidth=0.8)
    chart.axes.xaxis.grid(False)
    chart.draw(ranks, range(len(ranks)), BLUE, "dot", "mean rank")
    for at, (first, last) in enumerate(groups):
        y, label = 0.7 - spare + 0.4 * at, None if at else "within the critical difference"
        chart.draw([ranks[first], ranks[last]], [y, y], BLACK, "line", label, linewidth=3.5)
    label = f"critical difference ({distance:.2f})"
    chart.draw([1, 1 + distance], [-0.15 - spare] * 2, VERMILION, "line", label, marker="|")
    chart.axes.set_xlim(left, right + 1 - left)
    chart.whole_x()
    return chart
