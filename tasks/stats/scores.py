"""From predictions to the long frames of scores and confusion counts, and back to arrays."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from foldwise.schemas.arrays import Array, Floats
from foldwise.schemas.dataset import Dataset
from foldwise.schemas.design import Design
from foldwise.schemas.fitted import FittedModel, Predicted
from foldwise.schemas.frames import Confusion, DataFrame, Scores, build
from foldwise.tasks.stats.metrics import Target
from foldwise.tasks.stats.samples import CELLS, sample_of, score_parts

SplitScores = dict[tuple[str, str, str], Floats]  # by model, scheme and metric, in the order of the folds


def score_frame(
    models: Sequence[FittedModel], dataset: Dataset, design: Design, target: Target, names: Sequence[str]
) -> DataFrame[Scores]:
    parts = [
        _score_folds(predicted, dataset.y, target, names).with_columns(
            model=pl.lit(model.name),
            scheme=pl.lit(scheme),
            repeat=pl.col("fold") // design.folds * int(scheme == "cv"),
        )
        for model in models
        for scheme, predicted in _predictions(model)
    ]
    return build(Scores, pl.concat(parts), dataset=dataset.name)


def _predictions(model: FittedModel) -> Iterator[tuple[str, Predicted]]:
    """Small bootstrap rounds come joined, to share a pass; large ones come one at a time."""
    if model.cv is None:
        return
    yield "cv", model.cv
    if model.apparent is not None:
        yield "apparent", model.apparent.predicted
    held: list[Predicted] = []
    for one in model.rounds:
        held.append(one.predicted)
        if len(held) * len(one.predicted.row) >= CELLS // 10:
            yield "bootstrap", _join(held)
            held = []
    if held:
        yield "bootstrap", _join(held)


def _join(rounds: list[Predicted]) -> Predicted:
    scores = [one.scores for one in rounds if one.scores is not None]
    return Predicted(
        np.concatenate([one.fold for one in rounds]),
        np.concatenate([one.row for one in rounds]),
        np.concatenate([one.prediction for one in rounds]),
        np.concatenate(scores) if len(scores) == len(rounds) else None,
        all(one.probabilistic for one in rounds),
    )


def _score_folds(predicted: Predicted, y: Array, target: Target, names: Sequence[str]) -> pl.DataFrame:
    first = int(predicted.fold[0])
    values = score_parts(predicted, predicted.fold - first, y, target, names)
    fold, metric = np.divmod(np.arange(values.size), len(names))
    return pl.DataFrame({"fold": fold + first, "metric": pl.Series(names)[metric], "value": values.T.ravel()})


def confusion_frame(
    models: Sequence[FittedModel], dataset: Dataset, design: Design, target: Target
) -> DataFrame[Confusion]:
    """Cross-validation's counts, as the mean over the repeats. Regression has none."""
    rows = [
        {"model": model.name, "truth": truth, "prediction": prediction, "count": count / design.repeats}
        for model in models
        if model.cv is not None and target.classes
        for truth, counts in zip(
            dataset.classes, sample_of(model.cv, dataset.y, target).counts[0], strict=True
        )
        for prediction, count in zip(dataset.classes, counts.tolist(), strict=True)
    ]
    return build(Confusion, rows, dataset=dataset.name)


def split_scores(scores: pl.DataFrame) -> SplitScores:
    """The frame as arrays, with NaN for an undefined score."""
    lists = scores.sort("fold").group_by("model", "scheme", "metric").agg("value")
    return {
        (model, scheme, metric): np.array(v, dtype=np.float64) for model, scheme, metric, v in lists.rows()
    }
