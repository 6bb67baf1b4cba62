"""A fitted estimator's predictions, in the dataset's own class positions."""

from typing import Any, NamedTuple

import numpy as np

from foldwise.schemas.arrays import Array, Floats, Ints
from foldwise.schemas.errors import ModelFailed
from foldwise.tasks.fitting.learner import Learner, class_positions
from foldwise.tasks.fitting.problem import Attempt
from foldwise.tasks.stats.metrics import normalised

_NEVER = float(np.finfo(np.float32).min)  # the decision value of a class that was not in the training set
_LARGEST_ERROR = 1e75  # the variance of squared errors needs its fourth power


class Output(NamedTuple):
    prediction: Array
    scores: Floats | None
    probabilistic: bool


def predict(attempt: Attempt, learner: Learner, rows: Ints) -> Output:
    problem, estimator, given = attempt.problem, learner.estimator, learner.inputs(rows)
    if not problem.classes:
        with attempt.timed():
            values = estimator.predict(given)
        values = _finite(values).reshape(len(rows))
        if np.abs(values - problem.y[rows]).max() > _LARGEST_ERROR:
            raise ModelFailed(f"a prediction is off by over {_LARGEST_ERROR:g}, which is too much to score.")
        return Output(values, None, False)

    columns, probabilistic = _class_columns(attempt, learner, given)
    scores = None
    if columns is not None:
        scores = np.full((len(rows), len(problem.classes)), 0.0 if probabilistic else _NEVER)
        scores[:, learner.known] = columns
    return Output(
        _labels(attempt, learner, given, columns, probabilistic).reshape(len(rows)), scores, probabilistic
    )


def _class_columns(attempt: Attempt, learner: Learner, given: Any) -> tuple[Floats | None, bool]:
    """A score for each known class, if the estimator gives any, and whether they are probabilities."""
    estimator, classes = learner.estimator, len(learner.known)
    probabilistic = hasattr(estimator, "predict_proba")
    method = getattr(estimator, "predict_proba" if probabilistic else "decision_function", None)
    if method is None:
        return None, False
    with attempt.timed():
        raw = method(given)
    raw = _finite(raw)
    raw = raw.ravel() if classes == 2 and raw.shape[1:] == (1,) else raw
    # With a raw or custom objective, a booster's `predict_proba` gives margins, and so does LightGBM's `predict`.
    probabilistic &= bool((np.abs(raw - 0.5) <= 0.5 + 1e-6).all())
    sums_to_one = raw.ndim == 2 and bool((np.abs(raw.sum(axis=1) - 1) <= 1e-3).all())
    if probabilistic and not sums_to_one:
        are_labels = np.isin(raw, (0, 1)).all()  # a pure leaf's probability equals its label
        probabilistic = bool(are_labels) or not np.array_equal(estimator.predict(given), raw)
    columns = np.column_stack([1 - raw if probabilistic else -raw, raw]) if raw.ndim == 1 else raw
    if columns.shape[1] != classes:
        raise ModelFailed(
            f"it gives {columns.shape[1]} scores for each row, but has learned {classes} classes."
        )
    if probabilistic and raw.ndim == 2 and not sums_to_one:
        columns = normalised(columns)
    return columns, probabilistic


def _labels(
    attempt: Attempt, learner: Learner, given: Any, columns: Floats | None, probabilistic: bool
) -> Ints:
    """Mostly the top score, which saves a second pass.

    Only the estimator knows how it breaks a tie, how an SVM's pairs of classes vote, and what the user's own
    `predict` does.
    """
    if columns is not None and not learner.own_labels and (probabilistic or columns.shape[1] == 2):
        top = columns.argmax(axis=1)
        tied = (columns == columns.max(axis=1, keepdims=True)).sum(axis=1) > 1
        if tied.any():
            with attempt.timed():
                top[tied] = learner.estimator.predict(given[tied])
        return np.asarray(learner.known[top])
    with attempt.timed():
        labels = learner.estimator.predict(given)
    if columns is not None and not probabilistic:
        margins = columns if np.ndim(labels) == 2 else columns[:, -1]
        if np.array_equal(labels, margins):
            return np.asarray(learner.known[columns.argmax(axis=1)])
    return class_positions(attempt.problem, labels) if learner.own_labels else learner.known[labels]


def _finite(values: Any) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if not np.isfinite(array).all():
        raise ModelFailed("some of its predictions are missing or infinite.")
    return array
