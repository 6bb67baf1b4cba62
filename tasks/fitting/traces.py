"""What the diagnostics need from inside an ensemble, taken from a fit that was made anyway."""

from typing import Any

import numpy as np

from foldwise.schemas.arrays import Array, Floats, Ints
from foldwise.tasks.fitting.learner import Learner, coded_target
from foldwise.tasks.fitting.problem import Attempt
from foldwise.tasks.fitting.rounds import loss_by_round
from foldwise.tasks.fitting.splits import Split

# These samples keep the diagnostics to a few percent of a run.
PROBE_ROWS = 500
CURVE_ROUNDS = 5
CURVE_ROWS = 2000


def trace(attempt: Attempt, learner: Learner, split: Split, train: Ints, test: Ints) -> dict[str, Array]:
    ensemble = learner.estimator
    kind = None if attempt.recipe.own else attempt.recipe.entries[0].ensemble
    if split.scheme == "apparent" and hasattr(ensemble, "estimator_errors_") and kind == "boosting":
        rounds = len(ensemble.estimators_)
        return {
            "errors": ensemble.estimator_errors_[:rounds],
            "weights": ensemble.estimator_weights_[:rounds],
        }
    if split.scheme != "bootstrap" or type(ensemble).__name__ in (
        "DummyClassifier",
        "TransformedTargetRegressor",
    ):
        return {}  # also when a stand-in or a wrapper was fitted in the ensemble's place
    if kind == "averaging":
        return _members(attempt, learner, test)
    if kind == "boosting" and split.fold < CURVE_ROUNDS and _keeps_its_rounds(ensemble):
        steps, train_loss = _curve(attempt, learner, train)
        return {"steps": steps, "train_loss": train_loss, "test_loss": _curve(attempt, learner, test)[1]}
    return {}


def _keeps_its_rounds(booster: Any) -> bool:
    """DART rescales its earlier trees, and a linear booster has only its last weights."""
    params = booster.get_params()
    kinds = {
        value.lower() for key, value in params.items() if key.startswith("boost") and isinstance(value, str)
    }
    drops = params.get("rate_drop")  # which alone turns DART on in XGBoost 3.4
    return kinds.isdisjoint({"dart", "gblinear"}) and not drops


def _learned(attempt: Attempt, learner: Learner, rows: Ints) -> tuple[Ints, Array]:
    """The rows whose class the ensemble knows, and their targets as it knows them."""
    y = coded_target(attempt.problem, learner.known)
    rows = rows[y[rows] >= 0] if attempt.problem.classes else rows
    return rows, y[rows]


def _curve(attempt: Attempt, learner: Learner, rows: Ints) -> tuple[Ints, Floats]:
    sample = np.random.default_rng(attempt.seed).permutation(rows)[:CURVE_ROWS]
    sample, y = _learned(attempt, learner, sample)
    if not len(sample):
        return np.empty(0, dtype=np.int64), np.empty(0)
    matrix = learner.inputs(sample)
    with attempt.timed():
        return loss_by_round(learner.estimator, matrix, y, len(learner.known))


def _members(attempt: Attempt, learner: Learner, test: Ints) -> dict[str, Array]:
    """Each member's prediction, or its probability of the true class, for the out-of-bag probe rows."""
    n = len(attempt.problem.y)
    probes = np.random.default_rng(attempt.problem.splits.seed).choice(n, min(n, PROBE_ROWS), replace=False)
    rows, y = _learned(attempt, learner, np.intersect1d(test, probes))
    if not len(rows):
        return {}
    ensemble, matrix = learner.estimator, learner.inputs(rows)
    columns = getattr(ensemble, "estimators_features_", [slice(None)] * len(ensemble.estimators_))
    with attempt.timed():
        outputs = [_output(m, matrix[:, c], y) for m, c in zip(ensemble.estimators_, columns, strict=True)]
    return {"probe_rows": rows, "members": np.array(outputs, dtype=np.float64)}


def _output(member: Any, matrix: Array, y: Array) -> Any:
    unchecked = {"check_input": False} if hasattr(member, "tree_") and matrix.dtype == np.float32 else {}
    if not hasattr(member, "classes_"):
        return member.predict(matrix, **unchecked)
    if not hasattr(member, "predict_proba"):
        return member.predict(matrix) == y
    return (member.predict_proba(matrix, **unchecked) * (member.classes_ == y[:, None])).sum(axis=1)
