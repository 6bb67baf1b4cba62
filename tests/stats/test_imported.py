import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx

from foldwise import FoldwiseError, compare


def table(metric="accuracy", **models):
    rows = [
        (model, fold, metric, value) for model, values in models.items() for fold, value in enumerate(values)
    ]
    return pl.DataFrame(rows, ["model", "fold", "metric", "value"], orient="row")


SCORES = table(a=[0.82, 0.84, 0.80, 0.83, 0.81], b=[0.8] * 5)


def p_of(result, test):
    return result.comparisons.filter(test=test)["p_value"].item()


def test_every_way_to_give_the_design_matches_baycomp(reference):
    for case in reference("corrected_t"):
        given = case["input"]
        scores, k = table(a=given["a"], b=given["b"]), given.get("folds", 5)
        repeated = scores.with_columns(repeat=pl.col("fold") // k, fold=pl.col("fold") % k)
        for result in compare(scores, folds=k), compare(scores, test_share=1 / k), compare(repeated):
            assert p_of(result, "corrected_t") == approx(case["expected"]["p"])


def test_five_by_two_is_recognised_in_any_row_order(reference):
    case = reference("five_by_two")[0]
    scores = table(a=np.ravel(case["input"]["a"]), b=np.ravel(case["input"]["b"]))
    scores = scores.with_columns(repeat=pl.col("fold") // 2, fold=pl.col("fold") + 1).reverse()
    result = compare(scores, test="five_by_two_f")
    assert p_of(result, "five_by_two_t") == approx(case["expected"]["p_t"])
    assert result.comparisons.filter("decides")["p_value"].item() == approx(case["expected"]["p_F"])


def test_files_and_pandas_give_the_same_answer(tmp_path):
    scores = table(a=[0.82, 0.84, None, 0.83, 0.81], NA=[0.8] * 5)
    scores.write_csv(tmp_path / "s[1].csv", null_value="NA")
    scores.write_parquet(tmp_path / "s.parquet")
    scores.rename(str.title).write_csv(
        tmp_path / "excel.csv", separator=";", decimal_comma=True, include_bom=True
    )
    for source in *tmp_path.iterdir(), pd.DataFrame(scores.to_dicts()):
        assert_frame_equal(compare(source, folds=5).comparisons, compare(scores, folds=5).comparisons)


def test_a_runs_own_scores_give_the_runs_verdict(run):
    y, noise = np.arange(200) % 2, np.random.default_rng(0).random((2, 200))
    models = {
        "a": lambda _, test: (y + 2 * noise[0])[test] / 3,
        "b": lambda _, test: (y + 3 * noise[1])[test] / 4,
    }
    ours = run(y, models, ["roc_auc"], rounds=3)
    again = compare(ours.scores)
    assert again.verdict == ours.conclusion.verdict
    assert_frame_equal(again.comparisons.filter(metric="roc_auc"), ours.comparisons)


def test_an_unknown_metric_follows_the_given_direction():
    scores = table("gini", a=[0.9, 0.91, 0.92], b=[0.5, 0.52, 0.5])
    assert compare(scores, folds=3, higher_is_better={"gini": True}).verdict.startswith("a wins")
    lower = compare(scores, folds=3, higher_is_better={"gini": False}, reference="a")
    assert lower.verdict.startswith("b wins")
    assert lower.notes[0].startswith("Switch to b")


def test_a_constant_gap_is_no_proof():
    result = compare(table(a=[0.9] * 25, b=[0.8] * 25), folds=5)
    assert p_of(result, "guarded_t") == approx(2 / 2**5)
    assert result.verdict.startswith("No clear winner.")


def test_several_data_sets_are_ranked_with_or_without_folds():
    scores = pl.concat(SCORES.with_columns(dataset=pl.lit(name)) for name in "uvwxyz")
    with_design, without = compare(scores, folds=5), compare(scores.filter(fold=0).drop("fold"))
    assert set(with_design.comparisons["dataset"]) == set("*uvwxyz")
    assert set(compare(scores).comparisons["dataset"]) == {"*"}
    for result in with_design, without:
        assert result.ranks["mean_rank"].to_list() == [1, 2]
        assert p_of(result, "wilcoxon") == approx(2 / 2**6)


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        (SCORES, {}, "--folds"),
        (SCORES.with_columns(repeat="fold"), {}, "--test-share"),
        (SCORES, {"folds": 3}, "divide the 5 splits"),
        (SCORES, {"folds": 5, "test_share": 0.2}, "not both"),
        (SCORES, {"test_share": 20}, "between 0 and 1"),
        (SCORES.with_columns(repeat=pl.col("fold") // 3), {}, "from 2 to 3 folds"),
        (SCORES.head(9), {"folds": 5}, "different folds.*b has no accuracy for fold 4"),
        (pl.concat([SCORES, SCORES.head(1)]), {"folds": 5}, "two scores"),
        (SCORES.drop("metric"), {"folds": 5}, 'no column "metric"'),
        (SCORES.with_columns(value=-pl.col("value")), {"folds": 5}, "natural sign"),
        (SCORES.head(0), {"folds": 5}, "no rows"),
        (SCORES.head(5), {"folds": 5}, "one model"),
        (SCORES.filter(fold=0), {"test_share": 0.2}, "no test"),
        (SCORES.with_columns(value=pl.lit("good")), {"folds": 5}, 'holds "good"'),
        (SCORES.with_columns(fold=None), {"folds": 5}, "empty in row 1"),
        (SCORES.with_columns(metric=pl.lit("gini")), {"folds": 5}, "--higher gini"),
        (SCORES, {"folds": 5, "higher_is_better": {"acuracy": True}}, 'Did you mean "accuracy"'),
        (SCORES, {"folds": 5, "reference": "c"}, 'no model "c"'),
        (SCORES, {"folds": 5, "alpha": 5}, "alpha is 5"),
        (SCORES, {"folds": 5, "test": "mcnemar"}, "each row's prediction"),
        (SCORES, {"folds": 5, "test": "wilcoxon"}, "not data sets"),
        (SCORES, {"folds": 5, "test": "five_by_two_t"}, "5 repeats of 2 folds"),
        ("nowhere.csv", {}, "no file"),
    ],
)
def test_bad_scores_are_refused_with_the_reason(scores, options, message):
    with pytest.raises(FoldwiseError, match=message):
        compare(scores, **options)


def test_across_data_sets_the_verdict_stays_on_the_first_metric_when_it_has_a_gap():
    rows = [
        {"dataset": f"d{at}", "model": model, "metric": metric, "value": 0.5 + at / 100 + sign * edge / 10}
        for at in range(12)
        for metric, sign in (("accuracy", 1), ("f1", -1))
        for edge, model in enumerate("abc")
    ]
    rows[0]["value"] = None
    verdict = compare(pl.DataFrame(rows)).verdict
    assert verdict.startswith("c wins") and "by accuracy" in verdict


def test_the_first_metric_alone_gets_the_margin_and_must_have_scores():
    rng = np.random.default_rng(0)
    rows = [
        {"dataset": dataset, "metric": metric, "model": model, "fold": fold, "value": rng.random()}
        for dataset, metrics in {"one": ["accuracy", "brier"], "two": ["brier", "accuracy"]}.items()
        for metric in metrics
        for model in "ab"
        for fold in range(5)
    ]
    scores = pl.DataFrame(rows)
    tests = compare(scores, folds=5, negligible=0.01).comparisons
    assert set(tests.drop_nulls("p_equivalent")["metric"]) == {"accuracy"}
    with pytest.raises(FoldwiseError, match="first metric, accuracy"):
        compare(scores.with_columns(pl.when(metric="brier").then("value")), folds=5)


def test_scores_whose_dots_may_mark_thousands_are_refused(tmp_path):
    rows = [
        f"{model};{fold};rmse;{value}{fold}"
        for model, value in (("a", "89"), ("b", "1.20"))
        for fold in range(5)
    ]
    (tmp_path / "s.csv").write_text("\n".join(["model;fold;metric;value", *rows]))
    with pytest.raises(FoldwiseError, match="decimals or thousands"):
        compare(tmp_path / "s.csv", folds=5)


def test_a_baseline_is_no_challenger_across_data_sets_and_the_name_is_explained():
    rows = [
        {"dataset": f"d{at}", "model": model, "metric": "accuracy", "value": value + at * step}
        for model, value, step in (("baseline", 0.9, 0.002), ("new", 0.8, 0.001), ("old", 0.7, 0))
        for at in range(10)
    ]
    ruling, note = compare(pl.DataFrame(rows), reference="old").notes
    assert ruling.endswith("new may be no better than chance.") and "rename it" in note
    on_f1 = compare(pl.DataFrame(rows).with_columns(metric=pl.lit("f1")), reference="old")
    assert on_f1.notes[0].endswith("but the baseline does as well.")
