"""The .632 and .632+ estimates (Efron, 1983; Efron and Tibshirani, 1997)."""

from math import isnan, nan, sqrt

import numpy as np

from foldwise.schemas.arrays import Floats
from foldwise.tasks.stats.metrics import METRICS, Sample, ratio


def boot632(apparent: float, oob: float) -> float:
    return 0.368 * apparent + 0.632 * oob


def boot632plus(apparent: float, oob: float, gamma: float) -> float:
    """In losses. The more a model overfits, the less its apparent loss counts."""
    if isnan(gamma):
        return nan
    capped = min(oob, gamma)
    overfitting = (capped - apparent) / (gamma - apparent) if oob > apparent and gamma > apparent else 0.0
    extra = 0.368 * 0.632 * overfitting / (1 - 0.368 * overfitting)
    return boot632(apparent, oob) + (capped - apparent) * extra


def no_information(sample: Sample, name: str) -> float:
    """γ: the score over all n² pairings of a label with a prediction, without building them. NaN if unknown."""
    metric, target = METRICS[name], sample.target
    if metric.needs == "values":
        return _no_information_of_values(sample.truth, sample.prediction, name)
    shares = sample.counts[0].sum(axis=1) / len(sample.truth)
    if metric.of_counts:
        independent = np.outer(shares, sample.counts[0].sum(axis=0))
        return float(metric.of_counts(independent[None], target)[0])
    if name == "roc_auc":
        return 0.5
    if name == "average_precision":
        return float(shares[shares > 0].mean() if target.positive is None else shares[target.positive])
    assert sample.scores is not None
    if name == "log_loss":
        eps = np.finfo(np.float64).eps
        return float(-(shares * np.log(sample.scores.clip(eps, 1 - eps)).mean(axis=0)).sum())
    if name != "brier":
        return nan
    squares = shares * (1 - shares) + sample.scores.var(axis=0) + (shares - sample.scores.mean(axis=0)) ** 2
    return float(squares.sum()) / (2 if target.classes == 2 else 1)


def _no_information_of_values(truth: Floats, prediction: Floats, name: str) -> float:
    if name == "mae":
        # Each gap between neighbouring values counts once for every pair that straddles it.
        values = np.sort(np.r_[truth, prediction])
        true_below, predicted_below = (
            np.searchsorted(np.sort(side), values[:-1], side="right") / len(side)
            for side in (truth, prediction)
        )
        straddling = true_below * (1 - predicted_below) + predicted_below * (1 - true_below)
        return float((np.diff(values) * straddling).sum())
    mse = truth.var() + prediction.var() + (truth.mean() - prediction.mean()) ** 2
    return float(
        {"mse": mse, "rmse": sqrt(mse), "r2": 1 - ratio(mse, np.asarray(truth.var()))}.get(name, nan)
    )
