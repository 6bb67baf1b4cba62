"""Small look-ups in a run that tables, sentences and plots share."""

from typing import Any

import numpy as np
import polars as pl

from foldwise.schemas.arrays import Floats
from foldwise.schemas.result import Batch, Run
from foldwise.tasks.render.text import Digits
from foldwise.tasks.stats.metrics import METRICS

BASELINE = "baseline"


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


def level(result: Run | Batch) -> str:
    return f"{100 * (1 - result.spec.compare.alpha):g}%"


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
    return run.findings.filter(pl.col("severity") == severity)["message"].to_list()
