"""Every metric, computed for many weightings of the same predictions at once.

A weighting picks out a fold, or counts a resample's copies. An undefined score is NaN, never 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from math import inf
from typing import Literal

import numpy as np

from foldwise.schemas.arrays import Array, Floats, Ints
from foldwise.schemas.spec import Costs


@dataclass(frozen=True)
class Target:
    """What a metric must know about the target. Regression has no classes."""

    classes: int = 0
    positive: int | None = None
    costs: Costs | None = None


@dataclass(eq=False)
class Sample:
    """Predictions for some rows, under weightings × rows weights.

    The weightings share their rows, unless `truth`, `prediction` and `scores` also start with that axis.
    """

    target: Target
    truth: Array
    prediction: Array
    scores: Floats | None
    probabilistic: bool
    weights: Floats

    @cached_property
    def counts(self) -> Floats:
        """Confusion matrices: weightings × truth × prediction."""
        k = self.target.classes
        return self._tally(self.truth * k + self.prediction, k * k).reshape(-1, k, k)

    @cached_property
    def areas(self) -> Floats:
        """ROC AUC and average precision, each the mean over the scored classes that have one."""
        labels = range(self.target.classes) if self.target.positive is None else [self.target.positive]
        per_class = np.array([self._areas_of(label) for label in labels])
        return mean_of_defined(per_class)

    def _areas_of(self, label: int) -> tuple[Floats, Floats]:
        assert self.scores is not None
        level = dense_ranks(-self.scores[..., label])
        levels = int(level.max()) + 1
        tally = self._tally(level + levels * (self.truth == label), 2 * levels)
        misses, hits = tally[:, :levels], tally[:, levels:]  # the weight at each score, best first
        caught, false_alarms = hits.cumsum(axis=1), misses.cumsum(axis=1)
        positives, negatives = caught[:, -1], false_alarms[:, -1]
        auc = ratio((misses * (caught - hits / 2)).sum(axis=1), positives * negatives)
        precisions = caught / np.maximum(caught + false_alarms, np.finfo(np.float64).tiny)
        return auc, ratio((hits * precisions).sum(axis=1), positives * (negatives > 0))

    def _tally(self, cell: Array, cells: int) -> Floats:
        """Each weighting's weight in each cell."""
        weightings = len(self.weights)
        flat = (cell + cells * np.arange(weightings)[:, None]).ravel()
        tally = np.bincount(flat, self.weights.ravel(), weightings * cells)
        return np.asarray(tally, dtype=np.float64).reshape(weightings, cells)

    def mean(self, per_row: Array) -> Floats:
        return ratio((self.weights * per_row).sum(axis=1), self.weights.sum(axis=1))


def ratio(top: Array, bottom: Array) -> Floats:
    """top / bottom, and NaN where the bottom is 0."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan), dtype=np.float64)


def normalised(probabilities: Floats) -> Floats:
    """Each row divided by its sum, or else log loss would reward raising every column."""
    positive = probabilities.clip(min=1e-300)
    return np.asarray(positive / positive.sum(axis=1, keepdims=True))


def mean_of_defined(values: Floats) -> Floats:
    """The mean along the first axis, without the NaNs; NaN where there is nothing else."""
    return ratio(np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0))


def dense_ranks(values: Array) -> Ints:
    """0, 1, ... from the lowest value along the last axis; equal values share a rank."""
    order = np.argsort(values, axis=-1)
    ordered = np.take_along_axis(values, order, axis=-1)
    steps = np.zeros(values.shape, dtype=np.int64)
    steps[..., 1:] = ordered[..., 1:] != ordered[..., :-1]
    ranks = np.empty_like(steps)
    np.put_along_axis(ranks, order, steps.cumsum(axis=-1), axis=-1)
    return ranks


def one_against_rest(counts: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """TP, FP, FN and TN, each as weightings × classes."""
    tp = np.diagonal(counts, axis1=1, axis2=2)
    fp, fn = counts.sum(axis=1) - tp, counts.sum(axis=2) - tp
    return tp, fp, fn, counts.sum(axis=(1, 2))[:, None] - tp - fp - fn


def _macro(per_class: Floats, counts: Floats) -> Floats:
    """The mean over the classes in the test rows. One that is never predicted has precision 0."""
    present = counts.sum(axis=2) > 0
    return ratio(np.where(present & ~np.isnan(per_class), per_class, 0).sum(axis=1), present.sum(axis=1))


def positive_or_macro(per_class: Floats, counts: Floats, target: Target) -> Floats:
    return _macro(per_class, counts) if target.positive is None else per_class[:, target.positive]


def accuracy(counts: Floats, target: Target) -> Floats:
    return ratio(np.trace(counts, axis1=1, axis2=2), counts.sum(axis=(1, 2)))


def balanced_accuracy(counts: Floats, target: Target) -> Floats:
    tp, _, fn, _ = one_against_rest(counts)
    return np.where((tp + fn > 0).sum(axis=1) > 1, _macro(ratio(tp, tp + fn), counts), np.nan)


def precision(counts: Floats, target: Target) -> Floats:
    tp, fp, _, _ = one_against_rest(counts)
    return positive_or_macro(ratio(tp, tp + fp), counts, target)


def recall(counts: Floats, target: Target) -> Floats:
    tp, _, fn, _ = one_against_rest(counts)
    return positive_or_macro(ratio(tp, tp + fn), counts, target)


def specificity(counts: Floats, target: Target) -> Floats:
    _, fp, _, tn = one_against_rest(counts)
    several = (counts.sum(axis=2) > 0).sum(axis=1) > 1
    value = positive_or_macro(ratio(tn, tn + fp), counts, target)
    return value if target.positive is not None else np.where(several, value, np.nan)


def f_beta(counts: Floats, target: Target, beta: float) -> Floats:
    tp, fp, fn, _ = one_against_rest(counts)
    weighted = (1 + beta**2) * tp
    return positive_or_macro(ratio(weighted, weighted + beta**2 * fn + fp), counts, target)


def mcc(counts: Floats, target: Target) -> Floats:
    true, called = counts.sum(axis=2), counts.sum(axis=1)
    n = true.sum(axis=1)
    covariance = np.trace(counts, axis1=1, axis2=2) * n - (true * called).sum(axis=1)
    spread_true, spread_called = (
        (m * (m.sum(axis=1, keepdims=True) - m)).sum(axis=1) for m in (true, called)
    )
    return ratio(covariance, np.sqrt(spread_true * spread_called))


def cost(counts: Floats, target: Target) -> Floats:
    assert target.costs is not None
    _, fp, fn, _ = one_against_rest(counts)
    total = target.costs.false_positive * fp + target.costs.false_negative * fn
    return ratio(total[:, target.positive], counts.sum(axis=(1, 2)))


def roc_auc(sample: Sample) -> Floats:
    """The chance that a positive row outscores a negative one, with ties counting half."""
    return np.asarray(sample.areas[0])


def average_precision(sample: Sample) -> Floats:
    return np.asarray(sample.areas[1])


def _true_class_score(sample: Sample) -> Floats:
    assert sample.scores is not None
    return np.take_along_axis(sample.scores, sample.truth[..., None], axis=-1)[..., 0]


def row_log_loss(sample: Sample) -> Floats:
    eps = np.finfo(np.float64).eps
    return np.asarray(-np.log(_true_class_score(sample).astype(np.float64).clip(eps, 1 - eps)))


def row_brier(sample: Sample) -> Floats:
    """Summed over the classes, and halved for two, as in scikit-learn."""
    assert sample.scores is not None
    k = sample.target.classes
    errors = sample.scores - (sample.truth[..., None] == np.arange(k))
    return np.asarray(np.einsum("...k,...k->...", errors, errors) / (2 if k == 2 else 1))


def row_squared_error(sample: Sample) -> Floats:
    return np.asarray((sample.prediction - sample.truth) ** 2)


def row_absolute_error(sample: Sample) -> Floats:
    return np.asarray(np.abs(sample.prediction - sample.truth))


def rmse(sample: Sample) -> Floats:
    return np.sqrt(sample.mean(row_squared_error(sample)))


def r2(sample: Sample) -> Floats:
    # Measured from one of the counted rows, a constant target has a variance of exactly 0.
    truth = np.broadcast_to(sample.truth, sample.weights.shape)
    shifted = truth - np.take_along_axis(truth, sample.weights.argmax(axis=1)[:, None], axis=1)
    variance = sample.mean((shifted - sample.mean(shifted)[:, None]) ** 2)
    return 1 - ratio(sample.mean(row_squared_error(sample)), variance)


@dataclass(frozen=True)
class Metric:
    """Give one of `of_counts`, `of_rows` (a loss for each row, to be averaged) and `of_sample`."""

    label: str
    needs: Literal["counts", "scores", "probabilities", "values"]
    higher_is_better: bool
    bounds: tuple[float, float]
    meaning: str
    of_counts: Callable[[Floats, Target], Floats] | None = None
    of_rows: Callable[[Sample], Floats] | None = None
    of_sample: Callable[[Sample], Floats] | None = None

    @property
    def sign(self) -> int:
        """Multiply a score by this, and higher is better."""
        return 1 if self.higher_is_better else -1

    def suits(self, classification: bool) -> bool:
        return (self.needs != "values") == classification

    def __call__(self, sample: Sample) -> Floats:
        lacks_scores = self.needs == "scores" and sample.scores is None
        if lacks_scores or (self.needs == "probabilities" and not sample.probabilistic):
            return np.full(len(sample.weights), np.nan)
        if self.of_counts:
            return self.of_counts(sample.counts, sample.target)
        if self.of_rows:
            return sample.mean(self.of_rows(sample))
        assert self.of_sample is not None
        return self.of_sample(sample)


def _share(label: str, meaning: str, formula: Callable[[Floats, Target], Floats]) -> Metric:
    return Metric(label, "counts", True, (0, 1), meaning, of_counts=formula)


# fmt: off
METRICS = {
    "accuracy": _share("accuracy", "share of rows labelled right", accuracy),
    "balanced_accuracy": _share("balanced accuracy", "mean recall of the classes", balanced_accuracy),
    "precision": _share("precision", "share of flagged rows that are positive", precision),
    "recall": _share("recall", "share of positive rows that are flagged", recall),
    "specificity": _share("specificity", "share of negative rows that are not flagged", specificity),
    "f1": _share("F1", "harmonic mean of precision and recall", partial(f_beta, beta=1)),
    "f2": _share("F2", "like F1, but recall counts for more", partial(f_beta, beta=2)),
    "mcc": Metric("MCC", "counts", True, (-1, 1), "correlation of labels and predictions", of_counts=mcc),
    "roc_auc": Metric("ROC AUC", "scores", True, (0, 1),
                      "chance that a positive row outscores a negative one", of_sample=roc_auc),
    "average_precision": Metric("average precision", "scores", True, (0, 1),
                                "mean precision over all thresholds", of_sample=average_precision),
    "log_loss": Metric("log loss", "probabilities", False, (0, inf),
                       "mean of -ln(probability of the true class)", of_rows=row_log_loss),
    "brier": Metric("Brier score", "probabilities", False, (0, 2),
                    "mean squared error of the probabilities", of_rows=row_brier),
    "cost": Metric("cost", "counts", False, (0, inf), "mean cost of a row, by score.costs", of_counts=cost),
    "rmse": Metric("RMSE", "values", False, (0, inf), "root mean squared error", of_sample=rmse),
    "mse": Metric("MSE", "values", False, (0, inf), "mean squared error", of_rows=row_squared_error),
    "mae": Metric("MAE", "values", False, (0, inf), "mean absolute error", of_rows=row_absolute_error),
    "r2": Metric("R²", "values", True, (-inf, 1), "share of the variance explained", of_sample=r2),
}
# fmt: on


def metrics_for(target: Target) -> list[str]:
    """The metrics that apply to this target."""
    names = [name for name, metric in METRICS.items() if metric.suits(target.classes > 0)]
    has_costs = target.costs is not None and target.positive is not None
    return [name for name in names if name != "cost" or has_costs]
