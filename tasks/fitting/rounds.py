"""A fitted boosting model's loss after each of its rounds."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from foldwise.schemas.arrays import Array, Floats, Ints
from foldwise.tasks.stats.metrics import METRICS, Sample, Target, normalised

_MOST_STEPS = 25  # XGBoost and LightGBM predict from the start for every step


def _stages(booster: Any, matrix: Array, method: str) -> Iterator[tuple[int, Array]]:
    if hasattr(booster, f"staged_{method}"):
        yield from enumerate(getattr(booster, f"staged_{method}")(matrix), start=1)
        return
    is_xgboost = hasattr(booster, "get_booster")
    rounds = booster.get_booster().num_boosted_rounds() if is_xgboost else booster.n_iter_
    rounds = getattr(booster, "best_iteration", rounds - 1) + 1  # XGBoost keeps rounds that it will not use
    for step in np.unique(np.geomspace(1, rounds, _MOST_STEPS).round().astype(int)).tolist():
        first = {"iteration_range": (0, step)} if is_xgboost else {"num_iteration": step}
        yield step, getattr(booster, method)(matrix, **first)


def loss_by_round(booster: Any, matrix: Array, y: Array, classes: int) -> tuple[Ints, Floats]:
    """The rounds and their MSE or log loss; for AdaBoost, whose probabilities say little, the error rate."""
    by_label = type(booster).__name__ == "AdaBoostClassifier"
    by_probability = bool(classes) and not by_label
    metric = METRICS["accuracy" if by_label else "log_loss" if classes else "mse"]
    steps, values = [], []
    for step, output in _stages(booster, matrix, "predict_proba" if by_probability else "predict"):
        scores = normalised(output.astype(np.float64)) if by_probability else None
        steps.append(step)
        values.append(
            metric(Sample(Target(classes), y, output, scores, by_probability, np.ones((1, len(y)))))[0]
        )
    return np.array(steps), 1 - np.array(values) if by_label else np.array(values)
