from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from foldwise.schemas.dataset import Dataset
from foldwise.schemas.fitted import FittedModel, Predicted, Round
from foldwise.schemas.spec import Spec
from foldwise.tasks.compare import compare_models
from foldwise.tasks.estimate import estimate_scores
from foldwise.tasks.fitting.splits import Layout, draw_splits
from foldwise.tasks.score import score_predictions


def predict(learner, splits, chosen, y, classes):
    """A learner maps training and test rows to values, labels, or probabilities of the classes."""
    tests = [splits.rows(split)[1] for split in chosen]
    output = np.concatenate([learner(*splits.rows(split)) for split in chosen])
    if classes == 2 and output.dtype.kind == "f" and output.ndim == 1:
        output = np.c_[1 - output, output]
    fold = np.repeat([split.fold for split in chosen], [len(test) for test in tests])
    if output.ndim == 2:
        return Predicted(fold, np.concatenate(tests), output.argmax(axis=1), output, True)
    return Predicted(fold, np.concatenate(tests), output, None, False)


def fit(name, learner, splits, y, classes, seconds):
    fits = pl.DataFrame({"model": [name], "scheme": ["cv"], "seconds": [seconds]})
    if learner is None:
        return FittedModel(name, fits, pl.DataFrame(), error="ValueError: broken")
    cv = [split for split in splits.all() if split.scheme == "cv"]
    others = [Round(predict(learner, splits, [split], y, classes), {}) for split in splits.all()[len(cv) :]]
    cv = predict(learner, splits, cv, y, classes)
    return FittedModel(name, fits, pl.DataFrame(), None, cv, others[0] if others else None, others[1:])


@pytest.fixture(scope="session")
def run():
    """Split, predict, score, estimate and compare. A learner of None is a model that failed."""

    def run(y, learners, metrics, *, method="stratified_kfold", folds=5, repeats=5, rounds=0, **options):
        groups, seconds = options.pop("groups", None), options.pop("seconds", {})
        costs, seed = options.pop("costs", None), options.pop("seed", 0)
        classes = int(y.max()) + 1 if y.dtype.kind == "i" else 0
        rows = np.arange(len(y))

        def baseline(train, test):
            if not classes:
                return np.full(len(test), y[train].mean())
            return np.tile(np.bincount(y[train], minlength=classes) / len(train), (len(test), 1))

        spec = Spec.model_validate(
            {
                "name": "t",
                "data": {"target": "y"},
                "score": {"metrics": metrics, "costs": costs},
                "compare": options,
            }
        )
        labels, positive = tuple("abcdefghij"[:classes]), 1 if classes == 2 else None
        dataset = Dataset(
            "t", spec.data, None, None, y, labels, positive, rows, groups, None, None, None, (), ""
        )
        layout = Layout(rows if groups is None else groups, y if classes else None)
        splits = draw_splits(
            layout, method, folds=folds, repeats=repeats, test_size=0.3, rounds=rounds, seed=seed
        )
        models = [
            fit(name, learner, splits, y, classes, seconds.get(name, 1.0))
            for name, learner in ({"baseline": baseline} | learners).items()
        ]
        context = models, dataset, splits.design, spec
        scores, confusion = score_predictions(*context)
        estimates = estimate_scores(scores, *context)
        comparisons, report, conclusion = compare_models(scores, estimates, *context)
        return SimpleNamespace(
            splits=splits,
            context=context,
            scores=scores,
            confusion=confusion,
            comparisons=comparisons,
            report=report,
            conclusion=conclusion,
            row=lambda model, metric: report.filter(model=model, metric=metric).row(0, named=True),
            verdicts=dict(report.select("model", "verdict").rows()),
        )

    return run
