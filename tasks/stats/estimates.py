"""Each model's estimate of each metric, with its interval and the bootstrap's second opinion."""

from collections.abc import Sequence
from dataclasses import replace
from math import isnan, nan
from typing import Any

import numpy as np

from foldwise.schemas.arrays import Floats
from foldwise.schemas.fitted import FittedModel
from foldwise.schemas.spec import BASELINE
from foldwise.tasks.stats.bootstrap import boot632, boot632plus, no_information
from foldwise.tasks.stats.evidence import Evidence
from foldwise.tasks.stats.intervals import interval, row_floor
from foldwise.tasks.stats.metrics import METRICS, Sample, mean_of_defined, metrics_for
from foldwise.tasks.stats.samples import sample_of, score_parts

Row = dict[str, Any]
ONE_CLASS = "the test rows hold only one class"
WITHIN_PERIODS = (
    "Measured within each period, against that period's own mean, so shorter periods lower it. "
    "The column pooled in report.csv has it over all test rows."
)
UNDEFINED_WHEN = {
    "precision": "no row is predicted positive",
    "recall": "no test row is positive",
    "f1": "no test row is positive or predicted positive",
    "f2": "no test row is positive or predicted positive",
    "mcc": "the predictions or the test rows hold only one class",
    "r2": "the test rows all have the same target",
    **dict.fromkeys(["balanced_accuracy", "specificity", "roc_auc", "average_precision"], ONE_CLASS),
}


def estimate_rows(evidence: Evidence, model: FittedModel) -> list[Row]:
    names = metrics_for(evidence.target)
    if model.cv is None:
        return [{"model": model.name, "metric": name, "note": model.error} for name in names]
    rows = cross_validated(evidence, model.name, names)
    if model.apparent is not None:
        all_rows = sample_of(model.apparent.predicted, evidence.y, evidence.target)
        for row in rows:
            row |= _bootstrapped(evidence, all_rows, row)
    return rows


def cross_validated(evidence: Evidence, model: str, names: Sequence[str]) -> list[Row]:
    predicted, y, target = evidence.predictions[model], evidence.y, evidence.target
    by_repeat = score_parts(predicted, predicted.fold // evidence.design.folds, y, target, names)
    everything = sample_of(predicted, y, target)
    distinct_rows = int(np.count_nonzero(np.bincount(predicted.row)))
    rows = []
    for name, pooled in zip(names, mean_of_defined(by_repeat.T).tolist(), strict=True):
        folds = evidence.folds(model, name)
        estimate, note = _estimate(evidence, name, folds, pooled)
        note = _lacking(everything, name) or note
        if (
            model == BASELINE
            and evidence.design.method == "loocv"
            and METRICS[name].higher_is_better
            and not isnan(estimate)
        ):
            note = "Leaving a row out tilts the baseline away from it, which biases this score low."
        row = {"model": model, "metric": name, "estimate": estimate, "pooled": pooled, "note": note}
        if not isnan(estimate):
            floor = row_floor(everything, name, estimate, distinct_rows)
            row["ci_low"], row["ci_high"] = interval(evidence, model, name, estimate, floor)
            row["std"] = nan if evidence.design.method == "loocv" else _spread(folds)
        rows.append(row)
    return rows


def estimate_of_flagging_all(evidence: Evidence, name: str) -> float:
    """What calling every row positive scores on the same splits, by the same rule as a model."""
    any_model, y, target = next(iter(evidence.predictions.values())), evidence.y, evidence.target
    flagged = replace(any_model, prediction=np.full(len(any_model.row), target.positive))
    folds, repeats = (
        score_parts(flagged, part, y, target, [name])[0]
        for part in (flagged.fold, flagged.fold // evidence.design.folds)
    )
    return _estimate(evidence, name, folds, float(mean_of_defined(repeats)))[0]


def _estimate(evidence: Evidence, name: str, folds: Floats, pooled: float) -> tuple[float, str | None]:
    """The mean of the folds, unless it would mislead."""
    undefined, needs = int(np.isnan(folds).sum()), METRICS[name].needs
    reason = UNDEFINED_WHEN.get(name, "the predictions are not finite")
    if isnan(pooled):
        return nan, f"Undefined: {reason}."
    if evidence.design.method == "loocv":
        biased = ", which biases this score low" if needs == "scores" else ""
        return pooled, f"Pooled over all rows left out{biased}."
    if not undefined:
        mean = float(folds.mean())
        hides_a_trend = name == "r2" and evidence.design.method == "time" and pooled - mean > 0.1
        return mean, WITHIN_PERIODS if hides_a_trend else None
    where = f"Undefined in {undefined} of {len(folds)} splits, where {reason}"
    if evidence.design.folds > 1 and (needs == "counts" or undefined == len(folds)):
        return pooled, f"{where}; pooled over each repeat instead."
    return float(mean_of_defined(folds)), f"{where}; the mean of the others."


def _lacking(sample: Sample, name: str) -> str | None:
    if METRICS[name].needs == "probabilities" and not sample.probabilistic:
        return "Undefined: the model gives no probabilities."
    if METRICS[name].needs == "scores" and sample.scores is None:
        return "Undefined: the model gives only labels, no scores."
    return None


def _spread(values: Floats) -> float:
    defined = values[np.isfinite(values)]
    return float(defined.std(ddof=1)) if len(defined) > 1 else nan


def _bootstrapped(evidence: Evidence, all_rows: Sample, row: Row) -> Row:
    model, name = row["model"], row["metric"]
    metric, rounds = METRICS[name], evidence.scores[model, "bootstrap", name]
    apparent, oob = float(evidence.scores[model, "apparent", name][0]), float(mean_of_defined(rounds))
    added: Row = {"apparent": apparent, "oob": oob, "oob_std": _spread(rounds)}
    if not isnan(apparent + oob):
        to_loss = -metric.sign
        plus = to_loss * boot632plus(
            to_loss * apparent, to_loss * oob, to_loss * no_information(all_rows, name)
        )
        added["boot632"] = boot632(apparent, oob)
        added["boot632plus"] = float(np.clip(plus, *metric.bounds)) + 0.0  # never -0.0
    notes = [row["note"]]
    if not isnan(row["estimate"]):
        if undefined := int(np.isnan(rounds).sum()):
            notes.append(f"Undefined in {undefined} of {len(rounds)} bootstrap rounds, which are left out.")
        if isnan(apparent):
            notes.append("Undefined for the fit on all rows, so there is no .632 estimate.")
    return added | {"note": " ".join(filter(None, notes)) or None}
