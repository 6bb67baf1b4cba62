import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

from foldwise.tasks.stats.ranking import critical_difference, rank_across, wilcoxon


def estimates(scores, metric="accuracy"):
    cells = np.ndenumerate(np.array(scores, dtype=float))
    return pl.DataFrame(
        [{"dataset": f"d{i}", "model": f"m{j}", "metric": metric, "value": v} for (i, j), v in cells]
    )


def ordered(datasets, models):
    """Model 0 is always the best, and the last one the worst."""
    return 0.9 - np.arange(models) / 10 + np.random.default_rng(0).random((datasets, models)) / 20


def test_ranks_and_tests_match_scipy_statsmodels_and_scikit_posthocs(reference):
    for case in reference("friedman") + reference("demsar2006")[1:]:
        scores, expected = case["input"]["scores"], case["expected"]
        ranks, comparisons, _ = rank_across(estimates(scores), 0.05)
        assert ranks.sort("model")["mean_rank"].to_list() == approx(expected["mean_ranks"])
        keys = ["chi2_tie_corrected", "p_chi2", "iman_davenport_F_tie_corrected", "p_F", "cd_05"]
        columns = ["statistic", "p_value", "iman_davenport", "p_iman_davenport", "critical_difference"]
        assert ranks.select(columns).row(0) == approx([expected[key] for key in keys])
        apart = abs(expected["mean_ranks"][0] - expected["mean_ranks"][-1])
        assert critical_difference(*np.shape(scores), expected["nemenyi_p"][0][-1]) == approx(apart, rel=1e-4)
        for pair in expected["wilcoxon"]:
            models = [f"m{j}" for j in pair["pair"]]
            row = comparisons.filter(pl.col("model_a").is_in(models), pl.col("model_b").is_in(models))
            assert row.select("statistic", "p_value", "p_adjusted").row(0) == approx(
                (pair["T"], pair["p_exact"], pair["p_holm"])
            )


def test_demsars_table_6(reference):
    case = reference("demsar2006")[0]
    printed, expected = np.array(case["input"]["ranks"]), case["expected"]
    ranks, _, _ = rank_across(estimates(printed, "rmse"), 0.05)
    assert ranks.sort("model")["mean_rank"].to_list() == approx(expected["mean_ranks"], abs=0.001)
    # The paper makes no correction for ties.
    correction = np.mean([stats.tiecorrect(row) for row in printed])
    assert ranks["statistic"][0] * correction == approx(expected["chi2_no_tie_correction"], abs=0.011)
    assert [critical_difference(14, 4, alpha) for alpha in (0.05, 0.1)] == approx(
        [expected["cd_05"], expected["cd_10"]], abs=0.011
    )
    q = [critical_difference(6, k, 0.05) / np.sqrt(k * (k + 1) / 36) for k in range(2, 11)]
    assert q == approx(expected["q_05_for_2_to_10_models"], abs=0.002)
    scores = np.array(case["input"]["scores"])
    assert wilcoxon(scores[:, 1], scores[:, 0]).statistic == expected["wilcoxon_model1_vs_model0"]["r_minus"]


def test_wilcoxon_on_many_data_sets_matches_scipy():
    a, b = np.random.default_rng(0).normal(size=(2, 300))
    assert wilcoxon(a + 0.1, b).p_value == approx(stats.wilcoxon(a + 0.1, b).pvalue)


@pytest.mark.parametrize(("metric", "winner"), [("accuracy", "m0"), ("rmse", "m2")])
def test_a_model_that_is_always_best_wins(metric, winner):
    ranks, comparisons, verdict = rank_across(estimates(ordered(8, 3), metric), 0.05)
    assert verdict.startswith(f"{winner} wins.")
    assert ranks["p_iman_davenport"][0] == approx(6.0**-7)
    assert set(comparisons["dataset"]) == {"*"}


@pytest.mark.parametrize("datasets", [1, 2, 5])
def test_too_few_data_sets_name_no_winner(datasets):
    ranks, _, verdict = rank_across(estimates(ordered(datasets, 2)), 0.05)
    assert ranks["mean_rank"].to_list() == [1, 2]
    assert verdict.startswith("No clear winner.")
    assert "at least 6" in verdict


def test_all_models_tied_gives_p_of_one():
    ranks, comparisons, verdict = rank_across(estimates(np.ones((9, 3))), 0.05)
    assert {*ranks["p_value"], *ranks["p_iman_davenport"], *comparisons["p_value"]} == {1}
    assert "m0, m1 and m2 share" in verdict


def test_the_verdict_names_what_was_left_out():
    scores = ordered(9, 4)
    scores[:5, 3] = scores[8, 1] = np.nan
    other = estimates(ordered(1, 4), "rmse").with_columns(dataset=pl.lit("prices"))
    ranks, _, verdict = rank_across(pl.concat([other, estimates(scores)]), 0.05)
    assert ranks.filter(metric="accuracy")["model"].to_list() == ["m0", "m1", "m2"]
    for words in "on 8 data sets", "m3 (not scored", "d8 (some models", "prices (ranked by another metric)":
        assert words in verdict


def test_a_targets_units_change_no_test_across_data_sets():
    scores = np.random.default_rng(0).uniform(1, 2, (12, 3))
    plain, scaled = (
        rank_across(estimates(s, "rmse"), 0.05)[1] for s in (scores, scores * 10.0 ** np.arange(12)[:, None])
    )
    assert plain["p_value"].to_list() == scaled["p_value"].to_list()


def test_two_models_need_only_wilcoxons_test():
    gaps = np.r_[-0.001, -0.002, -0.003, np.linspace(0.05, 0.1, 8)]
    ranks, _, verdict = rank_across(estimates(np.c_[0.8 + gaps, np.full(11, 0.8)]), 0.05)
    assert ranks["p_iman_davenport"][0] > 0.05 and verdict.startswith("m0 wins.")


def test_the_baseline_wins_no_league():
    scores = estimates(ordered(8, 2)).with_columns(pl.col("model").replace("m0", "baseline"))
    assert rank_across(scores, 0.05)[2].startswith("No clear winner. baseline has the best mean rank")
