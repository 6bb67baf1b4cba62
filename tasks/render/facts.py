"""Small look-ups in a run that tables, sentences and plots share."""

from typing import Any

import numpy as np
import polars as pl

from foldwise.schemas.arrays import Floats
from foldwise.schemas.result import Run
from foldwise.tasks.render.plots.labels import text_width
from foldwise.tasks.render.text import Digits
from foldwise.tasks.stats.metrics import METRICS


def metric_rows(run: Run, metric: str | None = None) -> dict[str, dict[str, Any]]:
    """Each model's report row for one metric, by default the one that ranks, best model first."""
    rows = run.report.filter(pl.col("metric") == (metric or run.info.metrics[0]))
    return {row["model"]: row for row in rows.iter_rows(named=True)}


def finished(run: Run) -> list[str]:
    """The models that did not fail, best first."""
    return [model for model, row in metric_rows(run).items() if row["verdict"] != "failed"]


def leader(run: Run) -> str:
    return run.info.conclusion.leader or finished(run)[0]


def metric_label(run: Run, metric: str | None = None) -> str:
    name = metric or run.info.metrics[0]
    return "macro " * is_macro(run, name) + METRICS[name].label


def is_macro(run: Run, metric: str) -> bool:
    averaged = ("precision", "recall", "specificity", "f1", "f2", "roc_auc", "average_precision")
    return len(run.info.classes) > 2 and metric in averaged


def direction(metric: str) -> str:
    return "higher is better" if METRICS[metric].higher_is_better else "lower is better"


def digits(report: pl.DataFrame, metric: str) -> Digits:
    values = report.filter(pl.col("metric") == metric)["estimate"]
    return Digits.for_shares(values) if METRICS[metric].higher_is_better else Digits.for_amounts(values)


def confusion_matrix(run: Run, model: str) -> Floats:
    """Truth × prediction, in the order of the run's classes."""
    place = {label: i for i, label in enumerate(run.info.classes)}
    matrix = np.zeros((len(place), len(place)))
    cells = run.confusion.filter(pl.col("model") == model).select("truth", "prediction", "count")
    for truth, prediction, rows in cells.iter_rows():
        matrix[place[truth], place[prediction]] = rows
    return matrix


def findings(run: Run, severity: str) -> list[str]:
    return run.findings.filter(pl.col("code") != "model_warning", severity=severity)["message"].to_list()


def in_rank_order(run: Run, frame: pl.DataFrame) -> pl.DataFrame:
    return frame.sort(pl.col("model").cast(pl.Enum(list(metric_rows(run)))), maintain_order=True)


def against_leader(run: Run) -> pl.DataFrame:
    """Every test of each `model` against the leader on the ranking metric, as the model minus the leader."""
    tests, best = run.comparisons.filter(pl.col("metric") == run.info.metrics[0]), leader(run)
    as_stored = tests.filter(pl.col("model_b") == best).with_columns(model="model_a")
    turned = tests.filter(pl.col("model_a") == best).with_columns(
        model="model_b",
        difference=-pl.col("difference"),
        ci_low=-pl.col("ci_high"),
        ci_high=-pl.col("ci_low"),
    )
    kept = ["test", "difference", "ci_low", "ci_high", "p_value", "p_adjusted", "p_equivalent", "decides"]
    return in_rank_order(run, pl.concat([as_stored, turned]).select("model", *kept))


def class_codes(run: Run) -> list[str]:
    """Short stand-ins for the classes: the labels if they are short, or else letters, unlike any number."""
    labels = list(run.info.classes)
    if max(map(text_width, labels)) <= 24:
        return labels
    return [chr(ord("A") + at % 26) * (1 + at // 26) for at in range(len(labels))]


def run_ids(run: Run) -> list[str]:
    """This run and the comparable ones before it, oldest first."""
    return run.history["run_id"].unique(maintain_order=True).to_list()


def main_estimate(run: Run) -> str:
    return "holdout" if run.info.design.method == "holdout" else "cross-validation"


def is_tuned_threshold(run: Run) -> pl.Expr:
    """Of a row of `tuning`. A user's own estimator may have any parameter of that name."""
    models = [name for name, model in run.spec.models.items() if model.threshold == "tune"]
    return (pl.col("parameter") == "threshold") & pl.col("model").is_in(models)
