"""Choose parameters and a threshold inside a training set, so that the test rows never vote."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from foldwise.schemas.arrays import Floats, Ints
from foldwise.schemas.errors import ModelFailed
from foldwise.tasks.fitting.inner import inner_splits
from foldwise.tasks.fitting.learner import fit
from foldwise.tasks.fitting.predicting import Output, predict
from foldwise.tasks.fitting.prefixes import by_prefix, prefix
from foldwise.tasks.fitting.problem import Attempt
from foldwise.tasks.stats.metrics import METRICS, Sample, Target


def candidates(tune: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(tune, values, strict=True)) for values in product(*tune.values())]


def try_fold(attempt: Attempt, train: Ints, fold: int) -> list[Output]:
    """One inner fold's share of a search. Nothing, if the rows gave fewer folds."""
    splits = inner_splits(attempt, train)
    return _try_all(attempt, candidates(attempt.recipe.tune), *splits[fold]) if fold < len(splits) else []


def search(
    attempt: Attempt, train: Ints, tried: Sequence[list[Output]] = ()
) -> tuple[dict[str, Any], float | None]:
    """The parameters and the threshold to use. Of equally good candidates, the first listed wins.

    `tried` holds the inner folds' predictions, if other workers have made them.
    """
    recipe, y, target = attempt.recipe, attempt.problem.y, attempt.problem.target
    grid = candidates(recipe.tune)
    fixed = None if recipe.threshold == "tune" else recipe.threshold
    splits = inner_splits(attempt, train) if recipe.searches else []
    if not splits:
        return grid[0], fixed
    truths = [y[held] for _, held in splits]
    by_fold = tried[: len(splits)] or [_try_all(attempt, grid, inner, held) for inner, held in splits]
    merits, thresholds = [], []
    for outputs in zip(*by_fold, strict=True):
        threshold = fixed
        if recipe.threshold_for:
            scores = np.concatenate([_positive_scores(output, target) for output in outputs])
            threshold = best_threshold(np.concatenate(truths), scores, recipe.threshold_for, target)
        thresholds.append(threshold)
        decided = [apply_threshold(output, threshold, target) for output in outputs]
        merits.append(_merit(decided, truths, recipe.tune_for, target) if recipe.tune_for else 0.0)
    best = int(np.argmax(merits))
    return grid[best], thresholds[best]


def _try_all(attempt: Attempt, grid: list[dict[str, Any]], inner: Ints, held: Ints) -> list[Output]:
    """Every candidate's predictions. Ensembles that differ only in size are prefixes of one fit."""
    recipe = attempt.recipe
    outputs: dict[int, Output] = {}
    for i, params in enumerate(grid):
        if i in outputs:
            continue
        if not any(by_prefix(recipe, key) for key in params):
            outputs[i] = predict(attempt, fit(attempt, params, inner), held)
            continue
        largest = params | {"n_estimators": max(recipe.tune["n_estimators"])}
        learner = fit(attempt, largest, inner)
        for j, other in enumerate(grid):
            # By identity, since max_features = 1 and 1.0 are equal, and mean one column and all of them.
            if all(other[key] is params[key] for key in params if key != "n_estimators"):
                smaller = replace(learner, estimator=prefix(learner.estimator, other["n_estimators"]))
                outputs[j] = predict(attempt, smaller, held)
    return [outputs[i] for i in range(len(grid))]


def _merit(outputs: list[Output], truths: list[Any], name: str, target: Target) -> float:
    """The mean of the defined fold scores, signed so that higher is better."""
    metric = METRICS[name]
    lacks = {
        "scores": any(o.scores is None for o in outputs),
        "probabilities": not any(o.probabilistic for o in outputs),
    }
    if lacks.get(metric.needs):
        raise ModelFailed(f"it gives no {metric.needs}, so it cannot be tuned for {metric.label}.")
    samples = (
        Sample(target, y, *output, np.ones((1, len(y)))) for y, output in zip(truths, outputs, strict=True)
    )
    values = np.concatenate([metric(sample) for sample in samples])
    defined = values[~np.isnan(values)]
    return float(metric.sign * defined.mean()) if len(defined) else -np.inf


def _positive_scores(output: Output, target: Target) -> Floats:
    if output.scores is None:
        raise ModelFailed("it gives only labels, so it has no threshold to move.")
    return output.scores[:, target.positive]


def best_threshold(truth: Ints, scores: Floats, name: str, target: Target) -> float:
    """The best cut for a count-based metric, halfway between two scores. Of equal cuts, the middle one."""
    metric = METRICS[name]
    assert metric.of_counts is not None and target.positive is not None
    values, position = np.unique(scores, return_inverse=True)
    cuts = np.r_[values[0], (values[:-1] + values[1:]) / 2, np.nextafter(values[-1], np.inf)]
    counts = np.zeros((len(cuts), 2, 2))
    for label in (0, 1):
        below = np.r_[0, np.bincount(position[truth == label], minlength=len(values)).cumsum()]
        counts[:, label, 1 - target.positive] = below
        counts[:, label, target.positive] = below[-1] - below
    merit = np.nan_to_num(metric.sign * metric.of_counts(counts, target), nan=-np.inf)
    best = np.flatnonzero(merit == merit.max())
    return float(cuts[best[len(best) // 2]])


def apply_threshold(output: Output, threshold: float | None, target: Target) -> Output:
    """A row is positive when its score is at least the threshold."""
    if threshold is None or target.positive is None:
        return output
    flagged = _positive_scores(output, target) >= threshold
    return output._replace(prediction=np.where(flagged, target.positive, 1 - target.positive))
