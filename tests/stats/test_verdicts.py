import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import special, stats

from foldwise.tasks.stats.metrics import METRICS, Target, metrics_for
from foldwise.tasks.stats.words import number

Y = np.arange(400) % 2


def seeing(signal, seed, y=Y):
    """A model whose scores for the two classes are `signal` standard deviations apart."""
    chance = special.expit(signal * (y - 0.5) + np.random.default_rng(seed).normal(size=len(y)))
    return lambda train, test: chance[test]


def pair(result, a, b, metric=None):
    rows = result.comparisons.filter(pl.col("decides"), model_a=a, model_b=b)
    return (rows.filter(metric=metric) if metric else rows).row(0, named=True)


@pytest.mark.parametrize("metric", ["accuracy", "log_loss"])
def test_the_better_model_wins_whichever_way_the_metric_points(run, metric):
    result = run(Y, {"weak": seeing(1, 0), "strong": seeing(3, 1)}, [metric])
    assert result.verdicts == {"strong": "winner", "weak": "beaten", "baseline": "beaten"}
    assert result.conclusion.verdict.startswith("strong wins. strong leads weak by")
    assert "interval +" in result.conclusion.verdict
    assert result.report["model"][0] == "strong"
    row, compared = result.row("weak", metric), pair(result, "strong", "weak")
    assert METRICS[metric].sign * compared["difference"] > 0
    assert (row["rank"], row["difference"], row["p_adjusted"]) == approx(
        (2, -compared["difference"], compared["p_adjusted"])
    )


def test_a_model_against_itself_is_a_tie(run):
    result = run(Y, {"a": seeing(2, 0), "b": seeing(2, 0)}, ["roc_auc", "f1"])
    rows = result.comparisons.filter(model_a="a", model_b="b")
    assert rows.select("difference", "p_value").rows() == [(0, 1)] * 8
    assert result.row("a", "roc_auc")["rank"] == result.row("b", "roc_auc")["rank"] == 1
    assert result.conclusion.verdict == "No clear winner. a and b have the same ROC AUC."


def test_noise_ranked_by_f1_is_no_better_than_chance(run):
    y = (np.arange(400) % 5 == 0).astype(int)
    result = run(y, {"coin": seeing(0, 0, y)}, ["f1"], reference="baseline")
    assert pair(result, "coin", "baseline")["p_adjusted"] < 0.001
    assert "no better than chance" in result.conclusion.verdict
    assert result.conclusion.winner is None
    assert result.conclusion.decisions[0].decision == "cannot tell"


def test_calling_everything_normal_is_never_the_winner(run):
    y = (np.arange(2000) < 20).astype(int)
    result = run(y, {"detector": seeing(4, 0, y)}, ["accuracy"])
    assert result.verdicts == {"baseline": "contender", "detector": "beaten"}
    assert "ignores the features" in result.conclusion.verdict
    assert "Do not choose by accuracy" in result.conclusion.recommendation


def test_a_constant_gap_is_tested_on_the_rows_of_one_repeat(run):
    y = np.arange(20) % 2
    result = run(y, {"perfect": lambda train, test: y[test].astype(float)}, ["accuracy", "roc_auc", "recall"])
    for metric in "accuracy", "roc_auc", "recall":
        row = pair(result, "perfect", "baseline", metric)
        assert row["p_value"] == approx(stats.binomtest(10, 10).pvalue)
        assert "stands in" in row["note"]
    assert result.conclusion.winner == "perfect"


def test_the_report_says_when_the_textbook_test_would_have_named_a_winner(run):
    models = {"a": seeing(2, 0), "b": seeing(2.1, 2)}
    guarded, textbook = run(Y, models, ["roc_auc"]), run(Y, models, ["roc_auc"], test="paired_t")
    assert guarded.conclusion.winner is None
    assert any(
        f"would have called {textbook.conclusion.winner} the winner" in note
        for note in guarded.conclusion.notes
    )
    assert set(textbook.comparisons.filter("decides")["test"]) == {"paired_t"}


def test_each_challenger_ends_in_switch_keep_or_cannot_tell(run):
    models = {"live": seeing(2, 0), "better": seeing(4, 1), "alike": seeing(2, 2), "broken": None}
    models["worse"] = seeing(0.5, 3)
    result = run(Y, models, ["brier"], reference="live")
    decisions = {one.model: one for one in result.conclusion.decisions}
    assert {model: one.decision for model, one in decisions.items()} == {
        "better": "switch", "alike": "cannot tell", "worse": "keep", "broken": "cannot tell",
    }  # fmt: skip
    smallest = result.comparisons.filter(
        "decides",
        (pl.col("model_a") == "live") | (pl.col("model_b") == "live"),
        pl.col("model_b") != "baseline",
    )["p_value"].min()
    assert min(one.p_adjusted or 1 for one in decisions.values()) == approx(3 * smallest, abs=0)
    assert result.conclusion.recommendation.startswith("Switch to better")


def test_a_failed_reference_decides_nothing(run):
    conclusion = run(Y, {"live": None, "new": seeing(3, 0)}, ["roc_auc"], reference="live").conclusion
    assert {one.decision for one in conclusion.decisions} == {"cannot tell"}
    assert "live failed" in conclusion.decisions[0].text


def test_equivalent_and_not_enough_evidence_are_different_verdicts(run):
    models = {"slow": seeing(2, 0), "quick": seeing(2, 1)}
    wide, narrow = (
        run(Y, models, ["roc_auc"], negligible=w, seconds={"quick": 0.1}).conclusion for w in (0.1, 0.001)
    )
    assert "practically equivalent" in wide.verdict
    assert "equivalent" not in narrow.verdict
    assert any("not enough evidence" in note for note in narrow.notes)
    assert "cheapest to fit is quick" in wide.recommendation


def test_a_contender_that_only_noise_keeps_in_is_not_recommended_for_being_cheap(run):
    rng = np.random.default_rng(0)
    y, miss = rng.normal(0, 100, 600), rng.normal(size=600)
    sizes = iter([20, 15, 16, 33, 28, 17, 20])  # of its errors, fit by fit
    models = {
        "best": lambda _, test: (y + 13 * miss)[test],
        "near": lambda _, test: (y + 14 * miss)[test],
        "wild": lambda _, test: (y + next(sizes) * miss)[test],
    }
    result = run(y, models, ["rmse"], method="kfold", folds=3, repeats=2, seconds={"wild": 0.1})
    assert [result.verdicts[model] for model in models] == ["contender", "beaten", "contender"]
    advice = result.conclusion.recommendation
    assert advice.startswith("best is the best bet. Only scores that vary from split to split keep wild in")
    assert "cheapest" not in advice


def test_a_narrowly_beaten_twin_of_the_leader_does_not_make_a_steady_contender_erratic(run):
    rng = np.random.default_rng(0)
    y, (miss, other) = rng.normal(0, 100, 600), stats.zscore(rng.normal(size=(2, 600)), axis=1)
    models = {
        "best": lambda _, test: (y + 13 * miss)[test],
        "twin": lambda _, test: (y + 13.01 * miss)[test],
        "steady": lambda _, test: (y + 13.2 * other)[test],
    }
    result = run(y, models, ["rmse"], method="kfold", seconds={"steady": 0.1})
    assert result.verdicts["twin"] == "beaten"
    assert result.conclusion.recommendation.endswith("the cheapest to fit is steady.")


def test_the_chance_of_being_better_follows_the_direction_of_the_metric(run):
    result = run(Y, {"weak": seeing(1, 0), "strong": seeing(3, 1)}, ["log_loss"], negligible=0.01)
    assert pair(result, "strong", "weak")["p_a_better"] > 0.99


def test_an_undefined_ranking_metric_is_explained(run):
    some = run(Y, {"labels": lambda train, test: Y[test], "m": seeing(2, 0)}, ["log_loss"])
    assert some.verdicts == {"m": "winner", "baseline": "beaten", "labels": "untested"}
    assert "leaves out labels" in some.conclusion.notes[0]
    none = run(Y, {"never": lambda train, test: 0 * test}, ["precision"])
    assert set(none.verdicts.values()) == {"untested"}
    assert "undefined for every model" in none.conclusion.verdict


def test_leave_one_out_gives_no_verdict(run):
    result = run(Y, {"m": seeing(3, 0)}, ["balanced_accuracy"], method="loocv")
    assert set(result.verdicts.values()) == {"untested"}
    assert result.comparisons.is_empty()
    assert "leave-one-out" in result.conclusion.verdict


def test_folds_of_one_class_each_give_a_pooled_gap_but_no_test(run):
    result = run(Y, {"m": seeing(3, 0)}, ["roc_auc"], folds=10, groups=np.arange(400) % 10)
    gap = result.row("m", "roc_auc")["pooled"] - result.row("baseline", "roc_auc")["pooled"]
    assert pair(result, "m", "baseline")["difference"] == approx(gap)
    assert set(result.verdicts.values()) == {"untested"}
    assert "allow no test" in result.conclusion.verdict


def test_one_holdout_gets_the_test_of_each_metric(run):
    models = {"weak": seeing(1, 0), "strong": seeing(4, 1)}
    result = run(Y, models, ["roc_auc", "accuracy", "f1"], method="holdout", repeats=1)
    deciding = dict(result.comparisons.filter("decides").select("metric", "test").rows())
    assert deciding == {"roc_auc": "delong", "accuracy": "mcnemar", "f1": "row_bootstrap"}
    assert result.conclusion.winner == "strong"


def test_copies_of_a_group_add_no_evidence(run):
    rng, groups = np.random.default_rng(0), np.arange(200).repeat(9)
    y, guess = rng.normal(size=(2, 200))[:, groups]

    def width(**options):
        result = run(
            y, {"m": lambda train, test: guess[test]}, ["mae"], method="holdout", repeats=1, **options
        )
        row = pair(result, "baseline", "m")
        return row["ci_high"] - row["ci_low"]

    assert width(groups=groups) / width() == approx(3, rel=0.25)


def test_the_best_of_many_equal_models_is_corrected_towards_their_true_score(run):
    errors = []
    for seed in range(0, 80, 10):
        result = run(Y, {f"m{i}": seeing(1, seed + i) for i in range(10)}, ["accuracy"], repeats=1)
        errors.append([result.report["estimate"][0], result.conclusion.corrected_leader] - special.ndtr(0.5))
    picked, corrected = np.mean(errors, axis=0)
    assert picked > 0.025
    assert abs(corrected) < picked / 2


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    seed=st.integers(0, 10_000),
    n=st.integers(8, 20),
    classes=st.sampled_from([0, 2, 3]),
    plan=st.sampled_from(
        [("kfold", 4, 2), ("holdout", 1, 1), ("holdout", 1, 3), ("five_by_two", 2, 5), ("loocv", 1, 1)]
    ),
    group_size=st.sampled_from([1, 2]),
)
def test_tiny_tables_end_in_words_and_sound_numbers(run, seed, n, classes, plan, group_size):
    rng = np.random.default_rng(seed)
    y = (
        np.sort(np.r_[np.arange(classes).repeat(2), np.zeros(n, int)][:n])
        if classes
        else rng.integers(2, size=n) * 1.0
    )
    guess = rng.dirichlet(np.ones(classes), n) if classes else rng.random(n)
    models = {
        "perfect": lambda _, test: y[test],
        "constant": lambda _, test: 0 * y[test],
        "random": lambda _, test: guess[test],
    }
    options = dict(zip(["method", "folds", "repeats"], plan, strict=True))
    metric = str(rng.choice(metrics_for(Target(classes))))
    result = run(
        y,
        models,
        [metric],
        groups=np.arange(n) // group_size,
        rounds=2,
        reference="random",
        negligible=0.01,
        **options,
    )
    assert not re.search(r"\b(nan|inf|None)\b", result.conclusion.model_dump_json())
    for row in result.report.iter_rows(named=True):
        least, most = METRICS[row["metric"]].bounds
        assert (
            row["note"]
            if row["estimate"] is None
            else least <= row["ci_low"] <= row["estimate"] <= row["ci_high"] <= most
        )


@pytest.mark.parametrize(
    ("value", "text"), [(0.00204, "0.0020"), (0.0996, "0.10"), (12345.6, "12,346"), (2e-9, "2.0e-09")]
)
def test_numbers_keep_two_significant_digits(value, text):
    assert number(value) == text


def test_the_stated_gap_is_the_tables_although_some_splits_lack_a_score(run):
    y = (np.arange(400) % 10 == 0).astype(int)
    shy, bold = np.zeros(400, dtype=int), y | (np.arange(400) % 10 == 1)
    shy[[0, 10, 20, 30, 40, 1]] = 1
    result = run(y, {"shy": lambda _, test: shy[test], "bold": lambda _, test: bold[test]}, ["precision"])
    row = pair(result, "shy", "bold")
    assert "left out" in row["note"] and row["difference"] == approx(
        5 / 6 - result.row("bold", "precision")["estimate"]
    )
    assert row["ci_low"] < row["difference"] < row["ci_high"]


def test_a_leader_that_costs_more_than_flagging_every_row_is_not_recommended(run):
    y = (np.arange(400) % 4 == 0).astype(int)
    dear, cheap = (
        run(y, {"m": seeing(2, 0, y)}, ["cost"], costs={"false_positive": 1, "false_negative": miss})
        for miss in (50, 3)
    )
    assert dear.conclusion.recommendation.startswith("Flagging every row, with no model, would score 0.750")
    assert cheap.conclusion.recommendation == "Choose m."


def test_dear_misses_are_pointed_out_whichever_metric_ranks(run):
    result = run(Y, {"m": seeing(2, 0)}, ["roc_auc"], costs={"false_positive": 1, "false_negative": 50})
    assert result.conclusion.recommendation.startswith("Flagging every row, with no model, would score 0.500")


def test_a_model_that_is_cheaper_than_flagging_every_row_is_named(run):
    sharp, blunt = seeing(3, 0), seeing(2.9, 0)
    models = {"sharp": sharp, "wary": lambda train, test: blunt(train, test) ** 0.25}
    result = run(Y, models, ["roc_auc"], costs={"false_positive": 1, "false_negative": 60})
    assert re.search(r"sharp does not beat\. wary scores .*ranked by cost", result.conclusion.recommendation)


def test_a_lead_in_every_period_that_the_test_doubts_is_not_blamed_on_the_features(measure):
    day = np.arange(300)
    level = (day / 10) ** 2.5
    frame = pl.DataFrame({"day": day, "a": level, "y": level + np.random.default_rng(0).normal(size=300)})
    few = measure(frame, ["linear"], {"data.time": "day"}).conclusion
    assert (
        "ahead of the baseline in all 5 periods" in few.verdict and "split.folds = 15" in few.recommendation
    )
    assert not any("textbook" in note for note in few.notes)
    assert measure(frame, ["linear"], {"data.time": "day", "split.folds": 15}).conclusion.winner == "linear"


def test_flagging_every_row_is_scored_on_the_same_folds_as_the_models(run):
    groups = np.arange(400) // 80
    y = (np.arange(400) % 80 < np.array([4, 8, 16, 60, 72])[groups]).astype(int)
    shy = {"shy": lambda train, test: 0.1 + 0.1 * y[test]}
    advice = run(y, shy, ["f1"], groups=groups, repeats=1).conclusion.recommendation
    shares = np.bincount(groups, y) / 80
    assert f"would score {np.mean(2 * shares / (1 + shares)):.3f} F1" in advice


def test_no_switch_is_advised_to_a_model_that_costs_more_than_flagging_every_row(run):
    models, costs = {"old": seeing(0.5, 0), "new": seeing(2, 0)}, {"false_positive": 1, "false_negative": 50}
    conclusion = run(Y, models, ["cost"], costs=costs, reference="old").conclusion
    assert (
        conclusion.decisions[0].text.endswith("does as well on cost.")
        and "Switch to no other model yet" in conclusion.recommendation
    )


def test_a_leader_that_flags_every_row_is_said_to_need_no_model(run):
    def always(train, test):
        return np.tile([0.0, 1.0], (len(test), 1))

    conclusion = run(Y, {"m": always}, ["f1"]).conclusion
    assert (
        conclusion.recommendation.startswith("Flagging every row")
        and "beat chance" in conclusion.recommendation
    )
    assert any("Chance is judged on ROC AUC" in note for note in conclusion.notes)


def test_the_models_that_cost_more_than_flagging_every_row_are_named_and_get_no_switch(run):
    models = {"old": seeing(0.1, 0), "mid": seeing(1.2, 0), "new": seeing(3, 0)}
    costs = {"false_positive": 1, "false_negative": 4}
    conclusion = run(Y, models, ["cost"], costs=costs, reference="old").conclusion
    assert conclusion.notes[0] == "On cost, mid and old do no better than flagging every row (0.500)."
    new, mid = conclusion.decisions
    assert new.decision == "switch" and mid.text.endswith("flagging every row does as well on cost.")
    assert conclusion.flag_all == {"cost": pytest.approx(0.5)}


def test_coarse_periods_get_no_luck_correction_and_claim_no_test_that_was_not_made(measure):
    rng, year = np.random.default_rng(0), np.repeat([2020, 2021, 2022, 2023], 150)
    a = rng.normal(size=600) * np.where(year == 2023, 4, 1)
    frame = pl.DataFrame({"year": year, "a": a, "y": 2 * a + rng.normal(size=600)})
    folds = measure(frame, ["linear", "tree"], {"data.time": "year"}).conclusion
    assert folds.test and not any("partly luck" in note for note in folds.notes)
    holdout = measure(frame, ["linear", "tree"], {"data.time": "year", "split.method": "holdout"}).conclusion
    assert "allow no test" in holdout.verdict and holdout.test is None
