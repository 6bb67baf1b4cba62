"""Turn one model's finished jobs into the frames and arrays that the later stages read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from foldwise.schemas.dataset import Dataset
from foldwise.schemas.design import Design
from foldwise.schemas.fitted import FittedModel, Predicted, Round
from foldwise.schemas.frames import DataFrame, Fits, Predictions, RegressionPredictions, Tuning, build
from foldwise.tasks.fitting.jobs import ModelJobs
from foldwise.tasks.fitting.outcome import Outcome, join
from foldwise.tasks.fitting.splits import Split, Splits


def _round(outcome: Outcome) -> Round:
    fold, row, prediction = (outcome.arrays[name] for name in ("fold", "row", "prediction"))
    return Round(
        Predicted(fold, row, prediction, outcome.arrays.get("scores"), outcome.probabilistic), outcome.traces
    )


@dataclass(frozen=True, eq=False)
class _Rounds:
    jobs: ModelJobs

    def __iter__(self) -> Iterator[Round]:
        return map(_round, self.jobs.outcomes("bootstrap"))


def _place(split: Split, design: Design) -> dict[str, Any]:
    return split._asdict() | {"repeat": split.fold // design.folds if split.scheme == "cv" else 0}


def fitted_model(name: str, jobs: ModelJobs, dataset: Dataset, design: Design) -> FittedModel:
    fits: list[dict[str, Any]] = [
        _place(split, design) | facts | {"cached": finished.cached}
        for i, finished in sorted(jobs.finished.items())
        for split, facts in zip(jobs.jobs[i].splits, finished.fits, strict=True)
    ]
    chosen = [
        fit | {"parameter": key, "value": value} for fit in fits for key, value in fit["chosen"].items()
    ]
    return FittedModel(
        name,
        build(Fits, fits, dataset=dataset.name, model=name),
        build(Tuning, chosen, dataset=dataset.name, model=name),
        cv=_round(join(list(jobs.outcomes("cv")))).predicted,
        apparent=next(map(_round, jobs.outcomes("apparent")), None),
        rounds=_Rounds(jobs),
        warnings=tuple(
            sorted({warning for finished in jobs.finished.values() for warning in finished.warnings})
        ),
    )


def failed_model(name: str, jobs: ModelJobs, dataset: Dataset, splits: Splits) -> FittedModel:
    """It has one row in `fits`: the first that failed."""
    first = min(jobs.errors)
    split, error = jobs.jobs[first].splits[0], str(jobs.errors[first])
    n_train, n_test = map(len, splits.rows(split))
    fit = _place(split, splits.design) | {
        "n_train": n_train,
        "n_test": n_test,
        "cached": False,
        "error": error,
    }
    return FittedModel(name, build(Fits, [fit], dataset=dataset.name, model=name), build(Tuning, []), error)


def predictions_frame(models: list[FittedModel], dataset: Dataset) -> DataFrame[Predictions]:
    """The cross-validated predictions, in the user's own labels and row numbers."""
    labels = pl.Series(dataset.classes, dtype=pl.String)
    parts = []
    for model in models:
        if (cv := model.cv) is None:
            continue
        values = {"truth": dataset.y[cv.row], "prediction": cv.prediction}
        part = pl.DataFrame(
            {"fold": cv.fold, "row": dataset.rows[cv.row]}
            | {name: labels.gather(array) if dataset.classes else array for name, array in values.items()}
        )
        scores = pl.lit(None) if cv.scores is None else pl.Series(np.asarray(cv.scores)).arr.to_list()
        parts.append(part.with_columns(model=pl.lit(model.name), class_scores=scores))
    frame = Predictions if dataset.classes else RegressionPredictions
    return build(frame, pl.concat(parts, how="vertical_relaxed"), dataset=dataset.name, scheme="cv")
