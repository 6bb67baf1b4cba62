"""95% intervals for one model's score.

Folds can agree exactly, and a spread of 0 proves nothing. So the interval from the folds is widened to
contain a floor: what the number of rows alone allows.
"""

from collections.abc import Callable
from math import nan, sqrt

import numpy as np

from foldwise.schemas.arrays import Array, Floats
from foldwise.tasks.stats.evidence import Evidence
from foldwise.tasks.stats.metrics import METRICS, Sample, one_against_rest, ratio, row_squared_error
from foldwise.tasks.stats.pairs import resampled_error
from foldwise.tasks.stats.significance import Outcome, variance_factor

Z = 1.959963984540054
Interval = tuple[float, float]


def interval(evidence: Evidence, model: str, metric: str, estimate: float, floor: Interval) -> Interval:
    design, folds = evidence.design, evidence.folds(model, metric)
    defined = folds[np.isfinite(folds)]
    if len(defined) > 1 and design.method != "loocv":
        factor = variance_factor("guarded_t", len(defined), design.test_share, design.test_to_train)
        error, df = float(defined.std(ddof=1)) * sqrt(factor), min(len(defined) - 1, design.most_df)
    else:
        error, df = resampled_error(evidence, metric, model)
    low, high = Outcome(estimate, error, df).interval
    least, most = METRICS[metric].bounds
    ends = np.array([low, high, *floor, estimate]).clip(least, most)
    return float(np.nanmin(ends)), float(np.nanmax(ends))


def wilson(share: Array | float, n: Array | float) -> Floats:
    """Wilson's score interval (1927) for a share of n, as its two ends."""
    n = np.where(n > 0, n, nan)
    margin = Z * np.sqrt(np.maximum(n * share * (1 - share), 0) + Z**2 / 4)
    centre = n * share + Z**2 / 2
    return np.array([centre - margin, centre + margin]) / (n + Z**2)


def row_floor(sample: Sample, metric: str, estimate: float, rows: int) -> Interval:
    """The interval that independent rows would give. `sample` holds all repeats, and `rows` distinct rows."""
    if metric in CLASS_FLOORS:
        ends = CLASS_FLOORS[metric](sample, sample.counts * rows / len(sample.truth), estimate)
    elif losses := METRICS[metric].of_rows:
        ends = _mean_loss(losses(sample), rows)
    elif metric in ("rmse", "r2"):
        mse = _mean_loss(row_squared_error(sample), rows)
        ends = np.sqrt(mse) if metric == "rmse" else 1 - ratio(mse[::-1], sample.truth.var())
    else:
        return estimate, estimate
    return float(ends[0]), float(ends[1])


def _mean_loss(losses: Floats, rows: int) -> Floats:
    margin = Z * losses.std() / sqrt(max(rows - 1, 1))
    return np.asarray(losses.mean() + np.array([-margin, margin])).clip(min=0)


def _weighted_sum(shares: Floats, ends: Floats, weights: Floats) -> Floats:
    """The interval of a sum of shares: on each side, their margins add in squares."""
    margins = np.sqrt(np.nansum(((ends - shares) * weights) ** 2, axis=1))
    return np.asarray(np.nansum(shares * weights) + margins * [-1, 1])


def _over_classes(
    sample: Sample, counts: Floats, shares: Floats, ends: Floats, macro: bool = False
) -> Floats:
    """The positive class's interval, or else that of the mean over the classes."""
    if sample.target.positive is not None and not macro:
        return ends[:, sample.target.positive]
    present = counts[0].sum(axis=1) > 0
    return _weighted_sum(shares, ends, present / present.sum())


Floor = Callable[[Sample, Floats, float], Floats]
TP, FP, FN, TN = range(4)


def _share_floor(hit: int, miss: int, macro: bool = False) -> Floor:
    def floor(sample: Sample, counts: Floats, estimate: float) -> Floats:
        cells = one_against_rest(counts)
        n = (cells[hit] + cells[miss])[0]
        shares = ratio(cells[hit][0], n)
        return _over_classes(sample, counts, shares, wilson(shares, n), macro)

    return floor


def _f_floor(beta: float) -> Floor:
    """F1 is 2u/(1 + u), where u is the share TP of TP + FP + FN. F2 weighs the two errors first."""

    def floor(sample: Sample, counts: Floats, estimate: float) -> Floats:
        tp, fp, fn, _ = (cell[0] for cell in one_against_rest(counts))
        u = ratio(tp, tp + 2 * (beta**2 * fn + fp) / (1 + beta**2))
        ends = wilson(u, tp + fp + fn)
        return _over_classes(sample, counts, 2 * u / (1 + u), 2 * ends / (1 + ends))

    return floor


def _cost_floor(sample: Sample, counts: Floats, estimate: float) -> Floats:
    costs, positive = sample.target.costs, sample.target.positive
    assert costs is not None
    _, fp, fn, _ = one_against_rest(counts)
    shares = np.array([fp[0, positive], fn[0, positive]]) / counts.sum()
    weights = np.array([costs.false_positive, costs.false_negative])
    return _weighted_sum(shares, wilson(shares, counts.sum()), weights)


def _class_sizes(sample: Sample, counts: Floats) -> Floats:
    """The rows of each class that is scored."""
    sizes = counts[0].sum(axis=1)
    return np.asarray(sizes[sizes > 0] if sample.target.positive is None else sizes[[sample.target.positive]])


def _worth(sizes: Floats) -> float:
    """How many rows a mean of shares of these sizes is worth."""
    return float(len(sizes) ** 2 / (1 / sizes).sum())


def _auc_floor(sample: Sample, counts: Floats, auc: float) -> Floats:
    """Wilson, on the number of rows that gives Hanley and McNeil's variance with its two sides averaged."""
    positives, n = _class_sizes(sample, counts), counts.sum()
    dependence = 1 + (n / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
    return wilson(auc, _worth(positives * (n - positives) / dependence))


CLASS_FLOORS: dict[str, Floor] = {
    "accuracy": lambda _, counts, __: wilson(np.trace(counts[0]) / counts.sum(), counts.sum()),
    "balanced_accuracy": _share_floor(TP, FN, macro=True),
    "precision": _share_floor(TP, FP),
    "recall": _share_floor(TP, FN),
    "specificity": _share_floor(TN, FP),
    "f1": _f_floor(1),
    "f2": _f_floor(2),
    "mcc": lambda _, counts, mcc: 2 * wilson((1 + mcc) / 2, counts.sum()) - 1,
    "roc_auc": _auc_floor,
    "average_precision": lambda sample, counts, value: wilson(value, _worth(_class_sizes(sample, counts))),
    "cost": _cost_floor,
}
