import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from foldwise.schemas.design import Design
from foldwise.schemas.errors import FoldwiseError
from foldwise.tasks.stats.designs import check_test
from foldwise.tasks.stats.intervals import wilson
from foldwise.tasks.stats.significance import Outcome, delong, fold_test, holm, mcnemar, midranks


def on_folds(test, given, b=None):
    share = 1 / given["folds"] if "folds" in given else given["n_test"] / (given["n_test"] + given["n_train"])
    a = np.ravel(given["a"])
    return fold_test(test, a, np.ravel(given["b"]) if b is None else b * a, share, share / (1 - share))


@pytest.mark.parametrize("test", ["paired_t", "corrected_t", "guarded_t"])
def test_t_tests_match_scipy_and_baycomp(reference, test):
    for case in reference(test):
        outcome, expected = (
            on_folds(test, {"folds": 5} | case["input"] if test == "paired_t" else case["input"]),
            case["expected"],
        )
        assert (outcome.statistic, outcome.df, outcome.p_value) == approx(
            (expected["t"], expected["df"], expected["p"])
        )
        assert outcome.interval == approx(expected["ci95"])
        if "ci95_a" in expected:
            assert on_folds(test, case["input"], b=0).interval == approx(expected["ci95_a"])


def test_five_fold_differences_give_the_known_t_and_p():
    given = {"a": [0.02, 0.04, 0, 0.03, 0.01], "b": [0.0] * 5, "folds": 5}
    paired, corrected = on_folds("paired_t", given), on_folds("corrected_t", given)
    assert (paired.statistic, paired.p_value) == approx((2.8284, 0.0474), abs=1e-4)
    assert (corrected.statistic, corrected.p_value) == approx((1.8856, 0.1324), abs=1e-4)


def test_equivalence_matches_baycomp(reference):
    for case in reference("bayes_rope"):
        outcome = on_folds("corrected_t", case["input"])
        if case["id"].startswith("zero_variance"):
            outcome = Outcome(outcome.difference, 0)
        expected = [case["expected"][key] for key in ("p_a_better", "p_rope", "p_b_better")]
        assert outcome.chances(case["input"]["rope"]) == approx(expected, abs=1e-9)


def test_five_by_two_tests_match_mlxtend(reference):
    for case in reference("five_by_two"):
        t, f = (on_folds(test, case["input"] | {"folds": 2}) for test in ("five_by_two_t", "five_by_two_f"))
        ours = {"t": t.statistic, "p_t": t.p_value, "F": f.statistic, "p_F": f.p_value}
        assert ours == approx(case["expected"])


def test_five_by_two_with_agreeing_halves_has_a_finite_p():
    a = np.repeat([0.1, 0.2, 0.3, 0.2, 0.1], 2)
    outcome = fold_test("five_by_two_f", a, np.zeros(10), 0.5, 1)
    assert outcome.p_value == fold_test("guarded_t", a, np.zeros(10), 0.5, 1).p_value
    assert "stands in" in outcome.note


def test_mcnemar_matches_statsmodels(reference):
    for case in reference("mcnemar"):
        b, c = case["input"]["only_a_right"], case["input"]["only_b_right"]
        right_a, right_b = np.repeat([[True, False, True], [False, True, True]], [b, c, 9], axis=1)
        outcome = mcnemar(right_a, right_b)
        assert outcome.p_value == approx(case["expected"]["p"])
        assert outcome.difference == approx(right_a.mean() - right_b.mean())


def test_delong_matches_proc(reference):
    for case in reference("delong"):
        y, a, b = (np.array(case["input"][key]) for key in ("y", "score_a", "score_b"))
        outcome, expected = delong(y == 1, a, b), case["expected"]
        assert outcome.difference == approx(expected["auc_a"] - expected["auc_b"])
        assert outcome.error**2 == approx(expected["var_a"] + expected["var_b"] - 2 * expected["cov"])
        assert (outcome.statistic, outcome.p_value) == approx((expected["z"], expected["p"]))


def test_holm_matches_statsmodels_and_skips_untested_pairs(reference):
    for case in reference("holm"):
        adjusted = holm(np.array([np.nan, *case["input"]["p"]]))
        np.testing.assert_allclose(adjusted, [np.nan, *case["expected"]["adjusted"]])


def test_wilson_matches_statsmodels(reference):
    for case in reference("wilson"):
        x, n = case["input"]["x"], case["input"]["n"]
        assert wilson(x / n, n) == approx(case["expected"]["ci95"], abs=1e-12)


@given(st.lists(st.integers(0, 5), min_size=1))
def test_midranks_match_scipy(values):
    assert midranks(np.array(values)).tolist() == stats.rankdata(values).tolist()


def test_rounding_errors_are_no_spread():
    a = np.array([0.1, 0.2, 0.7, 0.9])
    assert fold_test("paired_t", a, a + 0.3 - 0.3, 0.25, 1 / 3).p_value == 1
    assert not fold_test("paired_t", a + 0.1, a, 0.25, 1 / 3).tested


def test_an_undefined_split_is_left_out_for_the_pair():
    a, b = np.array([0.5, np.nan, 0.7, 0.9, 0.6]), np.array([0.4, 0.1, 0.3, np.nan, 0.55])
    outcome = fold_test("paired_t", a, b, 0.2, 0.25)
    assert outcome.p_value == approx(stats.ttest_rel(a, b, nan_policy="omit").pvalue)
    assert "2 of 5" in outcome.note


def test_the_detectable_gap_is_found_four_times_in_five():
    gap = Outcome(0, 1, 24).detectable(0.05)
    assert stats.nct.sf(stats.t.ppf(0.975, 24), 24, gap) == approx(0.8, abs=0.005)


def design(method, folds=1, repeats=1, **others):
    fixed = {"rounds": 0, "test_share": 0.2, "test_to_train": 0.25, "class_rows": (50, 50)}
    return Design(method=method, folds=folds, repeats=repeats, **fixed | others)


@pytest.mark.parametrize(
    ("plan", "metric", "test"),
    [
        (design("kfold", 5), "accuracy", "calibrated_t"),
        (design("five_by_two", 2, 5), "accuracy", "calibrated_t"),
        (design("holdout", repeats=10), "roc_auc", "calibrated_t"),
        (design("time", 5), "accuracy", "guarded_t"),
        (design("holdout"), "accuracy", "mcnemar"),
        (design("holdout"), "roc_auc", "delong"),
        (design("holdout", grouped=True, group_size=1.001), "roc_auc", "delong"),
        (design("holdout", class_rows=(95, 5)), "roc_auc", "row_bootstrap"),
        (design("holdout", class_rows=(50, 50, 50)), "roc_auc", "row_bootstrap"),
        (design("holdout"), "f1", "row_bootstrap"),
        (design("holdout", group_size=3), "accuracy", "row_bootstrap"),
        (design("loocv", 50), "accuracy", None),
    ],
)
def test_each_design_has_its_default_test(plan, metric, test):
    assert check_test(None, plan, metric) == test


@pytest.mark.parametrize(
    ("test", "plan", "reason"),
    [
        ("mcnemar", design("kfold", 5), "one held-out set"),
        ("mcnemar", design("holdout"), "only accuracy"),
        ("delong", design("holdout", group_size=3), "groups"),
        ("paired_t", design("holdout"), "several splits"),
        ("five_by_two_f", design("kfold", 5), "five_by_two"),
        ("wilcoxon", design("kfold", 5), "data sets"),
        ("guarded_t", design("loocv", 50), "leave-one-out"),
    ],
)
def test_an_unsuitable_test_is_refused_with_the_reason(test, plan, reason):
    with pytest.raises(FoldwiseError, match=reason):
        check_test(test, plan, "roc_auc")


@pytest.mark.parametrize(("most_df", "df"), [(np.inf, 24), (2, 2)])
def test_the_calibrated_test_widens_the_guarded_one_and_counts_few_groups_as_few(most_df, df):
    a, b = np.random.default_rng(0).normal(size=(2, 25))
    t = (a - b).mean() / ((a - b).std(ddof=1) * np.sqrt(1.15 * (1 / 5 + 1 / 4)))
    assert fold_test("calibrated_t", a, b, 1 / 5, 1 / 4, most_df).p_value == approx(
        2 * stats.t.sf(abs(t), df)
    )
