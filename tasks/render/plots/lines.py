"""Plots of curves, in which a model keeps its colour from one plot to the next."""

from collections.abc import Iterator
from datetime import datetime
from math import ceil

import numpy as np
import polars as pl

from foldwise.schemas.result import Run
from foldwise.schemas.spec import BASELINE
from foldwise.tasks.render import facts
from foldwise.tasks.render.plots import canvas, views
from foldwise.tasks.render.plots.canvas import BLACK, BLUE, MUTED, PALETTE, VERMILION, Chart, Key, Shape


def _by_model(run: Run, frame: pl.DataFrame) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """Each model's name, colour and rows. Those beyond the palette borrow a colour that is free here."""
    owned = dict(zip([m for m in facts.finished(run) if m != BASELINE], PALETTE, strict=False))
    taken = {owned.get(model) for model in frame["model"].unique()}
    free = (colour for colour in PALETTE if colour not in taken)
    for rows in frame.partition_by("model"):
        model = rows["model"][0]
        yield model, canvas.GREY if model == BASELINE else owned.get(model) or next(free), rows


def _unit_square(run: Run, frame: pl.DataFrame, x_label: str, y_label: str, marker: str = "") -> Chart:
    chart, (_, x, y) = canvas.xy_chart(x_label, y_label), frame.columns[:3]
    for place, (model, colour, rows) in enumerate(_by_model(run, frame)):
        chart.draw(
            rows[x], rows[y], colour, "line", model, marker=marker, markersize=3.5, zorder=3 - place / 10
        )
    chart.axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return chart


def roc(run: Run, frame: pl.DataFrame) -> Chart:
    chart = _unit_square(run, frame, "false positive rate", "recall")
    chart.draw([0, 1], [0, 1], MUTED, "dashed", "chance")
    return chart


def precision_recall(run: Run, frame: pl.DataFrame) -> Chart:
    chart = _unit_square(run, frame, "recall", "precision")
    truth, positive = run.predictions["truth"], run.info.positive
    chart.rule(
        "chance", y=1 / truth.n_unique() if positive is None else (truth == positive).to_numpy().mean()
    )
    return chart


def calibration(run: Run, frame: pl.DataFrame) -> Chart:
    claim = "of the likeliest class" if run.info.positive is None else f'of "{run.info.positive}"'
    chart = _unit_square(run, frame, f"predicted probability {claim}", "how often it came true", marker="o")
    chart.draw([0, 1], [0, 1], MUTED, "dashed", "perfect")
    return chart


def threshold(run: Run, frame: pl.DataFrame) -> Chart:
    score = "probability" if frame["model"][0] in run.info.probabilistic else "score"
    chart = canvas.xy_chart(f"least {score} at which a row is flagged", "precision, recall and F1")
    chart.draw(frame["threshold"], frame["precision"], BLUE, "line", "precision")
    chart.draw(frame["threshold"], frame["recall"], VERMILION, "line", "recall")
    chart.draw(frame["threshold"], frame["f1"], BLACK, "dashed", "F1")
    chart.axes.set_ylim(-0.02, 1.02)
    return chart


def residuals(run: Run, frame: pl.DataFrame) -> Chart:
    chart = canvas.xy_chart(f"predicted {run.info.target}", "actual minus predicted")
    chart.draw(frame["predicted"], frame["mean"], BLUE, "line", "mean", marker="o", markersize=4)
    chart.axes.vlines(
        frame["predicted"], frame["p10"], frame["p90"], color=canvas.PALE, linewidth=7, zorder=1
    )
    chart.keys.append(Key("the middle 80% of rows", canvas.PALE, "square"))
    chart.rule(y=0)
    return chart


def residual_sizes(run: Run, frame: pl.DataFrame) -> Chart:
    chart = canvas.xy_chart("actual minus predicted", "% of predictions")
    chart.axes.stairs(100 * frame["share"], [*frame["from"], frame["to"][-1]], fill=True, color=canvas.SKY)
    chart.rule(x=0)
    return chart


def _pairs(run: Run, frame: pl.DataFrame, x_label: str, y_label: str, **styles: tuple[str, Shape]) -> Chart:
    """Two curves for each model: the colour tells the model, and the shape tells the column."""
    chart = canvas.xy_chart(x_label, y_label)
    for model, colour, rows in _by_model(run, frame):
        chart.keys.append(Key(model, colour, "square"))
        for column, (_, shape) in styles.items():
            lone = {"marker": "o"} if rows.height == 1 else {}  # boosting can stop after one round
            chart.draw(rows["step"], rows[column], colour, shape, None, markersize=4.5, **lone)
    chart.keys += [Key(label, MUTED, shape) for label, shape in styles.values()]
    chart.axes.update_datalim([(0, 0)])
    chart.whole_x()
    return chart


def ensemble(run: Run, frame: pl.DataFrame) -> Chart:
    return _pairs(
        run,
        frame,
        "members",
        "variance of the prediction",
        predicted_variance=("by the formula", "line"),
        observed_variance=("observed", "ring"),
    )


def _losses(run: Run, frame: pl.DataFrame, loss: str) -> Chart:
    return _pairs(
        run, frame, "round", loss, test_loss=("unseen rows", "line"), train_loss=("training rows", "dashed")
    )


def boosting(run: Run, frame: pl.DataFrame) -> Chart:
    return _losses(run, frame, "log loss" if run.info.classes else "MSE")


def adaboost(run: Run, frame: pl.DataFrame) -> Chart:
    return _losses(run, frame, "share labelled wrong")


def adaboost_weights(run: Run, frame: pl.DataFrame) -> Chart:
    return _pairs(
        run, frame, "round", "α and ε", alpha=("vote weight α", "line"), error=("weighted error ε", "dashed")
    )


def history(run: Run, frame: pl.DataFrame, metric: str) -> Chart:
    runs = facts.run_ids(run)[-views.HISTORY_RUNS :]
    chart = canvas.xy_chart("run (UTC)", f"{facts.metric_label(run, metric)} ({facts.direction(metric)})")
    models = list(_by_model(run, frame))
    step = min(0.16, 0.02 * len(runs))  # side by side, so that the intervals do not hide each other
    for place, (model, colour, rows) in enumerate(models):
        x = np.arange(len(runs)) + step * (place - (len(models) - 1) / 2)
        # A run without this model's score breaks its line.
        rows = pl.DataFrame({"run_id": runs}).join(rows, on="run_id", how="left", maintain_order="left")
        chart.axes.vlines(x, rows["ci_low"].to_numpy(), rows["ci_high"].to_numpy(), color=colour, alpha=0.45)
        chart.draw(x, rows["estimate"], colour, "line", model, marker="o", markersize=4, linewidth=1.2)
    ticks = range(len(runs) - 1, -1, -ceil(len(runs) / 4))
    chart.axes.set_xticks(ticks, _moments([runs[at] for at in ticks]))
    margin = 0.3 + len(runs) / 25
    chart.axes.set_xlim(-margin, len(runs) - 1 + margin)
    return chart


def _moments(run_ids: list[str]) -> list[str]:
    """Dates, or the time of day for runs of one day."""
    times = [datetime.strptime(run_id[:19], "%Y-%m-%dT%H-%M-%S") for run_id in run_ids]
    days = len({time.date() for time in times})
    shape = "%H:%M:%S" if days == 1 else "%Y-%m-%d" if days == len(times) else "%m-%d %H:%M"
    return [time.strftime(shape) for time in times]
