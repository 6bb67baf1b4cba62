"""Which tests suit which design, and refusals of a `[compare]` that cannot work."""

from math import inf

from foldwise.schemas.design import Design
from foldwise.schemas.errors import FoldwiseError
from foldwise.schemas.spec import CompareSpec, Test
from foldwise.tasks.stats.metrics import METRICS

FEWEST_FOR_DELONG = 20  # test rows of a class; on fewer, its normal approximation finds false winners
T_TESTS: tuple[Test, ...] = ("calibrated_t", "guarded_t", "corrected_t", "paired_t")
FIVE_BY_TWO_TESTS: tuple[Test, ...] = ("five_by_two_t", "five_by_two_f")
TEST_LABELS: dict[Test, str] = {
    "calibrated_t": "the calibrated t-test",
    "guarded_t": "the guarded t-test",
    "corrected_t": "the corrected t-test",
    "paired_t": "the textbook paired t-test",
    "five_by_two_t": "Dietterich's 5×2 t-test",
    "five_by_two_f": "Alpaydin's 5×2 F-test",
    "mcnemar": "McNemar's test",
    "delong": "DeLong's test",
    "row_bootstrap": "a bootstrap of the test rows",
    "wilcoxon": "Wilcoxon's signed-rank test",
}


def _has_independent_rows(design: Design) -> bool:
    """Groups multiply a variance by at most their size, so a few copied rows do no harm."""
    return design.group_size <= 1.02 and not design.in_time_order


def row_tests(design: Design, metric: str) -> tuple[Test, ...]:
    """The tests on one set of held-out rows. The default comes first."""
    if _has_independent_rows(design) and metric == "accuracy":
        return "mcnemar", "row_bootstrap"
    if _has_independent_rows(design) and metric == "roc_auc" and len(design.class_rows) == 2:
        few = min(design.class_rows) < FEWEST_FOR_DELONG
        return ("row_bootstrap", "delong") if few else ("delong", "row_bootstrap")
    return ("row_bootstrap",)


def suitable_tests(design: Design, metric: str) -> tuple[Test, ...]:
    """The default comes first."""
    if design.method == "loocv":
        return ()
    if design.splits == 1:
        return row_tests(design, metric)
    if design.method == "time":  # here the guarded test already keeps well under 5% false positives
        return "guarded_t", *(test for test in T_TESTS if test != "guarded_t")
    return T_TESTS + FIVE_BY_TWO_TESTS * (design.method == "five_by_two")


def check_test(test: Test | None, design: Design, metric: str) -> Test | None:
    """The deciding test: the one asked for, or else the default. Leave-one-out has none."""
    suitable = suitable_tests(design, metric)
    if test is None or test in suitable:
        return test or next(iter(suitable), None)
    instead = "Remove the key" + (f", or choose {' or '.join(suitable)}." if suitable else ", or use folds.")
    raise FoldwiseError(f'compare.test is "{test}", but {_objection(test, design)}. {instead}')


def check_margin(rules: CompareSpec, metric: str) -> None:
    low, high = METRICS[metric].bounds if metric in METRICS else (0, inf)
    span = 1 if metric == "r2" else high - low
    if (rules.negligible or 0) >= span / 2:
        raise FoldwiseError(
            f"negligible is {rules.negligible:g}, which would make any gap in {METRICS[metric].label} negligible. "
            "It is in the metric's own units, so two points are 0.02."
        )


def _objection(test: Test, design: Design) -> str:
    if design.method == "loocv":
        return "leave-one-out supports no test, because its training sets are nearly the same"
    if test == "wilcoxon":
        return "that test compares models across data sets, and folds are not independent data sets"
    if test in FIVE_BY_TWO_TESTS:
        return 'that test needs split.method = "five_by_two"'
    if test in T_TESTS:
        return "a t-test needs several splits, and there is only one"
    if design.splits > 1:
        return f"that test is for one held-out set, and there are {design.splits} splits"
    if not _has_independent_rows(design):
        bond = "time order" if design.in_time_order else "groups"
        return f"that test needs independent rows, and these come in {bond}"
    subject = "accuracy" if test == "mcnemar" else "the ROC AUC of two classes"
    return f"that test compares only {subject}"
