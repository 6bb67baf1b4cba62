"""Explain the scores, from the fits that were made anyway: bias and variance, and the ensembles' curves."""

from collections.abc import Iterator

import numpy as np

from foldwise.schemas.dataset import Dataset
from foldwise.schemas.fitted import FittedModel
from foldwise.schemas.frames import DataFrame, Diagnostics, build
from foldwise.tasks.stats.decomposition import SquaredLoss, ZeroOneLoss
from foldwise.tasks.stats.ensembles import Members, Row, adaboost_rounds, loss_curves
from foldwise.tasks.tracking import task


@task("diagnose", after="models")
def diagnose_models(models: list[FittedModel], dataset: Dataset) -> DataFrame[Diagnostics]:
    rows = [
        {"model": model.name, "diagnostic": diagnostic, "quantity": quantity, "step": step, "value": value}
        for model in models
        for diagnostic, found in _diagnose(model, dataset)
        for quantity, step, value in found
    ]
    return build(Diagnostics, rows, dataset=dataset.name)


def _diagnose(model: FittedModel, dataset: Dataset) -> Iterator[tuple[str, list[Row]]]:
    if model.apparent is None:
        return
    y, classes = dataset.y, len(dataset.classes)
    # Two classes have one probability that matters. More are summed, as in the Brier score.
    columns = np.arange(classes) if dataset.positive is None else np.array([dataset.positive])
    squared, zero_one = SquaredLoss(len(y), max(len(columns), 1)), ZeroOneLoss(y, classes)
    members, curves = Members(), []
    for number, round_ in enumerate(model.rounds):
        oob, traces = round_.predicted, round_.traces
        if not classes:
            squared.add(oob.row, (oob.prediction - y[oob.row])[:, None])
        else:
            zero_one.add(oob.row, oob.prediction)
            if oob.scores is not None and model.apparent.predicted.probabilistic:
                squared.add(oob.row, oob.scores[:, columns] - (y[oob.row, None] == columns))
        if "members" in traces:
            members.add(number, traces["probe_rows"], traces["members"])
        if "steps" in traces:
            curves.append(traces)
    for diagnostic, loss in (("squared_loss", squared), ("zero_one_loss", zero_one)):
        yield diagnostic, [(quantity, None, value) for quantity, value in loss.terms().items()]
    yield "ensemble", list(members.rows())
    yield "boosting", list(loss_curves(curves))
    if traces := model.apparent.traces:
        yield "boosting", list(adaboost_rounds(traces["errors"], traces["weights"]))
