"""One test between two models of a run, with a way out of each degenerate case."""

from dataclasses import replace
from math import isnan, sqrt

import numpy as np

from foldwise.schemas.spec import Test
from foldwise.tasks.stats.designs import FIVE_BY_TWO_TESTS, T_TESTS, TEST_LABELS, row_tests
from foldwise.tasks.stats.evidence import Evidence
from foldwise.tasks.stats.metrics import METRICS
from foldwise.tasks.stats.significance import (
    ROUNDING,
    Outcome,
    delong,
    fold_test,
    mcnemar,
    mean_and_spread,
    sign_test,
    student,
)


def compare_pair(evidence: Evidence, metric: str, test: Test, a: str, b: str) -> Outcome:
    if test not in T_TESTS + FIVE_BY_TWO_TESTS:
        return _row_test(evidence, metric, test, a, b)
    design = evidence.design
    folds_a, folds_b = evidence.folds(a, metric), evidence.folds(b, metric)
    outcome = fold_test(test, folds_a, folds_b, design.test_share, design.test_to_train, design.most_df)
    if outcome.tested or mean_and_spread(folds_a, folds_b)[2] < 2:
        return outcome
    # Stratified folds can all show the same gap. That is no proof, so the rows decide.
    stand_in = row_tests(design, metric)[0]
    rows = _row_test(evidence, metric, stand_in, a, b)
    note = f"Every split shows the same gap, so {TEST_LABELS[stand_in]} on the first repeat stands in."
    return replace(
        rows,
        difference=outcome.difference,
        p_value=1.0 if rows.difference * outcome.difference < 0 else rows.p_value,
        note=rows.note if rows.note and rows.difference else note,
    )


def _row_test(evidence: Evidence, metric: str, test: Test, a: str, b: str) -> Outcome:
    """A test on the first repeat's rows; stacking the repeats would count each row several times."""
    first, second = evidence.sample(a), evidence.sample(b)
    if test == "mcnemar":
        return mcnemar(first.prediction == first.truth, second.prediction == second.truth)
    if test == "delong":
        positive = evidence.target.positive
        assert first.scores is not None and second.scores is not None
        outcome = delong(first.truth == positive, first.scores[:, positive], second.scores[:, positive])
    else:
        score_a, score_b = float(METRICS[metric](first)[0]), float(METRICS[metric](second)[0])
        same = abs(score_a - score_b) <= ROUNDING * abs(score_a)
        error, df = resampled_error(evidence, metric, a, b)
        if isnan(error):
            return Outcome(score_a - score_b, note="There are too few test rows or groups for a test.")
        outcome = student(0.0 if same else score_a - score_b, error, df)
    if outcome.tested or isnan(outcome.difference):
        return outcome
    units = _fewest_units(evidence)
    note = f"The gap never varies, so a sign test on {units:,} held-out rows or groups stands in."
    return replace(outcome, p_value=sign_test(units, 0), note=note)


def resampled_error(evidence: Evidence, metric: str, a: str, b: str | None = None) -> tuple[float, int]:
    """The bootstrap's standard error of A's score, or of A's minus B's, and its degrees of freedom."""
    draws = evidence.resampled(a, metric)
    _, spread, defined = mean_and_spread(draws, evidence.resampled(b, metric) if b else np.zeros_like(draws))
    df = min(defined, _fewest_units(evidence, by_class=evidence.target.classes == 2)) - 1
    return (spread * sqrt((df + 1) / df), df) if df > 0 else (float("nan"), 1)


def _fewest_units(evidence: Evidence, by_class: bool = True) -> int:
    """The held-out rows or groups that a score rests on: for classes, those of the rarest one."""
    rows = evidence.rows()
    units, y = evidence.units[rows], evidence.y[rows]
    if not (by_class and evidence.target.classes):
        return int(np.count_nonzero(np.bincount(units)))
    return min(int(np.count_nonzero(np.bincount(units[y == label]))) for label in np.unique(y))
