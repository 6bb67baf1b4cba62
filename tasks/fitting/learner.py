"""Fit one estimator on some rows."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier
from sklearn.preprocessing import StandardScaler

from foldwise.schemas.arrays import Array, Ints
from foldwise.schemas.errors import ModelFailed
from foldwise.schemas.spec import BASELINE
from foldwise.tasks.fitting.early_stopping import fit_stopping_early, stops_early
from foldwise.tasks.fitting.features import Preparation
from foldwise.tasks.fitting.problem import Attempt, Problem
from foldwise.tasks.fitting.recipe import build, seed_estimator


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

    inputs = _no_features if recipe.use == BASELINE else Preparation(problem.features, train, recipe.inputs)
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
        known = class_positions(problem, getattr(estimator, "classes_", np.sort(problem.labels[known])))
    return Learner(estimator, inputs, known, own_labels=True)


def class_positions(problem: Problem, labels: Array) -> Ints:
    position = {label: i for i, label in enumerate(problem.labels.tolist())}
    try:
        return np.array([position[label] for label in np.ravel(labels).tolist()])
    except KeyError as error:
        raise ModelFailed(f"it predicts {error}, which is not a class. Is it a classifier?") from None
