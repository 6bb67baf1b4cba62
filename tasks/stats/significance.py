"""The tests, as pure functions of arrays. All are two-sided. What cannot be computed is NaN."""

from dataclasses import dataclass, replace
from math import inf, isnan, nan, sqrt
from typing import Self

import numpy as np
from scipy import special

from foldwise.schemas.arrays import Array, Floats
from foldwise.schemas.spec import Test
from foldwise.tasks.stats.metrics import dense_ranks

ROUNDING = 1e-12  # a spread below this share of the largest score is zero
SMALLEST_P = 1e-300
# Without this margin, unstable learners and rare classes give 6% false positives: benchmarks/calibration.py.
CALIBRATION = 1.15


@dataclass(frozen=True)
class Outcome:
    """A minus B. `error` is its standard error, with `error_df` degrees of freedom."""

    difference: float = nan
    error: float = nan
    error_df: float = inf
    statistic: float = nan
    df: float = nan
    p_value: float = nan
    p_adjusted: float = nan
    note: str | None = None

    @property
    def tested(self) -> bool:
        return not isnan(self.p_value)

    @property
    def interval(self) -> tuple[float, float]:
        margin = float(special.stdtrit(self.error_df, 0.975)) * self.error
        return self.difference - margin, self.difference + margin

    def reversed(self) -> Self:
        """B minus A. Only the direction changes, so `statistic` stays A's."""
        return replace(self, difference=-self.difference)

    def chances(self, negligible: float) -> tuple[float, float, float]:
        """That the difference is above, within and below ±negligible (Benavoli and others, 2017)."""
        if self.error == 0:
            above, below = float(self.difference > negligible), float(self.difference < -negligible)
        else:
            above = float(special.stdtr(self.error_df, (self.difference - negligible) / self.error))
            below = float(special.stdtr(self.error_df, (-self.difference - negligible) / self.error))
        return above, float(np.maximum(1 - above - below, 0)), below

    def detectable(self, alpha: float) -> float:
        """The true gap that a test at this level finds four times in five."""
        return float(special.stdtrit(self.error_df, [1 - alpha / 2, 0.8]).sum()) * self.error


def p_of(tail: float) -> float:
    """A p-value never underflows to 0."""
    return min(max(float(tail), SMALLEST_P), 1.0)


def student(difference: float, error: float, df: float) -> Outcome:
    """No spread and no difference give p = 1. A difference without spread is left untested."""
    if error == 0:
        same = Outcome(0.0, 0.0, df, 0.0, df, 1.0, note="The scores are identical.")
        return same if difference == 0 else Outcome(difference, note="The difference never varies.")
    t = difference / error
    return Outcome(difference, error, df, t, df, p_of(2 * special.stdtr(df, -abs(t))))


def variance_factor(test: Test, splits: int, test_share: float, test_to_train: float) -> float:
    """c, where c·s² is the variance of the mean of the splits' scores."""
    if test == "paired_t":
        return 1 / splits
    if test == "corrected_t":  # Nadeau and Bengio, 2003
        return 1 / splits + test_to_train
    guarded = max(1 / splits, test_share) + test_to_train
    return guarded * CALIBRATION if test == "calibrated_t" else guarded


def mean_and_spread(a: Floats, b: Floats) -> tuple[float, float, int]:
    """The mean, standard deviation and number of the defined differences, with rounding errors zeroed."""
    defined = np.isfinite(a - b)
    d = (a - b)[defined]
    if len(d) < 2:
        return float(d[0]) if len(d) else nan, nan, len(d)
    noise = ROUNDING * max(np.abs(a[defined]).max(), np.abs(b[defined]).max())
    mean, spread = float(d.mean()), float(d.std(ddof=1))
    return mean if abs(mean) > noise else 0.0, spread if spread > noise else 0.0, len(d)


def fold_test(
    test: Test, a: Floats, b: Floats, test_share: float, test_to_train: float, most_df: float = inf
) -> Outcome:
    """A test on two models' scores on the same splits. A split with an undefined score is left out."""
    mean, spread, splits = mean_and_spread(a, b)
    if splits < 2:
        return Outcome(mean, note="Fewer than two splits have both scores, so there is no test.")
    error = spread * sqrt(variance_factor(test, splits, test_share, test_to_train))
    outcome = student(mean, error, min(splits - 1, most_df if test == "calibrated_t" else inf))
    if test in ("five_by_two_t", "five_by_two_f") and error > 0:
        return _five_by_two(test, (a - b).reshape(-1, 2), outcome)
    if splits < len(a):
        left_out = f"{len(a) - splits} of {len(a)} splits lack a score and are left out."
        return replace(outcome, note=" ".join(filter(None, [outcome.note, left_out])))
    return outcome


def _five_by_two(test: Test, d: Floats, guarded: Outcome) -> Outcome:
    """Dietterich's t (1998) and Alpaydin's F (1999). Neither has an interval, so the guarded one stays."""
    repeats = len(d)
    variance = float(((d[:, 0] - d[:, 1]) ** 2).mean()) / 2
    if not sqrt(variance) > ROUNDING * np.abs(d).max():
        why = "A split lacks a score" if isnan(variance) else "The two halves always agree"
        return replace(guarded, note=f"{why}, so the guarded t-test stands in.")
    if test == "five_by_two_t":
        t = student(float(d[0, 0]), sqrt(variance), repeats)
        return replace(guarded, statistic=t.statistic, df=repeats, p_value=t.p_value)
    f = float((d**2).mean()) / variance
    return replace(guarded, statistic=f, df=2 * repeats, p_value=p_of(special.fdtrc(2 * repeats, repeats, f)))


def sign_test(for_a: int, for_b: int) -> float:
    """The exact p of so uneven a split under a fair coin."""
    if for_a == for_b:
        return 1.0
    return p_of(2 * special.betainc(max(for_a, for_b), min(for_a, for_b) + 1, 0.5))


def mcnemar(right_a: Array, right_b: Array) -> Outcome:
    """Exact, on the rows that only one model gets right. The statistic is the smaller of the two counts."""
    b, c, n = int((right_a & ~right_b).sum()), int((right_b & ~right_a).sum()), len(right_a)
    # One more row on each side keeps the interval open when the models never disagree.
    error = sqrt(b + c + 2 - (b - c) ** 2 / (n + 2)) / (n + 2)
    return Outcome((b - c) / n, error, statistic=min(b, c), p_value=sign_test(b, c))


def midranks(values: Array) -> Floats:
    """Ranks from 1, with ties averaged."""
    level = dense_ranks(values)
    counts = np.bincount(level)
    return np.asarray((counts.cumsum() - (counts - 1) / 2)[level])


def delong(positive: Array, scores_a: Floats, scores_b: Floats) -> Outcome:
    """The difference of two ROC AUCs on the same rows (DeLong, DeLong and Clarke-Pearson, 1988)."""
    if min(positive.sum(), (~positive).sum()) < 2:
        return Outcome(note="A class has fewer than two test rows, so there is no test.")
    variance, means = 0.0, []
    overall = midranks(scores_a) - midranks(scores_b)
    for side in (positive, ~positive):
        # A row's rank among all rows, less its rank in its class, counts the other class's rows below it.
        outscored = overall[side] - (midranks(scores_a[side]) - midranks(scores_b[side]))
        others = int((~side).sum())
        variance += float(outscored.var(ddof=1)) / others**2 / len(outscored)
        means.append(float(outscored.mean()) / others)
    return student(means[0], sqrt(variance), inf)


def holm(p_values: Floats) -> Floats:
    """Holm's step-down adjustment (1979). A NaN is no member of the family, and stays NaN."""
    order = np.argsort(p_values)[: int((~np.isnan(p_values)).sum())]
    adjusted = np.full(len(p_values), nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
