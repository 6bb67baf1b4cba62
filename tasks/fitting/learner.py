"""Fit one estimator on some rows, and predict others, in the dataset's own class positions."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier
from sklearn.preprocessing import StandardScaler

from foldwise.schemas.arrays import Array, Floats, Ints
from foldwise.schemas.errors import ModelFailed
from foldwise.tasks.fitting.early_stopping import fit_stopping_early, stops_early
from foldwise.tasks.fitting.features import Preparation
from foldwise.tasks.fitting.problem import Attempt, Problem
from foldwise.tasks.fitting.recipe import build, seed_estimator

_NEVER = float(np.finfo(np.float32).min)  # the decision value of a class that was not in the training set
_LARGEST_ERROR = 1e75  # the variance of squared errors needs its fourth power


class Output(NamedTuple):
    prediction: Array
    scores: Floats | None
    probabilistic: bool


@dataclass(frozen=True)
class Learner:
    estimator: Any
    inputs: Callable[[Ints], Any]
    known: Ints  # the classes in the training set, in the order of the estimator's columns
    own_labels: bool = False


def coded_target(problem: Problem, known: Ints) -> Array:
    """As a catalogue model sees it: positions in `known`, because XGBoost needs 0..k-1; -1 if unknown."""
    if not problem.classes:
        return problem.y
    codes = np.full(len(problem.classes), -1)
    codes[known] = np.arange(len(known))
    return codes[problem.y]


def _no_features(rows: Ints) -> Array:
    return np.zeros((len(rows), 1))


def fit(attempt: Attempt, params: dict[str, Any], train: Ints) -> Learner:
    problem, recipe = attempt.problem, attempt.recipe
    known = np.unique(problem.y[train]) if problem.classes else np.empty(0, dtype=np.int64)
    if problem.target.positive == 0:  # scale_pos_weight and monotone constraints speak of class 1
        known = known[::-1]
    if len(known) == 1:  # most estimators refuse one class, though the answer is plain
        return Learner(DummyClassifier().fit([[0]], [0]), _no_features, known)
    estimator = build(recipe, bool(problem.classes), params)
    seed_estimator(estimator, attempt.seed)
    if recipe.own:
        return _fit_own(attempt, estimator, train, known)

    inputs = _no_features if recipe.use == "baseline" else Preparation(problem.features, train, recipe.inputs)
    y = coded_target(problem, known)
    if isinstance(weights := getattr(estimator, "class_weight", None), dict):
        estimator.class_weight = {i: weights.get(problem.classes[c], 1) for i, c in enumerate(known)}
    if stops_early(estimator, len(train)):
        return Learner(fit_stopping_early(attempt, estimator, inputs, y, train, known), inputs, known)
    if not problem.classes and any(entry.module == "sklearn.svm" for entry in recipe.entries):
        # An SVR's margin and penalty are in the target's units.
        estimator = TransformedTargetRegressor(estimator, transformer=StandardScaler())
    # Bootstrap copies stay copies. Counts as weights would be quicker, but they break ties between splits otherwise.
    matrix = inputs(train)
    with attempt.timed():
        estimator.fit(matrix, y[train])
    return Learner(estimator, inputs, known)


def _fit_own(attempt: Attempt, estimator: Any, train: Ints, known: Ints) -> Learner:
    problem, kind = attempt.problem, attempt.recipe.frame or "pandas"
    frame = problem.frames[kind]

    def inputs(rows: Ints) -> Any:
        return frame.iloc[rows].reset_index(drop=True) if kind == "pandas" else frame[rows]

    random.seed(attempt.seed)  # the user's code may draw from the global generators
    np.random.seed(attempt.seed)  # noqa: NPY002
    given, y = inputs(train), problem.labels[problem.y[train]] if problem.classes else problem.y[train]
    with attempt.timed():
        estimator.fit(given, y)
    if problem.classes:
        known = _positions(problem, getattr(estimator, "classes_", np.sort(problem.labels[known])))
    return Learner(estimator, inputs, known, own_labels=True)


def _positions(problem: Problem, labels: Array) -> Ints:
    position = {label: i for i, label in enumerate(problem.labels.tolist())}
    try:
        return np.array([position[label] for label in np.ravel(labels).tolist()])
    except KeyError as error:
        raise ModelFailed(f"it predicts {error}, which is not a class. Is it a classifier?") from None


def predict(attempt: Attempt, learner: Learner, rows: Ints) -> Output:
    problem, estimator, given = attempt.problem, learner.estimator, learner.inputs(rows)
    if not problem.classes:
        with attempt.timed():
            values = estimator.predict(given)
        values = _finite(values).reshape(len(rows))
        if np.abs(values - problem.y[rows]).max() > _LARGEST_ERROR:
            raise ModelFailed(f"a prediction is off by over {_LARGEST_ERROR:g}, which is too much to score.")
        return Output(values, None, False)

    probabilistic = hasattr(estimator, "predict_proba")
    method = getattr(estimator, "predict_proba" if probabilistic else "decision_function", None)
    raw = scores = None
    if method is not None:
        with attempt.timed():
            raw = method(given)
        raw = _finite(raw)
        probabilistic &= bool(
            (np.abs(raw - 0.5) <= 0.5 + 1e-6).all()
        )  # a booster's raw objective gives margins
        columns = np.column_stack([1 - raw if probabilistic else -raw, raw]) if raw.ndim == 1 else raw
        scores = np.full((len(rows), len(problem.classes)), 0.0 if probabilistic else _NEVER)
        scores[:, learner.known] = columns
        # The top score is the label, which saves a second pass. Only the estimator knows how it breaks a tie,
        # how an SVM's pairs of classes vote, and what the user's own `predict` does.
        if not learner.own_labels and (probabilistic or columns.shape[1] == 2):
            prediction = columns.argmax(axis=1)
            tied = (columns == columns.max(axis=1, keepdims=True)).sum(axis=1) > 1
            if tied.any():
                with attempt.timed():
                    prediction[tied] = estimator.predict(given[tied])
            return Output(learner.known[prediction], scores, probabilistic)
    with attempt.timed():
        labels = estimator.predict(given)
    if (
        raw is not None and not probabilistic and np.array_equal(labels, raw)
    ):  # LightGBM with a custom objective
        return Output(learner.known[columns.argmax(axis=1)], scores, False)
    prediction = _positions(problem, labels) if learner.own_labels else learner.known[labels]
    return Output(prediction.reshape(len(rows)), scores, probabilistic)


def _finite(values: Any) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if not np.isfinite(array).all():
        raise ModelFailed("some of its predictions are missing or infinite.")
    return array
