"""Every plot of a run: its title, how to read it, the frame behind it, and how it is drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import polars as pl
from matplotlib.figure import Figure

from foldwise.schemas.errors import FoldwiseError, suggest
from foldwise.schemas.result import Run
from foldwise.tasks.render import facts
from foldwise.tasks.render.plots import canvas, curves, lines, rows, views
from foldwise.tasks.render.text import capital


@dataclass(frozen=True)
class Plot:
    """The title may name the frame's first {model}."""

    data: Callable[[Run], pl.DataFrame]
    draw: Callable[[Run, pl.DataFrame], canvas.Chart]
    title: str
    caption: str = ""

    def words(self, frame: pl.DataFrame) -> tuple[str, str]:
        return self.title.format(model=frame["model"][0]), self.caption

    def chart(self, run: Run, frame: pl.DataFrame) -> canvas.Chart:
        chart = self.draw(run, frame)
        if chart.axes.yaxis.get_visible():
            chart.fit_y_ticks()
        return chart


# fmt: off
PLOTS = {
    "scores": Plot(views.scores, rows.scores, "Scores, best first",
        "A bar is the 95% interval of the score. The baseline ignores the features, so a useful model "
        "stands well clear of it."),
    "differences": Plot(views.differences, rows.differences, "Distance from the leader",
        "A bar is the 95% interval of the difference. One that crosses the dashed line cannot be told "
        "from the leader. One that clears it may still be a contender, because the verdict allows for the "
        "number of comparisons."),
    "confusion": Plot(views.confusion, rows.confusion, "Confusion matrix of {model}"),
    "roc": Plot(curves.roc, lines.roc, "ROC curves",
        "Catching more rows costs more false alarms. The closer to the top left, the better."),
    "precision_recall": Plot(curves.precision_recall, lines.precision_recall, "Precision against recall",
        "Catching more rows makes the flags less often right. The closer to the top right, the better."),
    "threshold": Plot(curves.threshold, lines.threshold, "Moving the threshold of {model}",
        "A higher threshold flags fewer rows. One picked from this plot may do a little worse on new rows "
        "than it does here."),
    "calibration": Plot(curves.calibration, lines.calibration, "Can the probabilities be trusted?",
        "On the dashed line, a predicted 0.7 comes true 70% of the time. Below it, the prediction is too high."),
    "residuals": Plot(curves.residuals, lines.residuals, "Where {model} misses",
        "Rows are grouped by their prediction. Above the dashed line the model predicts too little, "
        "and below it too much."),
    "residual_sizes": Plot(curves.residual_sizes, lines.residual_sizes, "How far {model} misses",
        "Narrow and centred on 0 is best. The two outer bars include the largest 1% of the misses."),
    "estimators": Plot(views.estimators, rows.estimators, "Four estimates of each score",
        "Where the marks lie close together, the score does not depend on how it was measured."),
    "bias_variance": Plot(views.squared_loss, rows.squared_loss, "Bias against variance, by squared loss",
        "The two parts add up to the loss. The noise in the data cannot be told from bias, and is the "
        "same for every model."),
    "bias_variance_labels": Plot(views.zero_one_loss, rows.zero_one_loss,
        "Bias against variance, by wrong labels",
        "A thin bar is a negative net variance: varying helps on rows that the model usually gets wrong. "
        "With under 50 bootstrap rounds, some variance shows as bias."),
    "ensemble": Plot(views.ensemble, lines.ensemble, "Averaging more members",
        "Averaging k members leaves a variance of σ²/k + (k−1)/k·σ²ρ. Once the curve is flat, more "
        "members do not help."),
    "boosting": Plot(views.boosting, lines.boosting, "Boosting, round by round",
        "Where the loss on unseen rows turns up while the training loss still falls, more rounds do harm."),
    "adaboost": Plot(views.adaboost, lines.adaboost, "AdaBoost, round by round",
        "The error of the vote so far. It can keep falling on unseen rows after the training error is 0."),
    "adaboost_weights": Plot(views.adaboost_weights, lines.adaboost_weights, "AdaBoost's votes",
        "Each round adds a learner. The lower its error ε on the reweighted rows, the greater its vote α."),
    "time": Plot(views.seconds, rows.seconds, "Time to fit and predict",
        "The median over the splits, on one core."),
}
# fmt: on


def plots_of(run: Run) -> dict[str, Plot]:
    """The plots that the run may have. Those whose frame is empty do not apply to it."""
    return PLOTS | {
        f"history_{metric}": Plot(
            partial(views.history, metric=metric),
            partial(lines.history, metric=metric),
            f"{capital(facts.metric_label(run, metric))} over time",
        )
        for metric in run.info.metrics
    }


def available(run: Run) -> list[str]:
    return [name for name, plot in plots_of(run).items() if plot.data(run).height]


def plot_data(run: Run, name: str) -> pl.DataFrame:
    plot = plots_of(run).get(name)
    frame = plot.data(run) if plot else pl.DataFrame()
    if frame.is_empty():
        names = available(run)
        advice = f"It has {', '.join(names)}." if plot else suggest(name, names)
        raise FoldwiseError(f'This run has no plot "{name}". {advice}')
    return frame


def figure(run: Run, name: str) -> Figure:
    frame, plot = plot_data(run, name), plots_of(run)[name]
    with canvas.style():
        return canvas.stand_alone(plot.chart(run, frame), plot.words(frame)[0])
